"""The files being imported. This is the only way from a log to another file."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from rubric_engine import limits
from rubric_engine.errors import InvalidInput
from rubric_engine.files.logs.run import Run
from rubric_engine.files.traces.outcomes import Broken

Runs = Iterator[Run | Broken]


class LogFolder:
    """`given` is a folder, or a file that stands for the folder that it is in. `used` are the files read so far."""

    def __init__(self, given: Path) -> None:
        self.is_whole = given.is_dir()
        self.root = given if self.is_whole else given.parent
        self.used: set[Path] = set()
        self.notes: list[str] = []
        self._real_root = self.root.resolve()

    def inside(self, path: Path) -> Path | None:
        """The path in one spelling, if it leads to a file within the folder, through links too."""
        try:
            real = path.resolve()
            is_a_file = real.is_relative_to(self._real_root) and real.is_file()
        except (OSError, RuntimeError, ValueError):
            return None
        if not is_a_file or any(step.startswith(".") for step in real.relative_to(self._real_root).parts[-1:]):
            return None
        return self.root / real.relative_to(self._real_root)

    def files(self, under: Path) -> Iterator[Path]:
        """At any depth and in order, less hidden files and version control. Links to folders are not followed."""
        for parent, folders, names in os.walk(under):
            folders[:] = sorted(name for name in folders if name != ".git")
            yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))

    def content(self, path: Path) -> bytes | None:
        """None if it is not in the folder, cannot be opened, or is larger than a subject may be."""
        found = self.inside(path)
        if found is None or found.stat().st_size > limits.SUBJECT_BYTES or not os.access(found, os.R_OK):
            return None
        self.used.add(found)
        return found.read_bytes()

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def each(self, files: Iterable[Path], read: Callable[[Path], Iterable[Run | Broken]]) -> Runs:
        """The runs of each file that no earlier one took in. A file that fails does not stop the others."""
        for path in files:
            if path in self.used:
                continue
            self.used.add(path)
            try:
                yield from read(path)
            except InvalidInput as error:
                yield Broken(str(error) if str(error).startswith(str(path)) else f"{path}: {error}")
            except OSError as error:
                yield Broken(f"{path}: {error.strerror or error}")
            except RecursionError:
                yield Broken(f"{path}: it is nested too deeply")
