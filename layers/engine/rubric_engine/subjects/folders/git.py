"""What git ignores and what it tracks, read from its files. Running git could run what a repository's config names."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Self

from rubric_engine import limits
from rubric_engine.subjects.folders.tree import Steps, Tree

if TYPE_CHECKING:
    from pathspec import RegexPattern

_LARGEST_INDEX = 256 * limits.MIB
_SHA256 = re.compile(rb"objectformat\s*=\s*sha256", re.IGNORECASE)
_STAT_BYTES = 40
_HAS_MORE_FLAGS = 0x40
# Git knows these within brackets, and pathspec does not.
_CLASSES = {
    "digit": "0-9",
    "alpha": "a-zA-Z",
    "alnum": "a-zA-Z0-9",
    "lower": "a-z",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


@dataclass(frozen=True)
class IgnoreLine:
    """A line of an ignore file that applies from `folder` down."""

    folder: Steps
    pattern: "RegexPattern"
    is_for_folders: bool

    def names(self, path: Steps, is_folder: bool) -> bool:
        """Whether it matches the path itself. The pattern's one group is set when it matches a folder above."""
        found = self.pattern.match_file(_relative(path, self.folder))
        return found is not None and not found.match.lastgroup and (is_folder or not self.is_for_folders)

    def covers(self, folder: Steps) -> bool:
        """Whether it ignores whatever the folder holds."""
        return bool(self.pattern.include and self.pattern.match_file(_relative((*folder, "\0"), self.folder)))


def ignore_lines(tree: Tree, file: Steps, folder: Steps) -> Iterator[IgnoreLine]:
    """Like git, this passes over a line that is no pattern."""
    text = (tree.start(file, limits.MIB) or b"").decode("utf-8-sig", errors="surrogateescape")
    text = re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], found[0]), text)
    for line in unicodedata.normalize("NFC", text).splitlines():
        from pathspec import GitIgnoreSpec  # Few subjects need it, and a function's cold start is billed.

        is_for_folders = line.rstrip().endswith("/")
        with suppress(ValueError, re.error):
            patterns = GitIgnoreSpec.from_lines([line.rstrip()[:-1] if is_for_folders else line]).patterns
            yield from (IgnoreLine(folder, each, is_for_folders) for each in patterns if each.include is not None)


def is_ignored(lines: tuple[IgnoreLine, ...], path: Steps, is_folder: bool) -> bool:
    return next((bool(line.pattern.include) for line in reversed(lines) if line.names(path, is_folder)), False)


@dataclass(frozen=True)
class Index:
    """The paths that the repository at `folder` tracks, in order. None if its index is damaged."""

    folder: Steps
    paths: list[str] | None

    @classmethod
    def read(cls, tree: Tree, folder: Steps, git: Steps, common: Steps) -> Self:
        data = tree.start((*git, "index"), _LARGEST_INDEX)
        if data is None:
            return cls(folder, [])
        hash_bytes = 32 if _SHA256.search(tree.start((*common, "config"), limits.MIB) or b"") else 20
        try:
            paths, shared = _parsed(data, hash_bytes)
            if shared:
                rest = tree.start((*git, f"sharedindex.{shared}"), _LARGEST_INDEX) or b""
                paths = sorted(paths + _parsed(rest, hash_bytes)[0])
        except (ValueError, IndexError):
            return cls(folder, None)
        return cls(folder, paths)

    def tracks(self, path: Steps) -> bool:
        """The path itself, or anything within it."""
        paths, name = self.paths or [], _relative(path, self.folder)
        if not name:
            return bool(paths)
        same, within = bisect_left(paths, name), bisect_left(paths, f"{name}/")
        return paths[same : same + 1] == [name] or (within < len(paths) and paths[within].startswith(f"{name}/"))


@lru_cache(maxsize=2)
def _parsed(data: bytes, hash_bytes: int) -> tuple[list[str], str | None]:
    """The paths in an index of version 2 to 4, and the hash of the file that holds the rest if it is split."""
    version, count = int.from_bytes(data[4:8]), int.from_bytes(data[8:12])
    if not data.startswith(b"DIRC") or version not in (2, 3, 4):
        raise ValueError("not an index")
    paths, name, at = [], b"", 12
    for _ in range(count):
        flags = at + _STAT_BYTES + hash_bytes
        start = flags + (4 if data[flags] & _HAS_MORE_FLAGS else 2)
        kept = b""
        if version == 4:
            dropped, start = _number_at(data, start)
            kept = name[: len(name) - dropped]
        end = data.index(0, start)
        name = kept + data[start:end]
        at = end + 1 if version == 4 else end + 8 - (end - at) % 8
        paths.append(unicodedata.normalize("NFC", name.decode(errors="surrogateescape")))
    while at + hash_bytes < len(data) and data[at : at + 4] != b"link":
        at += 8 + int.from_bytes(data[at + 4 : at + 8])
    shared = data[at + 8 : at + 8 + hash_bytes] if at + hash_bytes < len(data) else b""
    return sorted(paths), shared.hex() if any(shared) else None


def _number_at(data: bytes, at: int) -> tuple[int, int]:
    """Git's number of variable length, and where it ends."""
    number = -1
    for end, byte in enumerate(data[at : at + 4], at + 1):
        number = (number + 1) << 7 | byte & 0x7F
        if byte < 0x80:
            return number, end
    raise ValueError("not a number")


def _relative(path: Steps, folder: Steps) -> str:
    return unicodedata.normalize("NFC", "/".join(path[len(folder) :]))
