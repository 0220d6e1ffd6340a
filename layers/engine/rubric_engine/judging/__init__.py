"""Jobs, calls, the loop that runs them, the retry rules and the model client."""
