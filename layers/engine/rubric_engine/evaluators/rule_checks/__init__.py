"""What a rule sees of a subject, what its path finds there, and the verdict with its evidence."""
