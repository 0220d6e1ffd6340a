"""Subjects as Python holds them: texts, dicts, message lists, data frames and data sets.

pandas, Polars, Arrow and Hugging Face's `datasets` are known by their methods, and are never imported.
"""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any

from rubric_engine.errors import InvalidInput, InvalidSubject, RubricWarning, suggestion
from rubric_engine.files.log_formats import refuse_a_log
from rubric_engine.files.subjects.paths import FolderSource
from rubric_engine.files.tables.rows import Row, Table, plain
from rubric_engine.files.values import decode, plain_value, structure_in, without_nulls
from rubric_engine.parsing import parse
from rubric_engine.records import digest
from rubric_engine.subjects.reading.source import Source
from rubric_engine.subjects.subject import Subject

GivenSubject = Subject | str | PathLike[str] | Mapping[str, Any] | Sequence[Mapping[str, Any]]

_WHERE = "subjects"
_KINDS = "text, a list of chat messages, a dict or a Subject"
_NESTED = {"Rubric", "rubric", "Input", "input", "Files", "files", "Context", "context"}
_JUDGED = {"Text", "text", "Messages", "messages", "Files", "files", "Images", "images"}
_AS_PYTHON_PRINTS = re.compile(r"\s*\[\s*\{\s*'")

_FIELDS = ("Context", "Meta", "Group")


def one_subject(given: object) -> Subject:
    """A `Subject` of what was given. With no ID it gets one from its content, so that no two share one."""
    if isinstance(given, Subject):
        return given
    if plain_value(given) is None:
        raise InvalidSubject(f"subject: should be {_KINDS}, not {given}")
    fields = _fields_of(given, "subject")
    if fields.keys() & {"ID", "id"}:
        return subject_of_fields(fields, "subject")
    subject = subject_of_fields({"ID": "subject"} | fields, "subject")
    return subject.replace(id=digest(subject.fingerprint, subject.tags, *subject.provenance_marks)[:12])


def table_of(given: object) -> Table:
    """A frame's or an iterable's rows, which are read once."""
    records = _frame_records(given)
    if records is not None:
        rows = (Row(f"row {number}", _fields_of(record, _WHERE)) for number, record in enumerate(records, 1))
        return Table(_WHERE, None, rows, "frame")
    if isinstance(given, Mapping):
        raise InvalidSubject(f"{_WHERE}: this is one mapping. Give a list of subjects, or one split of a data set.")
    if isinstance(given, Subject | bytes | set | frozenset) or not isinstance(given, Iterable):
        kind = type(given).__name__
        raise InvalidSubject(f"{_WHERE}: should be a path, a list, a data frame or a data set, not {kind}")
    return Table(_WHERE, None, _object_rows(given), "objects")


def subject_of_fields(fields: Mapping[str, Any], where: str, source: Source | None = None) -> Subject:
    """A missing value is a field left out, or in `Text` an empty text. `source` is by default the working folder."""
    present = {name: value for name, value in fields.items() if value is not None}
    for name in present.keys() & {"Messages", "messages"}:
        present[name] = _listed_messages(present[name], f"{where}, Messages")
    for name in present.keys() & {"Context", "context", "Meta", "meta"}:
        present[name] = structure_in(present[name])
    empty = dict.fromkeys(fields.keys() & {"Text", "text"}, "")
    return parse(Subject, empty | present, where, InvalidSubject, source or FolderSource())


def _listed_messages(cell: object, where: str) -> object:
    """A table's cell holds a transcript as JSON."""
    if not isinstance(cell, str) or not cell.lstrip().startswith("["):
        return cell
    if _AS_PYTHON_PRINTS.match(cell):
        raise InvalidSubject(
            f"{where}: this list is written as Python prints one, and not as JSON. "
            "Save the table as JSON Lines, or write the column with json.dumps."
        )
    return decode(cell, where)


def _object_rows(subjects: Iterable[object]) -> Iterator[Row]:
    for number, given in enumerate(subjects, 1):
        yield Row(f"item {number}", _fields_of(given, f"{_WHERE}, item {number}"))


def _fields_of(given: object, where: str) -> dict[str, Any]:
    if isinstance(given, Subject):
        return {name: getattr(given, name) for name in Subject.model_fields}
    if isinstance(given, PathLike):
        return {"Files": given}
    value = plain_value(given)
    if isinstance(value, dict):
        if _JUDGED.isdisjoint(value) and not value.keys() & {"ID", "id"}:
            refuse_a_log([value], where)
        return {str(name): without_nulls(cell) if name in _NESTED else cell for name, cell in value.items()}
    if isinstance(value, list):
        refuse_a_log((each for each in value if isinstance(each, dict) and "role" not in each), where)
        return {"Messages": value}
    if value is None or isinstance(value, str):
        return {"Text": value}
    raise InvalidSubject(f"{where}: should be {_KINDS}, not {type(given).__name__}")


def _frame_records(given: Any) -> Iterable[Mapping[str, Any]] | None:
    """A data frame's rows, or None. Methods are sought on the class, because a frame answers to its columns' names."""
    kind = type(given)
    if hasattr(kind, "itertuples"):
        return _pandas_records(given)
    if hasattr(kind, "iter_rows"):
        return (row for row in given.iter_rows(named=True))
    if hasattr(kind, "collect_schema"):
        raise InvalidSubject(f"{_WHERE}: this frame is lazy. Give it as frame.collect().")
    if isinstance(given, Mapping) or not hasattr(kind, "column_names"):
        return None
    rows: Iterable[Mapping[str, Any]] = given.to_pylist() if hasattr(kind, "to_pylist") else given.with_format(None)
    return rows


def _pandas_records(frame: Any) -> Iterator[dict[str, Any]]:
    """An index that has a name counts as a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    flat = frame.reset_index(level=levels) if levels else frame
    names = [str(name) for name in flat.columns]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InvalidSubject(f"{_WHERE}: the column {repeated[:80]!r} is repeated. Rename or remove one.")
    return (dict(zip(names, cells, strict=True)) for cells in flat.itertuples(index=False, name=None))


def context_and_labels(names: Collection[str], context_column: str | None) -> dict[str, str]:
    """The column of each field. As in a table, one that is not named has to be spelled exactly as its field."""
    columns = {field: field for field in _FIELDS if field in names}
    if context_column is not None:
        if context_column not in names:
            raise InvalidInput(f"context_column: there is no {context_column!r}. {suggestion(context_column, names)}")
        return columns | {"Context": context_column}
    alike = next((name for name in names if plain(str(name)) == plain("Context")), None)
    if alike and "Context" not in columns:
        note = f"The judge is not shown {alike!r}. If it holds retrieved passages, pass context_column={alike!r}."
        warnings.warn(note, RubricWarning, stacklevel=1)
    return columns
