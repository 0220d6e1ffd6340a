"""A sheet with a row per criterion, and for each level either one column or Canvas's group of rating columns."""

import re
from dataclasses import dataclass

from rubric_engine import limits
from rubric_engine.errors import InvalidRubric, LimitExceeded, suggestion
from rubric_engine.files.importers.conversion import Conversion, Node
from rubric_engine.files.importers.level_columns import BEST, WORST, level_columns, named_columns
from rubric_engine.files.tables.columns import plain
from rubric_engine.files.tables.grids import Cells, Grid, open_grid
from rubric_engine.files.tables.values import with_decimal_point
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.scale import as_number, says_not_applicable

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
_IF_NO_LEVEL = " If one is no level, name each of the others with --level."


@dataclass(frozen=True)
class _Level:
    label: str
    anchor: str
    points: float | None


def convert(conversion: Conversion, sheet: str | None = None) -> Rubric:
    with open_grid(conversion.path, _rank, sheet) as grid:
        rows = _bounded_rows(grid)
    for each in grid.notes:
        conversion.note(each)
    width = max([len(grid.header), *(len(cells) for _, cells in rows)])
    rows = [(number, cells + [""] * (width - len(cells))) for number, cells in rows]
    matrix = _Matrix(conversion, grid.header + [""] * (width - len(grid.header)), rows)
    name, rows = matrix.one_rubric()
    return conversion.rubric([leaf for number, cells in rows if (leaf := matrix.leaf(f"row {number}", cells))], name)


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


def _role(heading: str) -> str | None:
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, plain(heading))), None)


def _rank(cells: list[str]) -> int:
    if sum(bool(cell.strip()) for cell in cells[1:]) < 2:
        return 0
    return 2 if any(_role(cell) == "criterion" for cell in cells) else 1


def _number(cell: str) -> float | None:
    return as_number(with_decimal_point(_UNIT.sub("", cell).rstrip()))


class _Matrix:
    def __init__(self, conversion: Conversion, header: list[str], rows: list[Cells]) -> None:
        self._conversion, self._header, self._rows = conversion, header, rows
        self._roles: dict[str, int] = {}
        self._ratings: list[dict[str, int]] = []
        told = named_columns(conversion, header)
        others = []
        for index, heading in enumerate(header):
            if index in told:
                continue
            if rating := _RATING.fullmatch(plain(heading)):
                if not self._ratings or rating[1] in self._ratings[-1]:
                    self._ratings.append({})
                self._ratings[-1][rating[1]] = index
            elif (role := _role(heading)) and role != "unused" and role not in self._roles:
                self._roles[role] = index
            elif heading or any(cells[index] for _, cells in rows):
                others.append(index)
        unclaimed = [index for index in others if not _role(header[index])]
        if "criterion" not in self._roles and unclaimed:
            self._roles["criterion"] = unclaimed[0]
        named = [index for index in unclaimed if index != self._roles["criterion"] and header[index]]
        named = [index for index in named if not _ASIDE.fullmatch(plain(header[index]))]
        beside = [index for index in named if index > self._roles["criterion"]] or named
        self._levels = [] if self._ratings else told or self._levels_among(beside)
        if "criterion" not in self._roles or len(self._ratings or self._levels) < 2:
            raise InvalidRubric(f"{conversion.path}: a matrix needs a column of criteria, then two or more of levels")
        for index in others:
            if index not in self._levels and index != self._roles["criterion"]:
                conversion.note(f"Left out column {index + 1}, {header[index][:40]!r}.")
        found = {index: _NUMBER.findall(header[index]) for index in self._levels}
        self._points = {index: _number(numbers[0]) if len(numbers) == 1 else None for index, numbers in found.items()}

    def _levels_among(self, columns: list[int]) -> list[int]:
        """A column in which some row has points is a level, whatever it is called."""
        scored = [index for index in columns if any(_number(cells[index]) is not None for _, cells in self._rows)]
        if len(scored) == len(columns):
            return columns
        return level_columns(self._conversion, {index: self._header[index] for index in columns}, scored)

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
            raise InvalidRubric(f"{self._conversion.path}: there are several rubrics. Choose one with --name. {known}")
        return wanted, by_name[wanted]

    def leaf(self, place: str, cells: list[str]) -> Node | None:
        conversion, name = self._conversion, self._cell(cells, "criterion")
        numbers = {index: _number(cells[index]) for index in self._levels}
        if numbers and None not in numbers.values() and (not name or _role(name)) and plain(name) != "total":
            self._points = numbers  # a row that gives each level's points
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
        if (number := _number(cell)) is None and cell:
            raise InvalidRubric(f"{self._conversion.path}, {place}: {cell[:40]!r} should be a number, such as 2.5")
        return number

    def _described(self, cells: list[str]) -> list[_Level]:
        """A cell is the level's anchor, or its points if it is only a number."""
        if not any(cells[index] for index in self._levels):
            return []
        return [
            _Level(" ".join(self._header[index].split()), "", points)
            if (points := _number(cells[index])) is not None
            else _Level(" ".join(self._header[index].split()), cells[index], self._points[index])
            for index in self._levels
        ]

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
        if len(points) == len(levels) and min(points) >= 0 < max(points):
            return [each / max(points) for each in points], max(points)
        if points:
            raise InvalidRubric(
                f"{self._conversion.path}, {place}: give every level its points, from 0 up, or give none any. "
                f"The levels are {', '.join(repr(level.label) for level in levels)}."
                f"{'' if self._ratings else _IF_NO_LEVEL}"
            )
        rising = self._conversion.worst_first or WORST.match(levels[0].label) or BEST.match(levels[-1].label)
        scores = sorted((index / (len(levels) - 1) for index in range(len(levels))), reverse=not rising)
        spacing = ", ".join(f"{level.label!r} {score:.2g}" for level, score in zip(levels, scores, strict=True))
        self._conversion.note(
            f"The levels have no points, so they are spaced evenly: {spacing}."
            f"{'' if rising else ' If that is backwards, add --worst-first.'}"
            f"{'' if self._ratings else _IF_NO_LEVEL}"
        )
        return scores, 1.0
