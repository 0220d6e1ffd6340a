"""A run as an HTML page, a CSV table or JUnit XML."""
