"""The in-process driver, the run folder, the folder catalog and the readers for users' files."""
