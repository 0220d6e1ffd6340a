"""What every HTML page shares: the single-file document, the styles and the subject viewer."""
