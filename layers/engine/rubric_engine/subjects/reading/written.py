"""What a model wrote, as text that can be stored and sent. Nothing here refuses anything, or drops any of it."""

import json
from collections.abc import Iterator, Mapping


def whole_characters(text: str) -> str:
    """Half of a character (a lone surrogate) becomes U+FFFD, as a reader would see it."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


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
