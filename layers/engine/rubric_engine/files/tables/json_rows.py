"""The objects in a JSON or JSON Lines file, read one at a time."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, count, islice, starmap
from typing import Any

from rubric_engine import limits
from rubric_engine.errors import InvalidInput
from rubric_engine.files.opening import TextSource, too_long
from rubric_engine.files.tables.rows import INDEX, Row
from rubric_engine.files.values import decode
from rubric_engine.parsing import check_value_count, has_too_many_values
from rubric_engine.records import is_nan

IsColumn = Callable[[str], bool]

_CHUNK = limits.MIB
_SPACE = re.compile(r"[ \t\r\n]*")
_ONLY_A_BRACE = re.compile(r"\{\s*")
_WRAPPED_LIST = re.compile(r'\s*\{\s*"[^"\\]{0,256}"\s*:\s*(?=\[\s*\{)')
_LONGEST_TOKEN = len("\\ud83d\\ude00")


def json_rows(source: TextSource, named_as_lines: bool, is_column: IsColumn) -> Iterator[Row]:
    """The rows of a file that has one object a line, whatever it is called, or that is one JSON document."""
    first = source.first_line.lstrip()
    if first.startswith("{") and named_as_lines and not _ONLY_A_BRACE.fullmatch(first):
        return _line_rows(source, is_column)
    if first.startswith("{") and _is_json(first):
        return _line_rows(source, is_column)
    return _document_rows(source, is_column)


def _is_json(text: str) -> bool:
    if len(text) > limits.ROW_BYTES or has_too_many_values(text):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _line_rows(source: TextSource, is_column: IsColumn) -> Iterator[Row]:
    """No variable holds a line while its rows are read, because it is as large as they are."""

    def placed(line: str, number: int) -> tuple[str, str] | None:
        return None if line.isspace() else (line, f"line {number}")

    def rows_in(line: str, place: str) -> Iterator[Row]:
        return rows_of(decode(line, f"{source.where}, {place}"), place, source.where, is_column)

    lines = filter(None, map(placed, source.lines(), count(1)))
    head = list(islice(lines, 2))
    rows_of = _rows_of_document if len(head) == 1 else _rows_of_value
    for rows in starmap(rows_in, chain((head.pop(0) for _ in range(len(head))), lines)):
        yield from rows


def _document_rows(source: TextSource, is_column: IsColumn) -> Iterator[Row]:
    """A long list is streamed. Any other document has to fit the limit of one row."""
    text = source.start(_CHUNK)
    if len(text) >= _CHUNK and text.lstrip().startswith("["):
        yield from _ListReader(source, text).rows(closing="")
        return

    text += source.read(max(0, limits.ROW_BYTES + 1 - len(text)))
    wrapper = _WRAPPED_LIST.match(text)
    if wrapper and (len(text) > limits.ROW_BYTES or has_too_many_values(text)):
        yield from _ListReader(source, text[wrapper.end() :]).rows(closing="}")
    elif len(text) > limits.ROW_BYTES:
        raise too_long(source.where)
    else:
        yield from _rows_of_document(decode(text, source.where), "", source.where, is_column)


def _rows_of_document(value: Any, place: str, where: str, is_column: IsColumn) -> Iterator[Row]:
    """A file's only value may also be a table by column or by ID, as pandas writes them."""
    members = list(value.values()) if isinstance(value, dict) else []
    if not members:
        return _rows_of_value(value, place, where, is_column)

    names_columns = any(map(is_column, value))
    if all(isinstance(each, dict) and each for each in members):
        if not names_columns:
            return _keyed_rows(value, where)
        if all(key.isdecimal() for each in members for key in each):
            return _keyed_rows(_transposed(value), where)
        if len(members) > 1 and all(each.keys() == members[0].keys() for each in members):
            raise _by_column(where)
    if names_columns and all(isinstance(each, list) and each and not isinstance(each[0], dict) for each in members):
        raise _by_column(where)
    return _rows_of_value(value, place, where, is_column)


