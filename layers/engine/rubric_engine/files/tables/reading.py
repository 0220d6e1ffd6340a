"""Rows, each with its place, from JSON Lines, JSON, CSV, TSV, xlsx or Parquet."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from rubric_engine.errors import InvalidInput
from rubric_engine.extras import naming_the_extra
from rubric_engine.files.log_formats import (
    WITH_ROWS,
    first_records,
    format_of_file,
    format_of_records,
    in_another_format,
)
from rubric_engine.files.opening import NOT_A_TABLE, TextSource, is_named_as_binary, open_text
from rubric_engine.files.tables.grids import Grid, csv_grid, is_workbook, open_grid
from rubric_engine.files.tables.json_rows import json_rows
from rubric_engine.files.tables.rows import Row, Table, plain, unnamed_column

JSON_LINES = {".jsonl", ".ndjson"}
PARQUET = {".parquet", ".pq"}
_DELIMITED = {".csv", ".tsv"}


@contextmanager
def open_table(path: Path, expected: Collection[str], sheet: str | None = None) -> Iterator[Table]:
    """The header is the first row with the most `expected` columns. The file is read once, so it may be a pipe."""
    wanted = set(map(plain, expected))
    suffix = path.suffix.lower()

    def rank(cells: list[str]) -> int:
        return len(wanted & {plain(cell[:512]) for cell in cells})

    if path.is_file() and (found := format_of_file(path)):
        _refuse_a_log(path, found, first_records(path), wanted)
    if is_workbook(path, sheet):
        with open_grid(path, rank, sheet) as grid:
            yield _named(grid)
    elif suffix in PARQUET:
        with naming_the_extra():
            from rubric_engine.files.tables.parquet import open_parquet

        with open_parquet(path) as table:
            yield table
    elif is_named_as_binary(path):
        raise InvalidInput(f"{path}: {NOT_A_TABLE}")
    else:
        with open_text(path, NOT_A_TABLE) as file:
            source = TextSource(file, str(path))
            if not source.first_line:
                raise InvalidInput(f"{path}: the file is empty")
            starts_as_json = source.first_line.lstrip().startswith(("{", "["))
            if suffix in {".json", *JSON_LINES} or (suffix not in _DELIMITED and starts_as_json):
                rows = json_rows(source, suffix in JSON_LINES, lambda name: rank([name]) > 0)
                yield Table(str(path), None, rows if path.is_file() else _unless_a_log(path, rows, wanted))
            else:
                yield _named(csv_grid(source, rank))


def _unless_a_log(pipe: Path, rows: Iterator[Row], wanted: set[str]) -> Iterator[Row]:
    for first in islice(rows, 1):
        if found := format_of_records([first.fields]):
            _refuse_a_log(pipe, found, [first.fields], wanted)
        yield first
    yield from rows


def _refuse_a_log(path: Path, found: str, records: list[dict[str, Any]], wanted: set[str]) -> None:
    """A row with an ID, or a row for each request, makes a table too, to whoever asks for one of its columns."""
    columns = {plain(name) for record in records for name in record}
    if columns & wanted - {"id"} and (found in WITH_ROWS or (found != "codex" and "id" in columns)):
        return
    raise in_another_format(path, found, "a table")


def _named(grid: Grid) -> Table:
    header: dict[str, int] = {}
    for index, name in enumerate(grid.header):
        if name and header.setdefault(name, index) != index:
            raise InvalidInput(f"{grid.where}: the column {name[:80]!r} is repeated. Rename or remove one.")
    names = {index: name for name, index in header.items()}

    def fields(cells: list[str]) -> dict[str, Any]:
        kept = ((index, cell) for index, cell in enumerate(cells) if index in names or cell.strip())
        return {names.get(index) or unnamed_column(index): cell for index, cell in kept}

    rows = (Row(f"row {number}", fields(cells)) for number, cells in grid.rows)
    return Table(grid.where, list(header), rows, notes=grid.notes)
