"""Reading xlsx workbooks. Import this only when there is one, since openpyxl is an extra."""

import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from rubric_engine.errors import InvalidInput
from rubric_engine.files.tables.workbook_archive import BoundedArchive
from rubric_engine.subjects.documents.cells import cell_text

_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, LookupError, SyntaxError, TypeError, ValueError, RuntimeError)
_COLUMNS_IN_PLACE = 64


@dataclass(frozen=True)
class Sheet:
    """`merged` lists the ranges that span rows, each with its first row. It fills once `rows` has been read."""

    rows: Iterator[tuple[int, list[str]]]
    merged: list[tuple[int, str]]


@contextmanager
def open_sheets(path: Path, hidden: bool = False) -> Iterator[dict[str, Sheet]]:
    path.stat()  # a missing file is the system's error, and no damage
    with _refusing_damage(path):
        archive = BoundedArchive(path)
    with archive, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which play no part
        with _refusing_damage(path):
            reader = ExcelReader(archive.fp or path, read_only=True, keep_links=False)
            reader.archive = archive
            reader.read()
        sheets = [sheet for sheet in reader.wb.worksheets if hidden or sheet.sheet_state == "visible"]
        if not sheets:
            raise InvalidInput(f"{path}: the workbook has no visible sheet")
        yield {sheet.title: _sheet(path, sheet) for sheet in sheets}


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except _DAMAGE:
        raise InvalidInput(f"{path}: not a readable workbook. Save it again as .xlsx, with no password.") from None


class _Parser(WorkSheetParser):
    """Gives only the cells that the file holds, where `iter_rows` makes up every empty one before them."""

    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        if cell["value"] is None and cell["data_type"] == "n" and element.find(FORMULA_TAG) is not None:
            cell["data_type"] = "f"
        return cell


def _sheet(path: Path, sheet: Any) -> Sheet:
    merged: list[tuple[int, str]] = []
    return Sheet(_rows(path, sheet, merged), merged)


def _rows(path: Path, sheet: Any, merged: list[tuple[int, str]]) -> Iterator[tuple[int, list[str]]]:
    book = sheet.parent
    far_columns: dict[int, int] = {}
    with _refusing_damage(path), sheet._get_source() as source:
        formats = {"date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
        parser: Any = _Parser(source, sheet._shared_strings, data_only=True, epoch=book.epoch, **formats)
        for number, parsed in parser.parse():
            parser.row_dimensions.clear()
            cells = [ReadOnlyCell(sheet, **each) for each in parsed]
            for cell in cells:
                if cell.data_type == "f":
                    raise InvalidInput(
                        f"{path}, sheet {sheet.title!r}, cell {cell.coordinate}: the formula has no saved result. "
                        "Open the workbook in a spreadsheet program and save it, or store the cell as text."
                    )
            texts = {
                _index(cell.column, far_columns): cell_text(cell.value, cell.number_format)
                for cell in cells
                if cell.value is not None
            }
            if texts:
                yield number, [texts.get(index, "") for index in range(max(texts) + 1)]
        ranges = parser.merged_cells.mergeCell if parser.merged_cells else ()
        merged += [(each.min_row, each.coord) for each in ranges if each.max_row > each.min_row]


def _index(column: int, far_columns: dict[int, int]) -> int:
    """Far to the right, unused columns are closed up, so that a stray cell does not make each row 16,384 long."""
    if column <= _COLUMNS_IN_PLACE:
        return column - 1
    return far_columns.setdefault(column, _COLUMNS_IN_PLACE + len(far_columns))
