"""What a model knows, and how good it is."""
