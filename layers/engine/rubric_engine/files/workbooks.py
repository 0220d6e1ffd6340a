"""Reading xlsx workbooks. Import this only when there is one, since openpyxl is an extra."""

import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from openpyxl import load_workbook

from rubric_engine.errors import InvalidInput

_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, LookupError, SyntaxError, TypeError, ValueError)


@contextmanager
def open_sheets(path: Path, hidden: bool = False) -> Iterator[dict[str, Iterator[tuple[int, list[str]]]]]:
    """Each sheet's numbered rows, by the sheet's name."""
    content = path.read_bytes()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which play no part
        with _refusing_damage(path):
            book = load_workbook(BytesIO(content), read_only=True)
        sheets = [sheet for sheet in book.worksheets if hidden or sheet.sheet_state == "visible"]
        if not sheets:
            raise InvalidInput(f"{path}: the workbook has no visible sheet")
        yield {sheet.title: _rows(path, sheet, content) for sheet in sheets}


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise InvalidInput(f"{path}: not a readable workbook. Save it again as .xlsx, with no password.") from None


def _rows(path: Path, sheet: Any, content: bytes) -> Iterator[tuple[int, list[str]]]:
    # One pass gives formulas or their saved results, never both. The second starts only if there is a formula.
    def saved_rows() -> Iterator[tuple[int, Any]]:
        yield from _numbered(load_workbook(BytesIO(content), read_only=True, data_only=True)[sheet.title])

    results = saved_rows()
    with _refusing_damage(path):
        for number, cells in _numbered(sheet):
            if formulas := [index for index, cell in enumerate(cells) if cell.data_type == "f"]:
                cells = next(saved for at, saved in results if at == number)
            for cell in (cells[index] for index in formulas):
                if cell.value is None and cell.data_type == "n":
                    raise InvalidInput(
                        f"{path}, sheet {sheet.title!r}, cell {cell.coordinate}: the formula has no saved result. "
                        "Open the workbook in a spreadsheet program and save it, or store the cell as text."
                    )
            yield number, [_shown(cell) for cell in cells]


def _numbered(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs write too small a size, which would cut the table short
    return enumerate(sheet.iter_rows(), 1)


def _shown(cell: Any) -> str:
    """What the cell means to someone looking at it: 7 formatted as `000` is `007`, and 0.8 as a percentage `80%`."""
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float() if "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
            return f"{value * 100:.15g}%"
        case int() | float():
            digits = str(value) if isinstance(value, int) else f"{value:.15g}"
            return digits.zfill(len(cell.number_format)) if set(cell.number_format) == {"0"} else digits
        case datetime():
            return str(value).removesuffix(" 00:00:00")
        case _:
            return re.sub(r"(_x000D_|\r)\n?", "\n", str(value))
