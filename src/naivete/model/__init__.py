"""Plan, tally, scorer and the model file."""
