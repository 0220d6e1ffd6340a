"""Rubrics from other tools' formats, one module each. What cannot be carried over becomes a note."""
