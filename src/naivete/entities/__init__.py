"""Find the rows that belong together, such as one customer's, to hold them out together."""
