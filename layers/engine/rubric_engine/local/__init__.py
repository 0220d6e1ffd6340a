"""The in-process driver and the run folder."""
