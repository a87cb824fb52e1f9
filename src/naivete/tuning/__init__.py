"""Sample in, plan out."""
