"""A table of recorded votes: on each subject, which of two systems won."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from rubric_engine.errors import InvalidInput
from rubric_engine.files.tables.reading import open_table
from rubric_engine.files.tables.rows import find_column, plain
from rubric_engine.records import is_nan, well_formed
from rubric_engine.rubrics.scale import visible
from rubric_engine.subjects.labels import meta_text, question_hash
from rubric_engine.subjects.subject import Subject
from rubric_engine.texts import first_few, from_text, one_line

# The first of a field's names that the table has is its column.
_COLUMNS = {
    "SubjectID": ("SubjectID", "QuestionID", "PromptID", "ID"),
    "A": ("A", "SystemA", "ModelA"),
    "B": ("B", "SystemB", "ModelB"),
    "Winner": ("Winner",),
    "Group": ("Group",),
    "LengthA": ("LengthA", "CharsA"),
    "LengthB": ("LengthB", "CharsB"),
    "Input": ("Input",),
    "TextA": ("TextA",),
    "TextB": ("TextB",),
    "Reason": ("Reason",),
    "Rater": ("Rater",),
}
_REQUIRED = ("SubjectID", "A", "B", "Winner")
_TIES = {"tie", "tie (bothbad)"}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}
_SIDES = {plain(name): share for side, share in [("A", 1.0), ("B", 0.0)] for name in _COLUMNS[side]}
_LENGTH = re.compile(r"(\d{1,15}|\d{1,3}(?:[,. '\xa0\u202f]\d{3}){1,4})(?:[.,]0{1,2})?")
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?[eE]\+?0?\d")


class VoteTexts(NamedTuple):
    input: str
    a: str
    b: str
    reason: str


class Vote(NamedTuple):
    """`share` is the first system's: 1, 0, or 0.5 for a tie. It is None if the row has no `Winner`."""

    subject_id: str
    systems: tuple[str, str]
    share: float | None
    lengths: tuple[float, float] | None
    texts: VoteTexts | None
    rater: str | None


class VoteReader:
    """Reads tables that belong together. `labels` and `notes` are complete once all have been read.

    Names that differ only in case or spacing are one system, spelled as it first was.
    """

    def __init__(self) -> None:
        self._groups: dict[str, str] = {}
        self._questions: dict[str, str | None] = {}
        self.notes: list[str] = []
        self._names: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        self._sides_named: dict[str, str] = {}

    @property
    def labels(self) -> dict[str, tuple[str | None, str | None]]:
        """For each subject that has either, its `Group`, or else the hash of its `Input`."""
        labels: dict[str, tuple[str | None, str | None]] = {key: (None, each) for key, each in self._questions.items()}
        return labels | {key: (each, None) for key, each in self._groups.items()}

    def read(self, path: Path, sheet: str | None = None) -> Iterator[Vote]:
        """Raises `InvalidInput`, with the row, for whatever could be read in two ways or in none."""
        with open_table(path, [name for names in _COLUMNS.values() for name in names], sheet) as table:
            if table.header is not None:
                _columns(tuple(table.header), table.where, _REQUIRED)
            for position, (place, fields) in enumerate(table.rows):
                # A row of JSON may leave out a Winner that it lacks, unless no row so far has shown the field.
                columns = _columns(tuple(fields), table.where, () if position or table.header else _REQUIRED)
                try:
                    yield self._vote({field: _text(fields[name]) for field, name in columns}, table.where, place)
                except ValueError as error:
                    raise InvalidInput(f"{table.where}, {place}: {error}") from None
            self.notes += table.notes
        for side, fault in self._sides_named.items():
            if side in map(plain, self._names.values()):
                raise InvalidInput(fault)

    def _vote(self, cells: dict[str, str], where: str, place: str) -> Vote:
        subject_id, a, b = (_required(cells, field) for field in ("SubjectID", "A", "B"))
        systems = self._system(a), self._system(b)
        if systems[0] == systems[1]:
            raise ValueError(f"A and B are both {systems[0]!r}. A vote is between two systems.")
        # Two spellings of one group would count twice, and narrow every interval.
        group = _folded(cells.get("Group", "")).rstrip(".")
        if group and self._groups.setdefault(subject_id, group) != group:
            raise ValueError(f"the subject {subject_id!r} has two Groups: {self._groups[subject_id]!r} and {group!r}.")
        texts = VoteTexts(
            cells.get("Input", ""), cells.get("TextA", ""), cells.get("TextB", ""), cells.get("Reason", "")
        )
        if not group and texts.input and not self._questions.get(subject_id):
            asked = Subject.model_construct(id=subject_id, text="", input=well_formed(texts.input))
            self._questions[subject_id] = question_hash(asked)
        share = self._share(cells.get("Winner", ""), systems, where, place)
        rater = from_text(cells.get("Rater", "").strip()) or None
        return Vote(subject_id, systems, share, _lengths(cells, texts), texts if any(texts) else None, rater)

    def _system(self, spelled: str) -> str:
        if spelled not in self._spellings:
            if _folded(spelled) in _TIES:
                raise ValueError(f"a system cannot be called {spelled!r}, which as a Winner means a tie.")
            name = self._spellings[spelled] = self._names.setdefault(_folded(spelled), spelled)
            if name != spelled:
                self.notes.append(f"{spelled[:80]!r} is taken to be the system {name[:80]!r}.")
        return self._spellings[spelled]

    def _share(self, winner: str, systems: tuple[str, str], where: str, place: str) -> float | None:
        folded = _folded(winner)
        if folded in _TIES:
            return 0.5
        if (name := self._names.get(folded)) in systems:
            return float(name == systems[0])
        if folded in _MISSING:
            return None
        side = plain(winner[:80])
        if side not in self._sides_named:
            fault = f"the Winner {winner[:80]!r} is neither {systems[0][:80]!r}, {systems[1][:80]!r} nor Tie."
            if side not in _SIDES:
                raise ValueError(fault)
            # It names a column, unless a system turns out to have that name.
            self._sides_named[side] = f"{where}, {place}: {fault}"
        return _SIDES[side]


