"""The runs that later ones replaced in a run folder. Each is kept as `earlier/N`, and is read like any run folder."""

import shutil
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.local import run_folder as files
from rubric_engine.local.run_folder import RunHeading, earlier_runs, write_heading
from rubric_engine.parsing import read_stored
from rubric_engine.whole_files import replacing_bytes

_COPIED = (files.SUBJECTS, files.RUBRICS, files.EVALUATIONS)


def keep_copy(folder: Path, heading: RunHeading) -> None:
    """Made before a run changes anything, so that the finished one can be read however the new one ends."""
    partial = folder / files.EARLIER / ".partial"
    partial.mkdir(parents=True, exist_ok=True)
    for name in _COPIED:
        if (folder / name).exists():
            with (folder / name).open("rb") as source, replacing_bytes(partial / name) as copy:
                shutil.copyfileobj(source, copy)
            shutil.copymode(folder / name, partial / name)
    write_heading(partial, heading)
    taken = (int(each.name) for each in partial.parent.iterdir() if each.name.isdecimal())
    partial.rename(partial.with_name(str(max(taken, default=0) + 1)))


def settle_copy(folder: Path, stands: Callable[[bytes], bool]) -> Path | None:
    """Gives the latest copy if it alone has some subject or finished evaluation, and otherwise deletes it.

    `stands` says whether a line is in the folder's own files.
    """
    copy = next(reversed(earlier_runs(folder)), None)
    if copy is None:
        return None
    path = copy / files.EVALUATIONS
    gone = (read_stored(Evaluation, line, str(path)) for line in filterfalse(stands, _lines(path)))
    if any(each.status == "Submitted" for each in gone) or not all(map(stands, _lines(copy / files.SUBJECTS))):
        return copy
    for name in (files.RUN, *_COPIED):
        (copy / name).unlink(missing_ok=True)
    for emptied in (copy, copy.parent):
        with suppress(OSError):  # It holds other runs, or files of the user's.
            emptied.rmdir()
    return None


def _lines(path: Path) -> Iterator[bytes]:
    if path.exists():
        with path.open("rb") as file:
            yield from filter(None, (line.removeprefix(BOM_UTF8).strip() for line in file))
