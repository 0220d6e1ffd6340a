"""Turns of phrase that many messages share."""

from collections.abc import Callable, Sequence

_MOST_NAMED = 5


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], show: Callable[[str], str] = str) -> str:
    """Such as "a, b, c, d, e and 12 more"."""
    shown = ", ".join(map(show, names[:_MOST_NAMED]))
    more = len(names) - _MOST_NAMED
    return f"{shown} and {more:,} more" if more > 0 else shown


def one_line(text: str) -> str:
    return " ".join(text.split())
