"""Records as words, Markdown, CSV, JUnit XML and OTLP."""
