"""A sample in, a tuned plan out."""
