"""What a model wrote, as text that can be stored and sent. Nothing here refuses anything, or drops any of it."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from rubric_engine.records import Record

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_ESCAPE = re.compile(r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}")


def whole_characters(text: str) -> str:
    """Half of a character (a lone surrogate) becomes U+FFFD, as a reader would see it."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_text(value: object) -> str:
    """Text as it is, and anything else as JSON. Of what JSON cannot hold, every name and value is given in turn."""
    if isinstance(value, str):
        return whole_characters(value)
    try:
        return whole_characters(json.dumps(value, ensure_ascii=False, default=str))
    except (TypeError, ValueError, RecursionError):
        return whole_characters(" ".join(_leaves(value)))


def _leaves(value: object) -> Iterator[str]:
    waiting, seen = [value], set()
    while waiting:
        item = waiting.pop()
        if not isinstance(item, Mapping | list | tuple):
            # Python refuses to write an integer of thousands of digits in decimal.
            yield hex(item) if isinstance(item, int) and item.bit_length() > 2_000 else str(item)
        elif id(item) not in seen:
            seen.add(id(item))
            inside = [each for pair in item.items() for each in pair] if isinstance(item, Mapping) else item
            waiting += reversed(inside)


def unescaped_json(value: object) -> object:
    """JSON text with the characters in place of their `\\uXXXX` escapes, and anything else as it is."""
    if not isinstance(value, str) or "\\u" not in value:
        return value
    try:
        json.loads(value)
    except (ValueError, RecursionError):
        return value
    plain = unescaped(value)
    return value if plain == value else plain


def unescaped(text: str, lowest: str = " ") -> str:
    """The text with each `\\uXXXX` escape from `lowest` up as its character, unless JSON needs it escaped."""
    return _ESCAPE.sub(lambda found: _character(found[0], lowest), text)


@lru_cache(maxsize=4096)
def _character(escape: str, lowest: str) -> str:
    character: str = json.loads(f'"{escape}"')
    return escape if character < lowest or character in '"\\' or "\ud800" <= character <= "\udfff" else character


def as_fields(given: object) -> Any:
    """An SDK's message or block as a mapping, and anything else as it is."""
    if isinstance(given, dict | str | Record):
        return given
    if isinstance(given, BaseModel):
        return given.model_dump(exclude_none=True)
    if is_dataclass(given) and not isinstance(given, type):
        # Pydantic AI keeps some of what it saves in private fields.
        return {each.name.lstrip("_"): _plain(getattr(given, each.name)) for each in fields(given)}
    return given


def _plain(value: object) -> object:
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else as_fields(value)


def json_or_none(text: object) -> Any:
    try:
        return json.loads(text) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        return None