@lru_cache(maxsize=64)
def _columns(names: tuple[str, ...], where: str, required: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each field that is there, with its column."""
    found = {
        field: next(filter(None, (find_column(each, names, where) for each in spellings)), None)
        for field, spellings in _COLUMNS.items()
    }
    if lacking := [field for field in required if found[field] is None]:
        raise InvalidInput(
            f"{where}: a table of votes needs the columns SubjectID, A, B and Winner, and this lacks "
            f"{', '.join(lacking)}. It has {first_few([each[:40] for each in names], repr)}."
        )
    return [(field, name) for field, name in found.items() if name is not None]


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None or is_nan(value) else meta_text(value)


def _required(cells: dict[str, str], field: str) -> str:
    if text := from_text(cells.get(field, "").strip()):
        return text
    raise ValueError(f"{field} is blank. Every vote needs its SubjectID, A and B.")


@lru_cache(maxsize=4096)
def _folded(name: str) -> str:
    return one_line(visible(unicodedata.normalize("NFKC", from_text(name))))


def _lengths(cells: dict[str, str], texts: VoteTexts) -> tuple[float, float] | None:
    a, b = _length(cells.get("LengthA", "")), _length(cells.get("LengthB", ""))
    if a is not None and b is not None:
        return a, b
    return (len(texts.a), len(texts.b)) if (texts.a or texts.b) and {"TextA", "TextB"} <= cells.keys() else None


@lru_cache(maxsize=1 << 14)
def _length(cell: str) -> float | None:
    """A count is whole, so a mark before three digits can only separate thousands."""
    if (cell := cell.strip()).casefold() in _MISSING:
        return None
    if _SCIENTIFIC.fullmatch(cell):
        return float(cell.replace(",", "."))
    if not (found := _LENGTH.fullmatch(cell)):
        raise ValueError(f"the length {cell[:40]!r} should be a whole number, 0 or more.")
    return float(found[1] if found[1].isdecimal() else re.sub(r"\D", "", found[1]))
