"""Frames, arrays and files in; typed columns out."""
