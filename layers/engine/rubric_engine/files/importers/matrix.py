"""A sheet with a row per criterion, and for each level either one column or Canvas's group of rating columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rubric_engine import limits
from rubric_engine.errors import InvalidRubric, LimitExceeded, suggestion
from rubric_engine.files.importers.conversion import Conversion, Node
from rubric_engine.files.tables.grids import Cells, Grid, open_grid
from rubric_engine.files.tables.rows import plain
from rubric_engine.files.values import with_decimal_point
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.scale import as_number, says_not_applicable
from rubric_engine.spelling import spell
from rubric_engine.texts import one_line

BEST = re.compile(r"excellent|exemplary|outstanding|exceed|advanced|distinguished|master|strong|best", re.IGNORECASE)
WORST = re.compile(r"poor|weak|beginn|novice|inadequate|unsatisf|unaccept|fail|needs|below|not |worst", re.IGNORECASE)
_OTHER_LEVELS = re.compile(
    r"\d|\b(good|great|superior|exceptional|expert|accomplished|proficient|competent|skilled|satisfactory|adequate"
    r"|acceptable|sufficient|fair|average|ok|okay|moderate|intermediate|basic|developing|emerging|approach\w*|meets?"
    r"|met|partial\w*|partly|full|fully|complete|incomplete|limited|minimal|marginal|insufficient|bad|high|medium|low"
    r"|pass|merit|distinction|yes|no|none|absent|missing|miss|always|usually|often|sometimes|rarely|never|level)\b",
    re.IGNORECASE,
)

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

_LONGEST_LABEL = 60


def level_columns(conversion: Conversion, headings: Mapping[int, str], scored: list[int]) -> list[int]:
    """Where most headings are plainly levels, an unknown one before or after them all is not one."""
    known = [index for index, heading in headings.items() if index in scored or _names_a_level(heading)]
    unknown = [index for index in headings if index not in known]
    if len(known) > max(1, len(unknown)):
        outside = [index for index in unknown if not known[0] < index < known[-1]]
    else:
        outside = []

    if outside:
        conversion.note(
            f"Not taken for levels: {_listed(headings, outside)}. "
            f"If that is wrong, name each level with {spell('level')}."
        )
    doubtful = [index for index in unknown if index not in outside]
    if doubtful and known:
        conversion.note(
            f"Taken for levels: {_listed(headings, doubtful)}. If that is wrong, name each level with {spell('level')}."
        )
    return [index for index in headings if index not in outside]


def named_columns(conversion: Conversion, header: list[str]) -> list[int]:
    """The columns that the user has named as the levels, from left to right."""
    by_name = {plain(heading): index for index, heading in enumerate(header) if heading}
    for name in conversion.levels:
        if plain(name) not in by_name:
            raise InvalidRubric(f"{conversion.path}: there is no column {name!r}. {suggestion(name, header)}")
    return sorted({by_name[plain(name)] for name in conversion.levels})


def _names_a_level(heading: str) -> bool:
    return bool(BEST.search(heading) or WORST.search(heading) or _OTHER_LEVELS.search(heading))


def _listed(headings: Mapping[int, str], indexes: list[int]) -> str:
    return ", ".join(repr(headings[index][:40]) for index in indexes)


class MatrixColumns(NamedTuple):
    """The indexes of a matrix's columns. It has Canvas's `ratings`, each a group of columns, or one column a level."""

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
    """The points in a level's heading, such as `Good (3 pts)`. Two numbers are a range."""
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


@dataclass(frozen=True)
class _Level:
    label: str
    anchor: str
    points: float | None


def convert(conversion: Conversion, sheet: str | None = None) -> Rubric:
    with open_grid(conversion.path, rank_as_header, sheet) as grid:
        rows = _bounded_rows(grid)
    for each in grid.notes:
        conversion.note(each)
    width = max([len(grid.header), *(len(cells) for _, cells in rows)])
    rows = [(number, cells + [""] * (width - len(cells))) for number, cells in rows]
    matrix = _Matrix(conversion, grid.header + [""] * (width - len(grid.header)), rows)
    name, rows = matrix.one_rubric()
    leaves = [matrix.leaf(f"row {number}", cells) for number, cells in rows]
    return conversion.rubric([leaf for leaf in leaves if leaf], name)


def _bounded_rows(grid: Grid) -> list[Cells]:
    rows = []
    size, width = 0, len(grid.header)
    for number, cells in grid.rows:
        rows.append((number, [cell.strip() for cell in cells]))
        size += sum(map(len, cells))
        width = max(width, len(cells))
        if size + width * len(rows) > limits.RUBRIC_BYTES:
            raise LimitExceeded(f"{grid.where}: the matrix is larger than {limits.RUBRIC_BYTES_IN_WORDS}")
    return rows


