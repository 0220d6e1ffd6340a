"""Writing the blank table that raters fill in."""
