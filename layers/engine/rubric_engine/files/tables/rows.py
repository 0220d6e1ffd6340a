"""What every reader of tables gives, and finding a column by its name as people spell it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from rubric_engine.errors import InvalidInput, suggestion
from rubric_engine.rubrics.scale import visible
from rubric_engine.spelling import spell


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


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """What spellings of one column have in common: `Subject ID`, `subject_id` and `SubjectID` are the same."""
    return re.sub(r"[\s_-]+", "", visible(name)) or name.strip()


def find_column(name: str, columns: Collection[str], where: str) -> str | None:
    """The column spelled exactly so, or else the only one that differs by case and spacing."""
    if name in columns:
        return name
    found = [column for column in columns if plain(column) == plain(name)]
    if len(found) > 1:
        raise InvalidInput(f"{where}: both {found[0]!r} and {found[1]!r} could be the column {name!r}. Rename one.")
    return found[0] if found else None


def require_column(name: str, columns: Collection[str], where: str, named_by: str) -> str:
    found = find_column(name, columns, where)
    if found is None:
        known = suggestion(name, (column[:40] for column in columns))
        raise InvalidInput(
            f"{where}: there is no column {name!r}. {known} Name the one to use with ", spell(named_by), "."
        )
    return found
