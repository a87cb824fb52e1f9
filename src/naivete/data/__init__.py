"""Frames and arrays as typed columns, and the schema that says what their cells mean."""
