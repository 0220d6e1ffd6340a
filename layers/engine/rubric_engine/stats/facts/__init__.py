"""Runs as tables of numbers, on which `compare` and `agreement` both work."""
