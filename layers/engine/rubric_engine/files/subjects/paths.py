"""Following the paths that a subject names, without ever leaving the folder that it came from."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rubric_engine import limits
from rubric_engine.records import well_formed
from rubric_engine.subjects.reading.gathering import past_the_limit
from rubric_engine.subjects.reading.source import LEFT_OUT, GivenPath, Listed, Source

_MOST_FOLDERS = 10 * limits.SUBJECT_FILES


class FolderSource(Source):
    """A path that is text may come from anyone's data, so it stays inside `root`. A `Path` is the program's own."""

    def __init__(self, root: Path | None = None) -> None:
        """By default the working folder."""
        self._root = root or Path()

    def read(self, path: GivenPath, most: int) -> bytes:
        with _as_bad_value():
            found = self._find(path)
            if not found.is_file():
                raise ValueError("is not a file")
            with found.open("rb") as file:
                return file.read(min(most, found.stat().st_size))

    def files_in(self, folder: GivenPath) -> Iterator[Listed]:
        with _as_bad_value():
            top = self._find(folder)
            if not top.is_dir():
                raise ValueError("is not a folder")
            yield from _walk(top, self._root.resolve() if isinstance(folder, str) else top)

    def _find(self, path: GivenPath) -> Path:
        if not isinstance(path, str):
            return Path(path).resolve(strict=True)
        if not path.strip():
            raise ValueError("is an empty path")
        root = self._root.resolve()
        found = _inside(root, root / path.replace("\\", "/"))
        if not found.exists():
            raise ValueError(f"is not in {root}")
        return found


def _inside(root: Path, path: Path) -> Path:
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(root):
        raise ValueError(f"leads outside {root}, and a subject's paths have to stay inside that folder")
    return real


def _walk(top: Path, root: Path) -> Iterator[Listed]:
    """A link counts as what it leads to. One that leads nowhere, or back up, has no files."""
    waiting: list[tuple[str, tuple[Path, ...]]] = [("", (top,))]
    for _ in range(_MOST_FOLDERS):
        if not waiting:
            return
        prefix, trail = waiting.pop()
        for entry in trail[-1].iterdir():
            if entry.name in LEFT_OUT:
                continue
            name = well_formed(f"{prefix}{entry.name}")
            real = _link_target(root, entry, name)
            if real.is_file():
                yield Listed(name, real, real.stat().st_size)
            elif real.is_dir() and real not in trail:
                waiting.append((f"{name}/", (*trail, real)))
    raise past_the_limit(_MOST_FOLDERS, "folders")


def _link_target(root: Path, entry: Path, name: str) -> Path:
    try:
        return _inside(root, entry) if entry.is_symlink() else entry
    except ValueError as outside:
        raise ValueError(f"has a link, {name!r}, that {outside}") from None


@contextmanager
def _as_bad_value() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None
