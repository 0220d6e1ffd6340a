"""What changed between two runs, and whether the new one may be released."""
