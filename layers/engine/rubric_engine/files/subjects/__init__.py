"""Reading subjects from a user's file or folder, or from Python's objects."""
