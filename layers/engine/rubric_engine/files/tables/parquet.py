"""Reading Parquet files in batches. Import this only when there is one, since pyarrow is an extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyarrow import ArrowException
from pyarrow.parquet import ParquetFile

from rubric_engine import limits
from rubric_engine.errors import InvalidInput, LimitExceeded
from rubric_engine.files.opening import too_long
from rubric_engine.files.tables.rows import INDEX, Row, Table
from rubric_engine.files.values import plain_value, without_nulls

_PANDAS_INDEX = "__index_level_0__"
_MOST_ROWS_IN_A_BATCH = 256


@contextmanager
def open_parquet(path: Path) -> Iterator[Table]:
    with path.open("rb") as file:
        with _refusing_damage(path):
            parquet = ParquetFile(file, buffer_size=limits.MIB, pre_buffer=False)
        names = parquet.schema_arrow.names
        if len(set(names)) < len(names):
            repeated = next(name for name in names if names.count(name) > 1)
            raise InvalidInput(f"{path}: the column {repeated[:80]!r} is repeated. Rename or remove one.")
        yield Table(str(path), None, _rows(path, parquet), "parquet")


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise too_long(str(path)) from None
    except (ArrowException, OSError, ValueError, OverflowError):
        raise InvalidInput(f"{path}: not a readable Parquet file. Write it again, or save it as JSON Lines.") from None


def _rows(path: Path, parquet: Any) -> Iterator[Row]:
    number = 0
    in_large_rows = 0
    most_unpacked = max(limits.UNPACKED_BYTES, path.stat().st_size * limits.PARQUET_PACKING)
    with _refusing_damage(path):
        for index in range(parquet.num_row_groups):
            size = _batch_size(parquet.metadata.row_group(index), most_unpacked, f"{path}, from row {number + 1}")
            for batch in parquet.iter_batches(size, row_groups=[index], use_threads=False):
                if batch.nbytes > batch.num_rows * limits.ROW_BYTES:
                    raise too_long(f"{path}, row {number + 1}")
                if batch.nbytes > batch.num_rows * limits.PARQUET_LARGE_ROW_BYTES:
                    in_large_rows += batch.nbytes
                    _check_large_rows(in_large_rows, most_unpacked, f"{path}, row {number + 1}")
                for record in batch.to_pylist():
                    number += 1
                    yield Row(f"row {number}", _fields(record))


def _check_large_rows(unpacked: int, most_unpacked: int, where: str) -> None:
    """The footer counts a repeated value once, so a tiny file could otherwise fill the disk."""
    if unpacked > most_unpacked:
        raise LimitExceeded(
            f"{where}: its large rows unpack to more than {limits.UNPACKED_BYTES_IN_WORDS}. "
            "Split the file, or save it as JSON Lines."
        )


def _batch_size(group: Any, most_unpacked: int, where: str) -> int:
    """Rows that fit in memory even if each repeats the group's largest value.

    Only the group's own sizes are asked for: `group.column()` aborts the process if the footer is damaged.
    """
    unpacked: int = group.total_byte_size
    if unpacked > max(1, group.num_rows) * limits.ROW_BYTES:
        raise too_long(where)
    if unpacked > most_unpacked:
        raise LimitExceeded(
            f"{where}: a row group unpacks to more than {limits.UNPACKED_BYTES_IN_WORDS}. "
            "Write the file with smaller row groups."
        )
    return max(1, min(_MOST_ROWS_IN_A_BATCH, limits.ROW_BYTES // 2 // max(1, unpacked)))


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    cells = {name: without_nulls(plain_value(cell)) for name, cell in record.items()}
    if _PANDAS_INDEX in cells:
        cells[INDEX] = cells.pop(_PANDAS_INDEX)
    return cells
