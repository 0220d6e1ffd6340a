"""People's ratings: a table with a row per subject and rater, and a column per leaf."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rubric_engine.errors import InvalidInput, UnusableReply, near_matches
from rubric_engine.files.tables import find_column, open_table, plain, require_column, with_decimal_point
from rubric_engine.parsing import parse
from rubric_engine.records import Name, Record
from rubric_engine.rubrics.results import Candidate, answer_fields
from rubric_engine.rubrics.rubric import Choice, Leaf
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.spreadsheets import as_text, from_text

SUBJECT_ID, RATER = "SubjectID", "Rater"

# What `rubric sheet` writes for raters to read.
_READING = re.compile(r"(Instructions|Input|Reference|Data|Text|.* \((guide|to read)\))( \(part \d+\))?", re.DOTALL)


@dataclass(frozen=True)
class Rating:
    """One rater's answers for one subject. A leaf with no candidate is unanswered."""

    subject_id: str
    rater: str
    candidates: list[Candidate]


class _Who(Record):
    subject_id: Name
    rater: Name


@dataclass(frozen=True)
class _Layout:
    subject_id: str
    rater: str
    keys: dict[str, str]
    unused: list[str]


def read_ratings(
    path: Path,
    version: RubricVersion,
    id_column: str | None = None,
    rater_column: str | None = None,
    sheet: str | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> list[Rating]:
    """Every row that has an answer, in file order. `warn` is told of the rows and columns that were left out."""
    leaves, names = version.rubric.leaves, (id_column or SUBJECT_ID, rater_column or RATER)
    ratings: list[Rating] = []
    places: dict[tuple[str, str], str] = {}
    unused: dict[str, None] = {}
    unrated = 0
    with open_table(path, [*names, *leaves], sheet) as table:
        header = None if table.header is None else _layout(table.header, *names, leaves, table.where)
        for place, row in table.rows:
            where = f"{table.where}, {place}"
            columns = dict.fromkeys([*(table.header or ()), *row])  # a row may have cells under no heading
            layout = header if header and list(columns) == table.header else _layout(columns, *names, leaves, where)
            if header:
                row = {name: from_text(cell.strip(" ")).strip() for name, cell in row.items()}
            elif layout.unused and not (id_column or rater_column):
                raise InvalidInput(f"{where}: the field {layout.unused[0][:80]!r} is not a leaf of the rubric")
            unused |= dict.fromkeys(layout.unused)
            candidates = [
                Candidate(key=key, **answer_fields(_choice(leaves[key], row[name], f"{where}, column {name!r}")))
                for key, name in layout.keys.items()
                if row.get(name) not in (None, "")
            ]
            if not candidates:
                unrated += 1
                continue
            who = parse(_Who, {SUBJECT_ID: row.get(layout.subject_id, ""), RATER: row.get(layout.rater, "")}, where)
            if (first := places.setdefault((who.subject_id, who.rater), place)) != place:
                raise InvalidInput(f"{where}: {who.rater!r} has already rated {who.subject_id!r} at {first}")
            ratings.append(Rating(who.subject_id, who.rater, candidates))
    if not ratings:
        raise InvalidInput(f"{table.where}: there are no ratings. Fill in the columns named after the rubric's keys.")
    if header and (absent := [key for key in leaves if key not in header.keys]):
        warn(f"{path}: unanswered in every row, for lack of a column: {', '.join(map(repr, absent))}.")
    if unused:
        warn(f"{path}: columns not used: {', '.join(repr(name[:40]) for name in unused)}.")
    if unrated:
        warn(f"{path}: skipped {unrated:,} of {unrated + len(ratings):,} rows, which have no rating.")
    return ratings


def _layout(columns: Collection[str], id_name: str, rater_name: str, keys: Collection[str], where: str) -> _Layout:
    if id_name == SUBJECT_ID and not find_column(id_name, columns, where):
        id_name = find_column("ID", [name for name in columns if name not in keys], where) or id_name
    subject_id = require_column(id_name, columns, where, "--id-column")
    rater = require_column(rater_name, columns, where, "--rater-column")
    rest = dict.fromkeys(name for name in columns if name not in (subject_id, rater))
    found = {key: name for key in keys for name in (key, as_text(key)) if name in rest}
    free = [name for name in rest if from_text(name) not in found]
    for key in keys:
        if key not in found and (column := find_column(key, free, where)):
            if alike := [other for other in keys if other != key and other not in found and plain(other) == plain(key)]:
                raise InvalidInput(f"{where}: the column {column!r} could be {key!r} or {alike[0]!r}. Rename it.")
            found[key] = column
            free.remove(column)
    unused = [name for name in free if not _READING.fullmatch(name)]
    if unused and (absent := [key for key in keys if key not in found]):
        key, near = next(((key, near) for key in absent if (near := near_matches(key, unused))), (absent[0], unused))
        raise InvalidInput(
            f"{where}: there is no column for the key {key!r}, and the column {near[0][:80]!r} is not a key. "
            f"Correct its name, or add an empty column {key!r} to leave that criterion unanswered."
        )
    return _Layout(subject_id, rater, {key: found[key] for key in keys if key in found}, unused)


def _choice(leaf: Leaf, cell: Any, where: str) -> Choice:
    answer = cell
    if isinstance(cell, str) and leaf.scale.is_numeric:
        answer = with_decimal_point(cell.removesuffix("%") if leaf.scale.bounds == (0, 100) else cell)
    try:
        return leaf.accept(answer)
    except UnusableReply as error:
        others = "Write N/A where it does not apply, or leave" if leaf.allows_not_applicable else "Leave"
        cause = str(error).removeprefix(f"{leaf.key}: ")
        raise InvalidInput(f"{where}: {repr(cell)[:80]}: {cause}. {others} the cell empty for no answer.") from None
