"""The report's page. It streams the run."""
