"""Keeping users' text from running as a formula when a spreadsheet opens a CSV file."""

import re

# Apostrophes already there count as part of the opening, which makes the guard reversible.
_FORMULA = re.compile(r"'*(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])")


def as_text(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet could take it for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
