"""Source in, model out."""
