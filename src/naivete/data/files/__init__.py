"""One reader for every file format, and the writer of predictions."""
