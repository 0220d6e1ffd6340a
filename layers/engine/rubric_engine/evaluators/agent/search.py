"""Finds plain text in any letter case, in time and memory that follow the subject's size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

from rubric_engine.evaluators.agent.sections import Section
from rubric_engine.subjects.passages import Passage

LONGEST_SEARCH = 200
_PIECE = 100_000


@dataclass(frozen=True, slots=True)
class Hit:
    """`start` counts within the passage, which itself starts at `passage_start` in its section."""

    section: Section
    passage: Passage
    passage_start: int
    start: int


@dataclass(frozen=True, slots=True)
class _Piece:
    """A stretch of a passage, with enough of the next that no hit is cut. `origin` is a hit at its first character.

    It is held as UTF-8, which one emoji does not make four times as large. A hit starts within its `own_bytes`.
    """

    folded: bytes
    own_bytes: int
    origin: Hit
    is_a_name: bool = False

    @classmethod
    def of(cls, text: str, origin: Hit, is_a_name: bool = False) -> Self:
        folded = _folded(text)
        return cls(folded.encode(), len(folded[:_PIECE].encode()), origin, is_a_name)

    def count(self, wanted: str) -> int:
        encoded = wanted.encode()
        found = self.folded.count(encoded, 0, self.own_bytes + len(encoded) - 1)
        return min(found, 1) if self.is_a_name else found

    def hits(self, wanted: str) -> Iterator[Hit]:
        origin, folded = self.origin, self.folded.decode()
        start = -len(wanted)
        for _ in range(self.count(wanted)):
            start = folded.find(wanted, start + len(wanted))
            yield Hit(
                origin.section, origin.passage, origin.passage_start, 0 if self.is_a_name else origin.start + start
            )


class SearchIndex:
    """A tool's name and a file's path are searched too."""

    def __init__(self, sections: Sequence[Section]) -> None:
        self._pieces = [piece for section in sections for piece in _pieces_of(section)]

    def find(self, text: str, skip: int, most: int) -> tuple[list[Hit], int]:
        """Up to `most` hits after the first `skip`, and how many there are in all."""
        wanted = _folded(text)
        hits: list[Hit] = []
        total = 0
        for piece in self._pieces:
            count = piece.count(wanted)
            if count and total + count > skip and len(hits) < most:
                first = max(0, skip - total)
                hits += islice(piece.hits(wanted), first, first + most - len(hits))
            total += count
        return hits, total


def _pieces_of(section: Section) -> Iterator[_Piece]:
    for passage_start, passage in section.placed():
        if passage.name:
            yield _Piece.of(passage.name, Hit(section, passage, passage_start, 0), is_a_name=True)
        for start in range(0, len(passage.text), _PIECE):
            text = passage.text[start : start + _PIECE + LONGEST_SEARCH]
            yield _Piece.of(text, Hit(section, passage, passage_start, start))


def _folded(text: str) -> str:
    """Of the same length. A line's end is a space, and a typographic apostrophe a plain one."""
    if not text.isascii():
        text = text.replace("\u0130", "i").replace("\u2019", "'").replace("\u00a0", " ")
    return text.lower().replace("\u03c2", "\u03c3").replace("\n", " ")
