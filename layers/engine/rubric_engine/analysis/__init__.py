"""Summaries, comparisons, agreement and trends of runs."""
