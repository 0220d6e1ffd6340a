"""`rubric trend`: reading the history of a run folder or of a stack's link, and writing its page."""
