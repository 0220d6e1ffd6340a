"""Agreement, comparison and the report. They take records and read no files."""
