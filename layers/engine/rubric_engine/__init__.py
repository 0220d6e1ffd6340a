"""A rubric judge for model outputs."""
