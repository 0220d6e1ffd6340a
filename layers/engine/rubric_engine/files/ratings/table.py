"""People's ratings: a table with a row per subject and rater, and a column per leaf."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from rubric_engine.errors import InvalidInput
from rubric_engine.files.ratings.cells import choice_in, comment_in, unread_in
from rubric_engine.files.ratings.columns import (
    LABEL_STUDIO_MARK,
    RATER,
    SUBJECT_ID,
    UNREAD,
    GivenNames,
    RatingLayout,
    layout_of,
)
from rubric_engine.files.ratings.rating import Rating
from rubric_engine.files.ratings.several_raters import RESPONSES, with_a_row_per_rater
from rubric_engine.files.tables.columns import find_column, plain
from rubric_engine.files.tables.reading import open_table
from rubric_engine.files.tables.rows import Row, Table
from rubric_engine.judging.raters import RaterNames, rater_key
from rubric_engine.parsing import parse
from rubric_engine.records import Name, Record
from rubric_engine.rubrics.results import Candidate, answer_fields
from rubric_engine.rubrics.rubric import Leaf
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.spelling import spell
from rubric_engine.texts import from_text


class _Who(Record):
    subject_id: Name
    rater: Name


def read_ratings(
    path: Path,
    version: RubricVersion,
    id_column: str | None = None,
    rater_column: str | None = None,
    sheet: str | None = None,
    warn: Callable[[str], None] = lambda _: None,
    rater: str | None = None,
) -> list[Rating]:
    """Every row that has an answer, in file order. `warn` is told of the rows and columns that were left out.

    `rater`, or else the file's name, stands in for a missing column of raters.
    """
    has_a_name = path.is_file() and not path.absolute().is_relative_to("/dev")
    names = GivenNames(id_column, rater_column, rater, path.stem.strip() if has_a_name else None)
    leaves = version.rubric.leaves
    expected = [id_column or SUBJECT_ID, rater_column or RATER, *leaves, *(key + RESPONSES for key in leaves)]
    with open_table(path, expected, sheet) as opened:
        table, names = with_a_row_per_rater(opened, names)
        reader = _Reader(table, leaves, names)
        ratings = [rating for rating in map(reader.rating, table.rows) if rating]
    if not ratings:
        raise InvalidInput(f"{table.where}: there are no ratings. Fill in the columns named after the rubric's keys.")
    for note in (*reader.notes(), *spelling_doubts(ratings)):
        warn(f"{path}: {note}")
    for note in table.notes:
        warn(note)
    return ratings


def spelling_doubts(ratings: Iterable[Rating]) -> Iterator[str]:
    spellings: dict[str, str] = {}
    for rater in dict.fromkeys(rating.rater for rating in ratings):
        other = spellings.setdefault(plain(rater), rater)
        if rater_key(other) != rater_key(rater):
            yield f"{other!r} and {rater!r} count as two raters. If they are one, spell the name one way."


class _Reader:
    """Makes ratings of one table's rows, and remembers what the user should be told of them."""

    def __init__(self, table: Table, leaves: Mapping[str, Leaf], names: GivenNames):
        self._table = table
        self._leaves = leaves
        self._names = names
        names_a_column = bool(names.id_column or names.rater_column)
        self._refuses_unknown = table.header is None and table.origin == "file" and not names_a_column
        self._header = None if table.header is None else layout_of(table.header, names, leaves, table.where)
        self._first_without_rater: str | None = None
        self._has_raters = False
        self._raters = RaterNames()
        self._places: dict[tuple[str, str], str] = {}
        self._keys_seen: set[str] = set()
        self._unused: dict[str, None] = {}
        self._id_columns: set[str] = set()
        self._unrated = 0

    def rating(self, row: Row) -> Rating | None:
        """None for a row with no answer."""
        where = f"{self._table.where}, {row.place}"
        layout = self._layout_of(row, where)
        cells = row.fields
        if self._header:
            cells = {name: from_text(cell.strip(" ")).strip() for name, cell in cells.items()}

        candidates = []
        for key in dict.fromkeys([*layout.keys, *layout.comments]):
            name = layout.keys.get(key)
            choice = choice_in(cells.get(name), self._leaves[key], f"{where}, column {name!r}") if name else None
            comment = comment_in(cells.get(layout.comments[key])) if key in layout.comments else None
            if choice is not None or comment:
                candidates.append(Candidate(key=key, **answer_fields(choice), rationale=comment))
        if not any(each.answers for each in candidates):
            self._unrated += 1
            return None

        rater = cells.get(layout.rater, "") if layout.rater else self._names.rater or self._names.file
        who = parse(_Who, {SUBJECT_ID: cells.get(layout.subject_id, ""), RATER: rater}, where)
        self._refuse_a_mixture(layout, where)
        known_as = self._raters.spelling(who.rater)
        first = self._places.setdefault((who.subject_id, known_as), row.place)
        if first != row.place:
            hint = "" if layout.rater else f". If a column names the raters, give it with {spell('rater_column')}."
            if known_as != who.rater:
                hint = f". If {known_as!r} is someone else, give them names that differ in more than case or spacing."
            raise InvalidInput(f"{where}: {who.rater!r} has already rated {who.subject_id!r} at {first}{hint}")
        comment = comment_in(cells.get(layout.comment)) if layout.comment else None
        is_named = bool(layout.rater or self._names.rater)
        unread = unread_in(cells.get(find_column(UNREAD, cells, where) or UNREAD))
        return Rating(
            who.subject_id, who.rater, candidates, comment, is_named_after_its_file=not is_named, unread=unread
        )

    def _refuse_a_mixture(self, layout: RatingLayout, where: str) -> None:
        """In JSON, a row with no rater among rows that have one is a slip, and not one more person."""
        if layout.rater:
            self._has_raters = True
        elif not self._names.rater:
            self._first_without_rater = self._first_without_rater or where
        if self._has_raters and self._first_without_rater:
            raise InvalidInput(f"{self._first_without_rater}: there is no column {RATER!r}, though other rows have it.")

    def _layout_of(self, row: Row, where: str) -> RatingLayout:
        columns = dict.fromkeys([*(self._table.header or ()), *row.fields])  # a row may have cells under no heading
        if self._header and list(columns) == self._table.header:
            layout = self._header
        else:
            layout = layout_of(columns, self._names, self._leaves, where)
        if layout.unknown and self._refuses_unknown:
            raise InvalidInput(f"{where}: the field {layout.unknown[0][:80]!r} is not a leaf of the rubric")
        self._unused |= dict.fromkeys(layout.unused)
        self._keys_seen.update(layout.keys)
        self._id_columns.add(layout.subject_id)
        return layout

    def notes(self) -> Iterator[str]:
        absent = [key for key in self._leaves if key not in self._keys_seen]
        ruled = [key for key in absent if self._leaves[key].criterion.rule]
        if unanswered := [key for key in absent if key not in ruled]:
            yield f"unanswered in every row, for lack of a column: {', '.join(map(repr, unanswered))}."
        if ruled:
            keys = ", ".join(map(repr, ruled))
            yield f"left to a rule, which needs {spell('subjects')}, for lack of a column: {keys}."
        if self._unused:
            yield f"columns not used: {', '.join(repr(name[:40]) for name in self._unused)}."
        if self._unrated:
            yield f"skipped {self._unrated:,} of {self._unrated + len(self._places):,} rows, which have no rating."
        if LABEL_STUDIO_MARK in self._unused and "id" in self._id_columns and not self._names.id_column:
            yield (
                "'id' is taken for the subject's ID, but Label Studio numbers its tasks there. "
                f"See {spell('id_column')}."
            )
        if self._first_without_rater:
            yield f"no column names the rater, so it is {self._names.file!r}, after the file. See {spell('rater')}."
