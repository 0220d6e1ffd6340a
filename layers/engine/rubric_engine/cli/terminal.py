"""What commands print, and Ctrl-C. Data goes to stdout and progress to stderr, and users' text stays text in both."""

import json
import os
import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TextIO

QUALITY_GATE_FAILED = 1
BAD_INPUT = 2
EVALUATION_FAILED = 3
CRASHED = 4

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_OPTIONS = {"settings": "--set", "model_settings": "--model-set"}


def as_option(field: str, value: object) -> str:
    """How the command line spells a field in a message: `--max-cost`, `--format otel` or `--set Samples=3`."""
    option = _OPTIONS.get(field, f"--{field.replace('_', '-')}")
    if isinstance(value, Mapping):
        return " ".join(f"{option} {each}" for each in _as_assignments(value))
    return option if value is None else f"{option} {value}"


def _as_assignments(fields: Mapping[str, object]) -> Iterable[str]:
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from (f"{name}.{each}" for each in _as_assignments(value))
        else:
            yield f"{name}={'...' if value is ... else value}"


def printable(text: object) -> str:
    """Control characters are spelled out, so that no subject can drive the terminal."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", str(text))


def say(text: object = "") -> None:
    _print(printable(text), sys.stdout)


def note(text: object) -> None:
    _print(printable(text), sys.stderr)


def _print(text: str, stream: TextIO) -> None:
    """If the reader has left, as `head` does, the command goes on to its true exit code."""
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say_json(data: object) -> None:
    say(json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False))


def say_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """None shows as a dash, and a float to three places."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        if value is None:
            return Text("-")
        return Text(f"{value:.3f}" if isinstance(value, float) else printable(value))

    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(cell(header), overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    console = Console(width=None if sys.stdout.isatty() else 200)
    with console.capture() as drawn:
        console.print(table)
    _print(drawn.get().removesuffix("\n"), sys.stdout)


@contextmanager
def stopping_gently(stop: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM calls `stop`. A second ends the process; what was stored stays stored."""
    signals = (signal.SIGINT, signal.SIGTERM)

    def first(*_: object) -> None:
        os.write(2, b"\nStopping once the work in flight is stored. Press Ctrl-C again to abandon it.\n")
        stop()
        for each in signals:
            signal.signal(each, lambda *_: os._exit(EVALUATION_FAILED))

    before = [signal.signal(each, first) for each in signals]
    try:
        yield
    finally:
        for each, handler in zip(signals, before, strict=True):
            signal.signal(each, handler)
