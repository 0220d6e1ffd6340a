"""Progress on stderr, and Ctrl-C."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from rubric_engine.cli.terminal import EVALUATION_FAILED, note


@contextmanager
def progress(total: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call as each one finishes. A terminal gets a bar; a log gets a line for each tenth."""
    if not sys.stderr.isatty():
        done = count(1)

        def log() -> None:
            if (number := next(done)) * 10 // total > (number - 1) * 10 // total:
                note(f"Judged {number:,} of {total:,}")

        yield log
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Judging", total=total)
        yield lambda: bar.advance(task)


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
