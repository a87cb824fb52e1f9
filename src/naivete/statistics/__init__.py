"""Raw statistics by class. They add, subtract and save, and hold no smoothing and no weights."""
