"""A sheet with a row per criterion, and for each level either one column or Canvas's group of rating columns."""

from dataclasses import dataclass

from rubric_engine import limits
from rubric_engine.errors import InvalidRubric, LimitExceeded, suggestion
from rubric_engine.files.importers.conversion import Conversion, Node
from rubric_engine.files.importers.level_columns import BEST, WORST
from rubric_engine.files.importers.matrix_columns import matrix_columns, number_in, points_in, rank_as_header, role_of
from rubric_engine.files.tables.columns import plain
from rubric_engine.files.tables.grids import Cells, Grid, open_grid
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.scale import says_not_applicable
from rubric_engine.spelling import spell
from rubric_engine.texts import one_line

_LONGEST_LABEL = 60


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
