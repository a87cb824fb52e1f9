"""One file for each family: what it counts, and how it turns that into a term."""