def _by_column(where: str) -> InvalidInput:
    return InvalidInput(
        f"{where}: this could be one row, or a table by column. Write a list with an object for each row, "
        'as pandas does with to_json(orient="records").'
    )


def _transposed(columns: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for name, cells in columns.items():
        for key, cell in cells.items():
            rows.setdefault(key, {})[name] = cell
    return rows


def _keyed_rows(rows: dict[str, dict[str, Any]], where: str) -> Iterator[Row]:
    for key, fields in rows.items():
        yield _row({INDEX: key} | fields, f"item {key[:80]!r}", where)


def _rows_of_value(value: Any, place: str, where: str, is_column: IsColumn) -> Iterator[Row]:
    """An object, a list of them, or an object that holds just such a list."""
    if isinstance(value, dict) and len(value) == 1:
        [(name, inner)] = value.items()
        holds_objects = isinstance(inner, list) and inner and isinstance(inner[0], dict)
        if holds_objects and (not is_column(name) or any(map(is_column, inner[0]))):
            value = inner
    if not isinstance(value, list):
        yield _row(value, place or "item 1", where)
        return
    for number, item in enumerate(value, 1):
        yield _row(item, f"{place}, item {number}".removeprefix(", "), where)


def _row(value: object, place: str, where: str) -> Row:
    if not isinstance(value, dict):
        raise InvalidInput(f'{where}, {place}: should be a JSON object, such as {{"ID": "1", ...}}')
    return Row(place, {name: None if is_nan(cell) else cell for name, cell in value.items()})


class _ListReader:
    """The items of a JSON list, of which only `text` has been read so far."""

    def __init__(self, source: TextSource, text: str) -> None:
        self._source = source
        self._text = text
        self._at = 0

    def rows(self, closing: str) -> Iterator[Row]:
        """`closing` is what has to follow the list."""
        where = self._source.where
        self._take_sign()
        number = 0
        sign = self._take_sign() if self._next_sign() == "]" else ","
        while sign == ",":
            number += 1
            place = f"item {number}"
            yield _row(self._item(f"{where}, {place}"), place, where)
            sign = self._take_sign()
        if sign != "]":
            raise InvalidInput(f"{where}: not valid JSON after item {number}: a comma or ] should follow it")
        if self._take_sign() + self._take_sign() != closing:
            raise InvalidInput(f"{where}: the file should hold one list of objects, and nothing beside it")

    def _next_sign(self) -> str:
        """The next character that is no space, or nothing at the end of the file."""
        while True:
            spaces = _SPACE.match(self._text, self._at)
            self._at = spaces.end() if spaces else self._at
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _take_sign(self) -> str:
        sign = self._next_sign()
        self._at += len(sign)
        return sign

    def _item(self, where: str) -> Any:
        self._next_sign()
        end = self._end_of_item()
        while end is None:
            unfinished = self._text[self._at :]
            if len(unfinished) > limits.ROW_BYTES:
                raise too_long(where)
            if not self._read_more():
                return decode(unfinished, where)
            check_value_count(self._text, where)
            end = self._end_of_item()
        text = self._text[self._at : end]
        self._at = end
        return decode(text, where)

    def _end_of_item(self) -> int | None:
        """None if it runs past what has been read. A broken item takes all of that, for `decode` to name its fault."""
        try:
            return json.JSONDecoder().raw_decode(self._text, self._at)[1]
        except json.JSONDecodeError as broken:
            cut_short = broken.msg.startswith("Unterminated") or broken.pos >= len(self._text) - _LONGEST_TOKEN
            return None if cut_short else len(self._text)
        except (ValueError, RecursionError):
            return len(self._text)

    def _read_more(self) -> bool:
        """Doubles what is held of the current item, so that decoding it again and again stays linear."""
        held = self._text[self._at :]
        more = self._source.read(min(max(_CHUNK, len(held)), limits.ROW_BYTES + 1 - len(held)))
        self._text, self._at = held + more, 0
        return bool(more)
