"""The JSON values in a file of traces or exchanges. A line that cannot be read does not stop the others."""

import ast
import json
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from rubric_engine import limits
from rubric_engine.errors import InvalidInput
from rubric_engine.files.opening import TextSource, too_long
from rubric_engine.files.tables.json_rows import decode, json_rows
from rubric_engine.files.tables.reading import JSON_LINES
from rubric_engine.subjects.reading.written import as_text

_LONGEST_PRINTED = 200_000


class Value(NamedTuple):
    """`file` is its file's name, if it is from a folder."""

    place: str
    value: Any
    file: str = ""


class Unreadable(NamedTuple):
    """`error` is a whole message, and `text` is what could not be decoded."""

    place: str
    error: str
    text: str
    file: str = ""


def values_in_text(file: TextIO, path: Path) -> Iterator[Value | Unreadable]:
    source = TextSource(file, str(path))
    first = source.first_line.strip()
    if first == "{":
        yield from (_decoded(text, place, source.where) for place, text in _indented_objects(source))
    elif _is_json_lines(first, path):
        lines = ((number, line) for number, line in enumerate(source.lines(), 1) if not line.isspace())
        yield from (_decoded(line, f"line {number}", source.where) for number, line in lines)
    elif first:
        yield from (Value(*row) for row in json_rows(source, named_as_lines=False, is_column=lambda _: True))


def _is_json_lines(first: str, path: Path) -> bool:
    if len(first) > limits.ROW_BYTES or first == "[":
        return False
    return any(suffix.lower() in JSON_LINES for suffix in path.suffixes[-2:]) or first[:1] + first[-1:] in ("{}", "[]")


def _indented_objects(source: TextSource) -> Iterator[tuple[str, str]]:
    """One object, or several with no comma between them, as a console exporter prints spans."""
    held: list[str] = []
    size = 0
    place = ""
    for number, line in enumerate(source.lines(), 1):
        if not held and line.isspace():
            continue
        if held and line.rstrip() == "{" and held[-1].rstrip() == "}":
            yield place, "".join(held)
            held, size = [], 0
        if not held:
            place = f"the object at line {number}"
        if line.isspace() and held[-1].rstrip() == "}":
            continue
        held.append(line)
        size += len(line)
        if size > limits.ROW_BYTES:
            raise too_long(f"{source.where}, {place}")
    yield place, "".join(held)


def _decoded(text: str, place: str, where: str) -> Value | Unreadable:
    try:
        return Value(place, decode(text, f"{where}, {place}"))
    except InvalidInput as error:
        return Unreadable(place, str(error), text)


def json_or_text(value: Any) -> Any:
    """The list or object that a text spells, or else the value as it is."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value


def value_in(text: str) -> Any:
    """As `json_or_text`, but also a list or a dict as Python prints it."""
    value = json_or_text(text)
    if not isinstance(value, str) or len(text) > _LONGEST_PRINTED or not text.startswith(("[", "{")):
        return value
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(text)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def texts_in(value: Any) -> Iterator[str]:
    """Each text and number in it, and in any JSON that it holds as text. A block's `type` is not what it says."""
    waiting = [value]
    while waiting:
        item = json_or_text(waiting.pop())
        if isinstance(item, dict):
            waiting += [inner for name, inner in item.items() if (name, inner) != ("type", "text")]
        elif isinstance(item, list):
            waiting += item
        elif item is not None and not isinstance(item, bool):
            yield as_text(item)


def first_of(fields: Mapping[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)
