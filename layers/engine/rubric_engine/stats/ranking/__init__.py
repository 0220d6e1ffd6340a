"""Leaderboards, from scored runs or from votes between two systems."""
