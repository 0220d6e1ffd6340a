"""The rubric model, its versions and the one scorer. Nothing here does I/O."""
