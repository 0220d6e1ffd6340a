"""A run as an HTML page, a summary for a pull request, a CSV table or JUnit XML. Each streams the run."""
