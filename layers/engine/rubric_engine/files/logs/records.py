"""The JSON records in a log's file, and the means to read values whose types nothing has checked."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from rubric_engine import limits
from rubric_engine.errors import InvalidInput, LimitExceeded
from rubric_engine.files.opening import NOT_UTF8, open_unpacked
from rubric_engine.files.values import decode
from rubric_engine.subjects.reading.accounting import Fields

Record = dict[str, Any]

_BETWEEN_OBJECTS = re.compile(rb"(?<=\n\})\s*\n(?=\{)")
_ID_TIME_OR_USAGE = re.compile(
    r"(?:^|_)(?:u?u?ids?|ms|at|tokens|usage|timestamp)$|[a-z](?:Ids?|IDs?|Uuid|UUID|Ms|At|Tokens)$"
)


class Damaged(NamedTuple):
    """Stands for a record that cannot be read. `error` is a whole message."""

    reason: str
    error: str


class Bookkeeping(frozenset[str]):
    """These names, and any that says that it holds an id, a time or a count of tokens, such as `promptId`."""

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or bool(_ID_TIME_OR_USAGE.search(str(name)))


def records_in(path: Path) -> Iterator[tuple[str, Record | Damaged]]:
    """Each record of a JSON Lines or JSON file, with its place. A list gives its items."""
    place = ""
    try:
        with open_unpacked(path) as file:
            for place, data in _texts(file, path):
                value = decoded(data, f"{path}, {place}")
                if isinstance(value, list) and value:
                    for number, item in enumerate(value, 1):
                        yield f"item {number}", _record(item, f"{path}, item {number}")
                else:
                    yield place, _record(value, f"{path}, {place}")
        if not place:
            raise ValueError("the file is empty")
    except ValueError as fault:
        yield "the end", Damaged(str(fault), f"{path}: {fault}")


def decoded(data: bytes, where: str) -> Any:
    """A JSON value, or `Damaged`."""
    try:
        return decode(data.decode("utf-8-sig"), where)
    except UnicodeDecodeError:
        return Damaged("it is not UTF-8, or is cut short", f"{where}: {NOT_UTF8}")
    except LimitExceeded:
        raise
    except InvalidInput as error:
        return Damaged("it is not valid JSON, so it is damaged or cut short", str(error))


def too_large(where: object) -> LimitExceeded:
    return LimitExceeded(f"{where}: it holds or unpacks to more than {limits.UNPACKED_BYTES_IN_WORDS}")


def _record(value: object, where: str) -> Record | Damaged:
    if isinstance(value, dict | Damaged):
        return value
    return Damaged("it is not a JSON object", f"{where}: should be a JSON object")


def _texts(file: BinaryIO, path: Path) -> Iterator[tuple[str, bytes]]:
    lines = _lines(file, path)
    head = list(islice(lines, 2))
    if len(head) < 2 or not _is_indented(head[0][1].removeprefix(b"\xef\xbb\xbf").strip(), head[1][1]):
        yield from ((f"line {number}", line) for number, line in chain(head, lines))
        return
    room = limits.UNPACKED_BYTES - len(head[0][1]) - len(head[1][1])
    rest = file.read(room + 1)
    if len(rest) > room:
        raise too_large(path)
    texts = _BETWEEN_OBJECTS.split(b"".join([head[0][1], head[1][1], rest]))
    del rest
    yield from ((f"object {number}", text) for number, text in enumerate(texts, 1))


def _lines(file: BinaryIO, path: Path) -> Iterator[tuple[int, bytes]]:
    room, number = limits.UNPACKED_BYTES, 0
    while line := file.readline(room + 1):
        room, number = room - len(line), number + 1
        if room < 0:
            raise too_large(path)
        if number > limits.IMPORTED_PARTS:
            raise LimitExceeded(f"{path}: it has more than the limit of {limits.IMPORTED_PARTS:,} lines")
        if not line.isspace():
            yield number, line


def _is_indented(first: bytes, second: bytes) -> bool:
    is_open = first.startswith((b"{", b"[")) and not first.endswith((b"}", b"]"))
    return first in (b"{", b"[") or (is_open and not second.startswith(b"{"))


def text_in(value: object) -> str:
    """The value if it is text, and otherwise nothing. For ids and names that only steer the reading."""
    return value if isinstance(value, str) else ""


def object_in(value: object, *path: str) -> Record:
    """The object at the end of the path, or an empty one."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def objects_in(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def take_text(fields: Fields, name: str) -> str:
    """A value of another type stays untaken, and so is shown."""
    return str(fields.take(name)) if isinstance(fields.peek(name), str) else ""


def take_one_of(fields: Fields, name: str, *known: str) -> str:
    """Takes a field only if it has one of the expected values."""
    return take_text(fields, name) if fields.peek(name) in known else ""


def take_objects(fields: Fields, name: str) -> list[Record]:
    """A list that holds anything else stays untaken too."""
    value = fields.peek(name)
    found = objects_in(value)
    if isinstance(value, list) and len(found) == len(value):
        fields.take(name)
    return found
