"""A reader for each convention by which spans hold messages, tools' runs and passages."""
