"""The naivete command."""
