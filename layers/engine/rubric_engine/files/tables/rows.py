"""What every reader of tables gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


def unnamed_column(index: int) -> str:
    return f"(unnamed column {index + 1})"


INDEX = unnamed_column(0)
"""The field for a row's label: a data frame's unnamed index, or the row's key in a JSON object."""

PANDAS_INDEX = "Unnamed: 0"
"""What pandas calls that column once it has read the file back."""


class Row(NamedTuple):
    place: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class Table:
    """`header` is None where each row names its own fields. Under a header, every value is text.

    Python's objects need no ID. A frame and a Parquet file may have other columns than a subject's fields.
    `notes` are sentences for the user, and are complete once the rows have been read.
    """

    where: str
    header: list[str] | None
    rows: Iterator[Row]
    origin: Literal["file", "parquet", "objects", "frame"] = "file"
    notes: list[str] = field(default_factory=list)
