"""A folder of files as a table of subjects."""

import os
from collections.abc import Iterator
from pathlib import Path

from rubric_engine import limits
from rubric_engine.errors import InvalidSubject, LimitExceeded
from rubric_engine.files.opening import open_text
from rubric_engine.files.tables.rows import Row, Table

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}
_TABLES = {".jsonl", ".ndjson", ".csv", ".tsv"}
_IMAGES = {".png", ".jpg", ".jpeg", ".gif", ".webp"}
_RUN_HEADING = "run.json"


def folder_table(folder: Path) -> Table:
    files, others = _listing(folder)
    notes = []
    if others:
        notes.append(
            f"{folder}: left out links to folders, broken links and whatever else is no file "
            f"({len(others):,}, first {_name(others[0], folder)!r})."
        )
    tables = [path for path in files if path.suffix.lower() in _TABLES]
    if tables:
        notes.append(
            f"{folder}: each file is one subject, even a table such as {_name(tables[0], folder)!r}. "
            "To judge a table's rows, name that file in place of the folder."
        )
    return Table(str(folder), None, _rows(files, folder), notes=notes)


def _listing(folder: Path) -> tuple[list[Path], list[Path]]:
    """The visible files, and the visible entries that cannot be read as one."""
    files: list[Path] = []
    others: list[Path] = []
    waiting = [folder]
    while waiting:
        current = waiting.pop()
        _refuse_run_folder(current)
        with os.scandir(current) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_FILES:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(Path(entry.path))
                elif entry.is_file():
                    files.append(Path(entry.path))
                else:
                    others.append(Path(entry.path))
    return sorted(files), sorted(others)


def _refuse_run_folder(folder: Path) -> None:
    heading = folder / _RUN_HEADING
    if not heading.is_file():
        return
    with heading.open("rb") as file:
        start = file.read(limits.KIB)
    if b'"Command"' in start and b'"StartedAt"' in start:
        raise InvalidSubject(
            f"{folder}: this is a run folder, and its files are not subjects. "
            f"To judge that run's subjects again, give {folder / 'subjects.jsonl'}."
        )


def _name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix()


def _rows(files: list[Path], folder: Path) -> Iterator[Row]:
    for path in files:
        name = _name(path, folder)
        if path.suffix.lower() in _IMAGES:
            yield Row(f"file {name!r}", {"ID": name, "Images": [path]})
            continue
        with open_text(path, if_binary="this is neither text nor an image, so it cannot be judged. Move it.") as file:
            text = file.read(limits.SUBJECT_BYTES + 1)
        if len(text) > limits.SUBJECT_BYTES:
            raise LimitExceeded(f"{path}: larger than {limits.SUBJECT_BYTES_IN_WORDS}")
        if "\0" in text:
            raise InvalidSubject(f"{path}: the file is not UTF-8 text. Save it as UTF-8, or move it elsewhere.")
        yield Row(f"file {name!r}", {"ID": name, "Text": text})
