"""Which column of a matrix holds what."""

import re
from typing import NamedTuple

from rubric_engine.errors import InvalidRubric
from rubric_engine.files.importers.conversion import Conversion
from rubric_engine.files.importers.level_columns import level_columns, named_columns
from rubric_engine.files.tables.columns import plain
from rubric_engine.files.tables.grids import Cells
from rubric_engine.files.tables.values import with_decimal_point
from rubric_engine.rubrics.scale import as_number

_ROLES = {
    "rubric": r"rubric(name|title)",
    "criterion": r"criteri(a|on)(name|title)?",
    "description": r"(criteri(a|on))?description",
    "weight": r"weight(ing)?(\(?%\)?)?|(max(imum)?|total|possible)?(points|pts|marks)(possible)?",
    "range": r"criteriaenablerange",
    "unused": r".*(comment|remark|observation|note|feedback)s?|evidence|score|grade|total|id|#|no\.|n/a",
}
# Over the first column, such a word names the criteria themselves. Beside them, it is never a level.
_ASIDE = re.compile(r"categor(y|ies)|section|group|domain|dimension|(learning)?outcome|tags?|type|owner|examples?")
_RATING = re.compile(r"rating\d*(name|description|points)\d*")
_NUMBER = re.compile(r"(?:(?<![\w-])-)?\d+(?:[.,]\d+)?")
_UNIT = re.compile(r"(%|pts?\.?|points?|marks?)$", re.IGNORECASE)


class MatrixColumns(NamedTuple):
    """Each by its index. A matrix has either Canvas's `ratings`, each a group of columns, or one column a level."""

    roles: dict[str, int]
    ratings: list[dict[str, int]]
    levels: list[int]


def matrix_columns(conversion: Conversion, header: list[str], rows: list[Cells]) -> MatrixColumns:
    named_levels = named_columns(conversion, header)
    headings = {index: heading for index, heading in enumerate(header) if index not in named_levels}
    ratings, roles = _rating_columns(headings), _role_columns(headings)
    taken = {*roles.values(), *(index for rating in ratings for index in rating.values())}
    others = [index for index in headings if index not in taken and _holds_anything(index, header, rows)]

    unclaimed = [index for index in others if not role_of(header[index])]
    if unclaimed:
        roles.setdefault("criterion", unclaimed[0])
    levels = []
    if "criterion" in roles and not ratings:
        levels = named_levels or _levels_among(unclaimed, roles["criterion"], conversion, header, rows)
    if "criterion" not in roles or len(ratings or levels) < 2:
        raise InvalidRubric(f"{conversion.path}: a matrix needs a column of criteria, then two or more of levels")

    for index in others:
        if index not in levels and index != roles["criterion"]:
            conversion.note(f"Left out column {index + 1}, {header[index][:40]!r}.")
    return MatrixColumns(roles, ratings, levels)


def _rating_columns(headings: dict[int, str]) -> list[dict[str, int]]:
    """A name, description or points that comes again starts the next rating."""
    ratings: list[dict[str, int]] = []
    for index, heading in headings.items():
        found = _RATING.fullmatch(plain(heading))
        if found is None:
            continue
        if not ratings or found[1] in ratings[-1]:
            ratings.append({})
        ratings[-1][found[1]] = index
    return ratings


def _role_columns(headings: dict[int, str]) -> dict[str, int]:
    roles: dict[str, int] = {}
    for index, heading in headings.items():
        role = role_of(heading)
        if role and role != "unused":
            roles.setdefault(role, index)
    return roles


def _holds_anything(index: int, header: list[str], rows: list[Cells]) -> bool:
    return bool(header[index]) or any(cells[index] for _, cells in rows)


def _levels_among(
    unclaimed: list[int], criterion: int, conversion: Conversion, header: list[str], rows: list[Cells]
) -> list[int]:
    """A column in which some row has points is a level, whatever it is called."""
    headed = [index for index in unclaimed if index != criterion and header[index]]
    possible = [index for index in headed if not _ASIDE.fullmatch(plain(header[index]))]
    columns = [index for index in possible if index > criterion] or possible
    scored = [index for index in columns if any(number_in(cells[index]) is not None for _, cells in rows)]
    if len(scored) == len(columns):
        return columns
    return level_columns(conversion, {index: header[index] for index in columns}, scored)


def points_in(heading: str) -> float | None:
    """Those of a level such as `Good (3 pts)`. With two numbers, it is a range."""
    numbers = _NUMBER.findall(heading)
    return number_in(numbers[0]) if len(numbers) == 1 else None


def role_of(heading: str) -> str | None:
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, plain(heading))), None)


def rank_as_header(cells: list[str]) -> int:
    if sum(bool(cell.strip()) for cell in cells[1:]) < 2:
        return 0
    return 2 if any(role_of(cell) == "criterion" for cell in cells) else 1


def number_in(cell: str) -> float | None:
    return as_number(with_decimal_point(_UNIT.sub("", cell).rstrip()))
