"""One reader for every file format, files as sources of rows, and the writer of predictions."""
