"""Folders and files, wherever they are kept."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

Steps = tuple[str, ...]
"""A whole path, with a name for each step."""


class Entry(NamedTuple):
    """A file or a folder. `target` is where it leads, which is `path` unless it is a link."""

    path: Steps
    target: Steps
    is_folder: bool = False
    size: int = 0


class Tree(ABC):
    @abstractmethod
    def entries(self, folder: Steps) -> Iterable[Entry]:
        """What stands directly in it."""

    @abstractmethod
    def start(self, file: Steps, most: int) -> bytes | None:
        """Its first `most` bytes, or None if there is no such file."""

    @abstractmethod
    def git_folders(self, folder: Steps) -> tuple[Steps, Steps] | None:
        """If it is the top of a repository: the folder that holds git's `index`, and the one that holds `info`."""

    def read_ahead(self, files: list[Steps]) -> None:  # noqa: B027 - only a slow tree has a use for it
        """The starts of these are about to be asked for."""


def is_within(path: Steps, folder: Steps) -> bool:
    return path[: len(folder)] == folder
