"""Finding a column by its name, as people spell it."""

import re
from collections.abc import Collection
from functools import lru_cache

from rubric_engine.errors import InvalidInput, suggestion
from rubric_engine.rubrics.scale import visible
from rubric_engine.spelling import spell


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