class _Matrix:
    def __init__(self, conversion: Conversion, header: list[str], rows: list[Cells]) -> None:
        self._conversion, self._header, self._rows = conversion, header, rows
        self._roles, self._ratings, self._levels = matrix_columns(conversion, header, rows)
        self._points = {index: points_in(header[index]) for index in self._levels}

    def one_rubric(self) -> tuple[str | None, list[Cells]]:
        """Canvas may put several rubrics in one file. A row that names none belongs to the one above."""
        by_name: dict[str, list[Cells]] = {}
        spellings: dict[str, str] = {}
        name, wanted = "", self._conversion.name
        for number, cells in self._rows:
            if self._cell(cells, "criterion"):
                name = self._cell(cells, "rubric") or name
                name = spellings.setdefault(plain(name), name)
            by_name.setdefault(name, []).append((number, cells))
        if len(by_name) < 2:
            return name, self._rows
        if wanted not in by_name:
            known = suggestion(wanted or "", by_name)
            raise InvalidRubric(
                f"{self._conversion.path}: there are several rubrics. Choose one with ", spell("name"), f". {known}"
            )
        return wanted, by_name[wanted]

    def leaf(self, place: str, cells: list[str]) -> Node | None:
        conversion, name = self._conversion, self._cell(cells, "criterion")
        numbers = {index: number_in(cells[index]) for index in self._levels}
        is_all_numbers = bool(numbers) and None not in numbers.values()
        gives_the_points = is_all_numbers and (not name or role_of(name)) and plain(name) != "total"
        if gives_the_points:
            self._points = numbers
            return None
        levels = self._rated(place, cells) if self._ratings else self._described(cells)
        if not levels or plain(name) == "total":
            conversion.note(f"Left out {place}, {name[:40]!r}, which describes no level.")
            return None
        if not name:
            raise InvalidRubric(f"{conversion.path}, {place}: the criterion has no name")
        if self._cell(cells, "range").casefold() in ("true", "yes", "1"):
            conversion.note(f"{name}: ranges of points are not carried over; each level is worth its own points.")
        scores, most = self._scores(place, levels)
        weight = self._given_number(place, self._cell(cells, "weight"))
        if weight is None and "weight" in self._roles and any(self._cell(row, "weight") for _, row in self._rows):
            raise InvalidRubric(f"{conversion.path}, {place}: the weight is empty, and other criteria have one")
        return {
            "Key": conversion.key(name.splitlines()[0]),
            "Description": self._cell(cells, "description") or name,
            "Name": name if "\n" in name and self._cell(cells, "description") else None,
            "Weight": most if weight is None else weight,
            "Scale": conversion.scale([(each.label, score) for each, score in zip(levels, scores, strict=True)], place),
            "Anchors": {level.label: level.anchor for level in levels if level.anchor},
        }

    def _cell(self, cells: list[str], role: str) -> str:
        return cells[self._roles[role]] if role in self._roles else ""

    def _given_number(self, place: str, cell: str) -> float | None:
        number = number_in(cell)
        if number is None and cell:
            raise InvalidRubric(f"{self._conversion.path}, {place}: {cell[:40]!r} should be a number, such as 2.5")
        return number

    def _described(self, cells: list[str]) -> list[_Level]:
        if not any(cells[index] for index in self._levels):
            return []
        return [self._level(index, cells[index]) for index in self._levels]

    def _level(self, index: int, cell: str) -> _Level:
        """A cell is the level's anchor, or its points if it is only a number."""
        label, points = one_line(self._header[index]), number_in(cell)
        return _Level(label, cell, self._points[index]) if points is None else _Level(label, "", points)

    def _rated(self, place: str, cells: list[str]) -> list[_Level]:
        """A rating with no name goes by its description if that is short, or else by its points."""
        levels = []
        for number, columns in enumerate(self._ratings, 1):
            name, text, points = (cells[columns[p]] if p in columns else "" for p in ("name", "description", "points"))
            if not name and len(text) <= _LONGEST_LABEL:
                name, text = text, ""
            if says_not_applicable(name):
                self._conversion.note("A rating called N/A leaves its criterion out, whatever its points.")
            elif name or text or points:
                levels.append(_Level(name or points or f"Rating {number}", text, self._given_number(place, points)))
        return levels

    def _scores(self, place: str, levels: list[_Level]) -> tuple[list[float], float]:
        """Each level's score and the criterion's weight, so that the total is points earned over points possible."""
        points = [level.points for level in levels if level.points is not None]
        if len(levels) < 2:
            raise InvalidRubric(f"{self._conversion.path}, {place}: a criterion needs two or more levels")
        if len(points) == len(levels) and min(points) >= 0 and max(points) > 0:
            return [each / max(points) for each in points], max(points)
        if points:
            raise InvalidRubric(
                f"{self._conversion.path}, {place}: give every level its points, from 0 up, or give none any. "
                f"The levels are {', '.join(repr(level.label) for level in levels)}."
                f"{'' if self._ratings else _if_no_level()}"
            )
        rising = self._conversion.worst_first or WORST.match(levels[0].label) or BEST.match(levels[-1].label)
        scores = sorted((index / (len(levels) - 1) for index in range(len(levels))), reverse=not rising)
        spacing = ", ".join(f"{level.label!r} {score:.2g}" for level, score in zip(levels, scores, strict=True))
        self._conversion.note(
            f"The levels have no points, so they are spaced evenly: {spacing}."
            f"{'' if rising else _if_backwards()}"
            f"{'' if self._ratings else _if_no_level()}"
        )
        return scores, 1.0


def _if_no_level() -> str:
    return f" If one is no level, name each of the others with {spell('level')}."


def _if_backwards() -> str:
    return f" If that is backwards, add {spell('worst_first')}."
