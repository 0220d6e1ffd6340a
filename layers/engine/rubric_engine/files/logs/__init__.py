"""The logs that agents and evaluation tools write, as subjects. Each format has a reader of its own."""
