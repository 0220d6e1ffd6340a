"""How a rule reads and compares the values that it finds."""

import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeGuard

from rubric_engine.rubrics.scale import as_number

_MESSAGE_BODIES = {"content", "parts", "tool_calls"}


def looks_like_json(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and value.lstrip().startswith(("{", "["))


def opened(value: object) -> object:
    """The list or object that a text holds as JSON, as a table's cell may. Any other value stays as it is."""
    if looks_like_json(value):
        with suppress(ValueError, RecursionError):
            return json.loads(value, parse_constant=str)
    return value


def texts_in(value: object) -> Iterator[str]:
    """Every value inside, free of JSON's escapes. A message's role and the types of its parts are not what it says."""
    waiting = [(value, False)]
    while waiting:
        item, in_message = waiting.pop()
        if isinstance(item, dict):
            in_message = in_message or ("role" in item and not _MESSAGE_BODIES.isdisjoint(item))
            said = [inner for key, inner in item.items() if not (in_message and key in ("role", "type"))]
            waiting += [(inner, in_message) for inner in said]
        elif isinstance(item, list):
            waiting += [(inner, in_message) for inner in item]
        elif item is not None:
            yield spelled(item)


def composed(text: str) -> str:
    """An accent is the same whether it is typed as one character or as two."""
    return unicodedata.normalize("NFC", text)


def spelled(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def same(value: object, wanted: object) -> bool:
    """A table's cells are all text, so `"42"` equals 42 and `"TRUE"` equals true."""
    if isinstance(wanted, bool):
        return spelled(value).lower() == spelled(wanted)
    if isinstance(wanted, int) and isinstance(value, int | str) and re.fullmatch(r"-?\d{1,99}", str(value)):
        return int(value) == wanted
    if isinstance(wanted, int | float):
        return as_number(value) == wanted
    compared = opened(value) if isinstance(wanted, dict | list) else value
    return composed(spelled(compared)) == composed(spelled(wanted))


def is_blank(value: object) -> bool:
    """A table has no other way to leave a value out."""
    return value is None or (isinstance(value, str) and not value.strip())


def is_comparable(value: object, wanted: object) -> bool:
    """Whether `same` can tell. It cannot for `"$950"` and 950, for `"yes"` and true, or for `["a"]` and `"a"`."""
    if is_blank(value) or wanted is None:
        return True
    if isinstance(wanted, bool):
        return same(value, True) or same(value, False)
    if isinstance(wanted, int | float):
        return as_number(value) is not None or (isinstance(value, int) and not isinstance(value, bool))
    if isinstance(wanted, dict | list):
        return isinstance(opened(value), type(wanted))
    return not isinstance(value, dict | list)
