"""Records that each hold several raters' answers, as Argilla exports them, turned into a row for each rater."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

from rubric_engine.errors import InvalidInput
from rubric_engine.files.ratings.columns import RATER, SUBJECT_ID, GivenNames
from rubric_engine.files.tables.columns import plain, require_column
from rubric_engine.files.tables.json_rows import decode
from rubric_engine.files.tables.rows import Row, Table
from rubric_engine.judging.raters import rater_key

RESPONSES = ".responses"

_LISTS_OF_RATERS = ("users", "userids", "rater", "raters", "annotators")
_NOT_SUBMITTED = ("draft", "discarded")
_LISTED_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^\s,]+""")


class _Response(NamedTuple):
    question: str
    rater: object
    value: object
    status: object


def with_a_row_per_rater(table: Table, names: GivenNames) -> tuple[Table, GivenNames]:
    """Its columns become `SubjectID`, `Rater` and each question. A table of any other kind stays as it is."""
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
        return [_literal(item) for item in _LISTED_ITEM.findall(cell.strip()[1:-1])]
    return cell if isinstance(cell, list) else [] if cell in (None, "") else [cell]


def _literal(item: str) -> object:
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(item)
    return None if item == "nan" else item
