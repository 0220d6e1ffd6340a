"""Reading a document in a process of its own, which has limits on memory and CPU time.

A few bytes of PDF can make a native library take all the memory there is, or crash. That has to end one document's
reading and not the run.
"""

import atexit
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from rubric_engine import limits
from rubric_engine.extras import naming_the_extra
from rubric_engine.subjects.documents.document import Document

_LIBRARIES = ("pypdfium2", "docx", "pptx", "openpyxl", "PIL")
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; import rubric_engine.subjects.documents.worker as w; w.serve()"
# It is given no keys.
_VARIABLES = ("LD_LIBRARY_PATH", "PATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE", "SYSTEMROOT")
# Memory that a large document took is not always given back, and the next would have less.
_MOST_SECONDS_BEFORE_A_RESTART = 1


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


class _Worker:
    """The process that reads documents. It is kept, since it takes longer to start than to read most documents."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def read(self, data: bytes) -> Document:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self.stop()
                self._process = _started()
            seconds = math.inf
            try:
                document, seconds = _asked(self._process, data)
                return document
            finally:
                if seconds > _MOST_SECONDS_BEFORE_A_RESTART:
                    self.stop()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


def _started() -> subprocess.Popen[bytes]:
    with naming_the_extra():
        if missing := next((name for name in _LIBRARIES if find_spec(name) is None), None):
            raise ModuleNotFoundError(f"No module named {missing!r}", name=missing)
    # An empty entry is the working folder, which may be a subject.
    path = [*filter(None, map(str, sys.path)), str(Path(__file__).parents[3])]
    return subprocess.Popen(
        [sys.executable, "-P", "-S", "-c", _PROGRAM, *path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={name: os.environ[name] for name in _VARIABLES if name in os.environ},
    )


def _asked(process: subprocess.Popen[bytes], data: bytes) -> tuple[Document, float]:
    assert process.stdin
    assert process.stdout
    try:
        pickle.dump(data, process.stdin)
        process.stdin.flush()
        answer, seconds = pickle.load(process.stdout)
    except (EOFError, OSError, pickle.UnpicklingError):
        cause = why_it_ended(process.wait()) or f"it is damaged, or needs more than {limits.DOCUMENT_MEMORY_IN_WORDS}"
        return Document(unread=[cause]), math.inf
    if not isinstance(answer, Document):
        raise answer
    return answer, seconds


_workers: dict[int, _Worker] = {}


def read_document(data: bytes) -> Document:
    """Reads a document in the worker. One that cannot be opened has no stretches. A fork starts its own worker."""
    return _workers.setdefault(os.getpid(), _Worker()).read(data)


@atexit.register
def stop_worker() -> None:
    if worker := _workers.get(os.getpid()):
        worker.stop()
