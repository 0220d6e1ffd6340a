"""Watching quality over time. The stack's check and `rubric trend` share it, and it does no I/O."""
