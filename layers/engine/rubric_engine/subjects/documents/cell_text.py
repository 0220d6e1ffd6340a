"""A workbook's cell as text."""

import re
from datetime import datetime


def cell_text(value: object, number_format: str) -> str:
    """What the cell means to someone looking at it: 7 formatted as `000` is `007`, and 0.8 as a percentage `80%`."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float() if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
            return f"{value * 100:.15g}%"
        case int() | float():
            digits = str(value) if isinstance(value, int) else f"{value:.15g}"
            return digits.zfill(len(number_format)) if set(number_format) == {"0"} else digits
        case datetime():
            return str(value).removesuffix(" 00:00:00")
        case _:
            return re.sub(r"(_x000D_|\r)\n?", "\n", str(value))
