"""People's ratings in a table: a row for each subject and rater, and a column for each leaf.

Records that each hold several raters' answers, as Argilla exports them, are first turned into such rows.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from rubric_engine.errors import InvalidInput, near_matches
from rubric_engine.files.ratings.rating import Rating, choice_in, comment_in, unread_in
from rubric_engine.files.tables.reading import open_table
from rubric_engine.files.tables.rows import INDEX, PANDAS_INDEX, Row, Table, find_column, plain, require_column
from rubric_engine.files.values import decode, printed_or_text
from rubric_engine.judging.raters import RaterNames, rater_key
from rubric_engine.parsing import parse
from rubric_engine.records import Name, Record
from rubric_engine.rubrics.results import Candidate, answer_fields
from rubric_engine.rubrics.rubric import Leaf
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.spelling import spell
from rubric_engine.texts import as_text, from_text

SUBJECT_ID, RATER = "SubjectID", "Rater"
UNREAD = "Unread (to read)"

# What `rubric sheet` writes for raters to read.
_READING = re.compile(
    r"(Instructions|Input|Context|Reference|Data|Text|.* \((guide|to read)\))( \(part \d+\))?", re.DOTALL
)
_COMMENT_ON_A_KEY = re.compile(r"(.+)[(\uff08]comments?[)\uff09]", re.IGNORECASE | re.DOTALL)
# What Label Studio and pandas add to a table. None of them is a misspelt key.
LABEL_STUDIO_MARK = "annotation_id"
_BOOKKEEPING = {LABEL_STUDIO_MARK, "created_at", "updated_at", "lead_time", "id", INDEX, PANDAS_INDEX}
# A table with one of these has its raters' names, so the file's name must not stand in for them.
_LIKE_A_RATER = re.compile(r"(rater|annotator|reviewer|grader|labell?er|evaluator|expert|judge|worker|user)(id|name)?")

RESPONSES = ".responses"

_LISTS_OF_RATERS = ("users", "userids", "rater", "raters", "annotators")
_NOT_SUBMITTED = ("draft", "discarded")


@dataclass(frozen=True)
class RatingLayout:
    subject_id: str
    rater: str | None
    keys: dict[str, str]
    comments: dict[str, str]
    comment: str | None
    unused: list[str]
    unknown: list[str]


@dataclass(frozen=True)
class GivenNames:
    """What the user named, and the file's own name if it is no pipe."""

    id_column: str | None
    rater_column: str | None
    rater: str | None
    file: str | None


def layout_of(columns: Collection[str], names: GivenNames, keys: Collection[str], where: str) -> RatingLayout:
    subject_id = _id_column(columns, names, keys, where)
    rater = _rater_column(columns, names, keys, where)
    rest = [name for name in columns if name not in (subject_id, rater)]
    by_key, free = _key_columns(rest, keys, where)

    comments = _comment_columns(keys, free)
    comment = next((name for name in free if plain(name) in ("comment", "comments")), None)
    taken = {comment, *comments.values()}
    unused = [name for name in free if name not in taken and not _READING.fullmatch(name)]
    unknown = [name for name in unused if name not in _BOOKKEEPING]
    _refuse_a_misspelt_key([key for key in keys if key not in by_key], unknown, where)
    return RatingLayout(subject_id, rater, by_key, comments, comment, unused, unknown)


def _id_column(columns: Collection[str], names: GivenNames, keys: Collection[str], where: str) -> str:
    """`ID` stands in for `SubjectID`, unless it is a key."""
    wanted = names.id_column or SUBJECT_ID
    if wanted == SUBJECT_ID and not find_column(wanted, columns, where):
        wanted = find_column("ID", [name for name in columns if name not in keys], where) or wanted
    return require_column(wanted, columns, where, "id_column")


def _key_columns(columns: list[str], keys: Collection[str], where: str) -> tuple[dict[str, str], list[str]]:
    """Each key's column, in the keys' order, and the columns that are left. Exact spellings are taken first."""
    headings = set(columns)
    found = {key: name for key in keys for name in (key, as_text(key)) if name in headings}
    free = [name for name in columns if from_text(name) not in found]
    for key in keys:
        column = None if key in found else find_column(key, free, where)
        if not column:
            continue
        alike = [other for other in keys if other != key and other not in found and plain(other) == plain(key)]
        if alike:
            raise InvalidInput(f"{where}: the column {column!r} could be {key!r} or {alike[0]!r}. Rename it.")
        found[key] = column
        free.remove(column)
    return {key: found[key] for key in keys if key in found}, free


def _refuse_a_misspelt_key(absent: list[str], unknown: list[str], where: str) -> None:
    """A key with no column, beside a column that is no key. The message names a pair that look alike, if any do."""
    if not (absent and unknown):
        return
    key = next((each for each in absent if near_matches(each, unknown)), absent[0])
    column, *_ = near_matches(key, unknown) or unknown
    raise InvalidInput(
        f"{where}: there is no column for the key {key!r}, and the column {column[:80]!r} is not a key. "
        f"Correct its name, or add an empty column {key!r} to leave that criterion unanswered."
    )


def _rater_column(columns: Collection[str], names: GivenNames, keys: Collection[str], where: str) -> str | None:
    """The column of raters, or None if a given name or the file's name may stand in for it."""
    if names.rater_column or find_column(RATER, columns, where):
        return require_column(names.rater_column or RATER, columns, where, "rater_column")
    if names.rater:
        return None
    key_spellings = set(map(plain, keys))
    likely = [name for name in columns if plain(name) not in key_spellings and _may_name_raters(plain(name))]
    if names.file and not likely:
        return None
    near = f" Did you mean {likely[0][:40]!r}?" if likely else ""
    raise InvalidInput(
        f"{where}: there is no column {RATER!r}.{near} Name the one to use with ",
        spell("rater_column"),
        ". If one person gave all these ratings, name them with ",
        spell("rater"),
        ".",
    )


