"""A model that tunes itself as it learns, and may let old rows fade."""
