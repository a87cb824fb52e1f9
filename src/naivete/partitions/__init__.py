"""Ways to send each row to one cell of a table: by bin, by category, or by several columns."""