def _may_name_raters(spelling: str) -> bool:
    return bool(_LIKE_A_RATER.fullmatch(spelling) or get_close_matches(spelling[:80], [plain(RATER)], cutoff=0.8))


def _comment_columns(keys: Collection[str], free: Collection[str]) -> dict[str, str]:
    """Each key's column of comments. A heading that fits two keys goes to neither, unless it is exactly one's."""
    found = {}
    for name in free:
        if heading := _COMMENT_ON_A_KEY.fullmatch(from_text(name)):
            named = heading[1].strip()
            meant = [named] if named in keys else [key for key in keys if plain(key) == plain(named)]
            if len(meant) == 1:
                found[meant[0]] = name
    return found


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
    for note in (*reader.notes(), *spelling_warnings(ratings)):
        warn(f"{path}: {note}")
    for note in table.notes:
        warn(note)
    return ratings


def spelling_warnings(ratings: Iterable[Rating]) -> Iterator[str]:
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


class _Response(NamedTuple):
    question: str
    rater: object
    value: object
    status: object


def with_a_row_per_rater(table: Table, names: GivenNames) -> tuple[Table, GivenNames]:
    """Argilla's records as rows of `SubjectID`, `Rater` and each question. Any other table stays as it is."""
    first = list(islice(table.rows, 1))
    rows = chain(first, table.rows)
    if not (first and _has_several_raters(first[0].fields)):
        return replace(table, rows=rows), names
    split = Table(table.where, None, _split(table, rows, names.id_column, names.rater_column), "frame", table.notes)
    return split, replace(names, id_column=None, rater_column=None)


def _has_several_raters(fields: Mapping[str, Any]) -> bool:
    """A record that nobody has answered has only Argilla's own id to show for it."""
    is_nested = isinstance(fields.get("responses"), Mapping)
    return is_nested or "_server_id" in fields or any(name.endswith(RESPONSES) for name in fields)


def _split(table: Table, rows: Iterator[Row], id_column: str | None, rater_column: str | None) -> Iterator[Row]:
    left_out: Counter[str] = Counter()
    for row in rows:
        where = f"{table.where}, {row.place}"
        fields = _flattened(row.fields)
        own_id = SUBJECT_ID if plain(SUBJECT_ID) in map(plain, fields) else "ID"
        subject_id = fields[require_column(id_column or own_id, fields, where, "id_column")]
        by_rater: dict[str, dict[str, object]] = {}
        for question, rater, value, status in _responses(fields, rater_column, where):
            if status in _NOT_SUBMITTED:
                left_out[str(status)] += 1
                continue
            answers = by_rater.setdefault(rater_key(str(rater)), {SUBJECT_ID: subject_id, RATER: rater})
            if answers.setdefault(question, value) != value:
                raise InvalidInput(f"{where}: {str(rater)[:80]!r} has two answers to {question[:80]!r}.")
        yield from (Row(row.place, answers) for answers in by_rater.values() or [{SUBJECT_ID: subject_id, RATER: ""}])
    table.notes.extend(
        f"{table.where}: left out the responses whose status is {status} ({count:,})."
        for status, count in left_out.items()
    )


def _flattened(record: Mapping[str, Any]) -> dict[str, Any]:
    inner = (record.get(name) for name in ("fields", "metadata"))
    return {name: value for each in inner if isinstance(each, Mapping) for name, value in each.items()} | dict(record)


def _responses(fields: Mapping[str, Any], rater_column: str | None, where: str) -> Iterator[_Response]:
    nested = fields.get("responses")
    for question, given in nested.items() if isinstance(nested, Mapping) else ():
        for each in _listed(given, where):
            if not (isinstance(each, Mapping) and "value" in each):
                raise InvalidInput(f"{where}: each response to {question[:80]!r} should have a value and a user_id.")
            yield _Response(question, each.get("user_id"), each["value"], each.get("status"))

    shared = rater_column or next((name for name in fields if plain(name) in _LISTS_OF_RATERS), None)
    for column in (name for name in fields if name.endswith(RESPONSES)):
        values = _listed(fields[column], where)
        of_raters = f"{column}.users" if f"{column}.users" in fields or not shared else shared
        raters = _listed(fields.get(of_raters), where)
        statuses = _listed(fields.get(f"{column}.status"), where) or [None] * len(values)
        if values and not len(values) == len(raters) == len(statuses):
            raise InvalidInput(
                f"{where}: {column[:80]!r} has {len(values)} answers, and needs as many raters in {of_raters[:80]!r}."
            )
        yield from (
            _Response(column.removesuffix(RESPONSES), *each) for each in zip(raters, values, statuses, strict=False)
        )


def _listed(cell: object, where: str) -> list[Any]:
    """In a CSV file a list is written as JSON, as Python prints it, or with no commas, as NumPy does."""
    if isinstance(cell, str) and cell.strip().startswith("[") and cell.strip().endswith("]"):
        with suppress(InvalidInput):
            return list(decode(cell, where))
        printed = printed_or_text(cell)
        bare_words = cell.strip()[1:-1].replace(",", " ").split()
        return printed if isinstance(printed, list) else [printed_or_text(word) for word in bare_words]
    return cell if isinstance(cell, list) else [] if cell in (None, "") else [cell]
