"""A sample in, a tuned plan out. Start at `tuner`."""
