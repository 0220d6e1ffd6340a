"""A folder of files as a table of subjects."""

import os
from collections.abc import Iterator
from pathlib import Path

from rubric_engine import limits
from rubric_engine.errors import InvalidSubject, LimitExceeded
from rubric_engine.files.opening import open_text
from rubric_engine.files.subjects.left_out import names_with_reasons
from rubric_engine.files.subjects.paths import DiskTree, entry_of
from rubric_engine.files.tables.rows import Row, Table
from rubric_engine.subjects.credentials import keys_in_the_environment
from rubric_engine.subjects.folders.own_output import is_run_folder
from rubric_engine.subjects.folders.secrets import holds_a_whole_key
from rubric_engine.subjects.folders.selection import Selection
from rubric_engine.subjects.folders.tree import Entry, Steps
from rubric_engine.subjects.parts import LeftOut

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}
_TABLES = {".jsonl", ".ndjson", ".csv", ".tsv"}
_IMAGES = {".png", ".jpg", ".jpeg", ".gif", ".webp"}


class _Listing:
    """The visible entries, by their paths within the folder."""

    def __init__(self, folder: Path, takes_ignored: bool) -> None:
        self.files: dict[str, Path] = {}
        self.left_out: dict[str, LeftOut] = {}
        self.others: list[str] = []
        self._folder = folder
        self._tree = DiskTree()
        self._own_keys = keys_in_the_environment()
        self._top = top = folder.resolve().parts
        self._entries: dict[str, Entry] = {}
        self.selection = Selection(self._tree, top, top, takes_ignored)
        self._waiting = [("", top)]
        while self._waiting:
            self._list(*self._waiting.pop())
        for name, entry in self._entries.items():
            if self.selection.is_linked_secret(entry):
                self.left_out[name] = "Secret"
            else:
                self.files[name] = folder / name

    def _list(self, prefix: str, current: Steps) -> None:
        if is_run_folder(self._tree, current):
            run = self._folder / prefix
            raise InvalidSubject(
                f"{run}: this is a run folder, and its files are not subjects. "
                f"To judge that run's subjects again, give {run / 'subjects.jsonl'}."
            )
        with os.scandir(Path(*current)) as entries:
            for found in entries:
                if found.is_symlink() and (link := entry_of(found, current)):
                    self.selection.note_link(link)
                if not found.name.startswith(".") and found.name.lower() not in _SYSTEM_FILES:
                    self._add(f"{prefix}{found.name}", entry_of(found, current))

    def _add(self, name: str, entry: Entry | None) -> None:
        if entry is None or (entry.is_folder and entry.target != entry.path):
            self.others.append(name)
        elif self.selection.is_own_output(name, entry):
            return
        elif reason := self._reason(name, entry):
            self.left_out[f"{name}/" if entry.is_folder else name] = reason
        elif entry.is_folder:
            self._waiting.append((f"{name}/", entry.path))
        else:
            self._entries[name] = entry

    def _reason(self, name: str, entry: Entry) -> LeftOut | None:
        try:
            reason = self.selection.left_out(entry)
        except ValueError as outside:
            raise InvalidSubject(f"{self._folder}: has a link, {name!r}, that {outside}") from None
        if reason or entry.is_folder:
            return reason
        if any(step.startswith(".") for step in entry.target[len(self._top) :]):
            return "Secret"
        content = self._tree.start(entry.target, limits.SUBJECT_BYTES) or b""
        return "Secret" if holds_a_whole_key(content, self._own_keys) else None


def folder_table(folder: Path) -> Table:
    listing = _Listing(folder, takes_ignored=False)
    if not listing.files and "Ignored" in listing.left_out.values():
        # Outputs are often kept out of git. Whoever names such a folder wants them judged.
        listing = _Listing(folder, takes_ignored=True)
    names = sorted(listing.files, key=lambda name: name.split("/"))
    return Table(str(folder), None, _rows(names, folder), notes=[f"{folder}: {note}" for note in _notes(listing)])


def _notes(listing: _Listing) -> Iterator[str]:
    if listing.left_out:
        yield f"left out {names_with_reasons(listing.left_out)}."
    if own := listing.selection.own_output:
        yield f"left out this program's own caches and reports ({len(own):,}, first {min(own)!r})."
    if listing.others:
        yield (
            "left out links to folders, broken links and whatever else is no file "
            f"({len(listing.others):,}, first {min(listing.others)!r})."
        )
    if tables := [name for name, path in listing.files.items() if path.suffix.lower() in _TABLES]:
        yield (
            f"each file is one subject, even a table such as {min(tables)!r}. "
            "To judge a table's rows, name that file in place of the folder."
        )


def _rows(names: list[str], folder: Path) -> Iterator[Row]:
    for name in names:
        path = folder / name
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
