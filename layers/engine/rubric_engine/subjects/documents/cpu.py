"""Limits on the CPU time of the process that reads documents. Native code cannot be interrupted, so they end it."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rubric_engine import limits


@contextmanager
def cpu_limit(of_a_page: bool = False) -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    timer = signal.ITIMER_VIRTUAL if of_a_page else signal.ITIMER_PROF
    signal.setitimer(timer, limits.DOCUMENT_PAGE_SECONDS if of_a_page else limits.DOCUMENT_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(timer, 0)


def why_it_ended(status: int) -> str | None:
    """If a process with this exit status ran out of time."""
    if sys.platform != "win32" and status == -signal.SIGVTALRM:
        return f"a page takes more than the limit of {limits.DOCUMENT_PAGE_SECONDS} seconds to read"
    if sys.platform != "win32" and status == -signal.SIGPROF:
        return f"it takes more than the limit of {limits.DOCUMENT_SECONDS} seconds to read"
    return None
