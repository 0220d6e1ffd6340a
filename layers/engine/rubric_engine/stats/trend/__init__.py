"""Quality over time: the stack's drift test run over a whole history, with the series to draw."""
