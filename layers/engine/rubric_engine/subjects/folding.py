"""A text without the differences that a faithful quote may have from it, and the way back to its own offsets."""

import re
import unicodedata
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

_PIECE = 256
_GONE = "\u200b"
INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f\ufeff"
LOOKALIKES = {
    "'": "\u2018\u2019\u201a\u201b\u2032\u02bc\u2039\u203a",
    '"': "\u201c\u201d\u201e\u201f\u2033\u00ab\u00bb",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2212",
    "": INVISIBLE,
}
_PLAIN = {each: plain for plain, characters in LOOKALIKES.items() for each in characters}
_ELLIPSIS_AND_LIGATURES = "\u2026\ufb00\ufb01\ufb02\ufb03\ufb04"

_SPARE_SPACE = re.compile(rf"(?<=\s)[\s{INVISIBLE}]+")
_ADDRESS = r"\((?:https?:|mailto:|[/#])[^\s()\[]{0,2000}+\)"
MARKDOWN = re.compile(
    rf"""
    (?=[-+*_`\[\]>\#\u2022\ \t])
    (?: ^[\ \t]*+(?:(?:\#{{1,6}}|[-+*>\u2022])[\ \t]++(?!\d))++    # a heading, a list item or a block quote
      | (?<![A-Za-z0-9*])\*++(?=\S) | (?<=[^\s*])\*++(?![A-Za-z0-9(]|[-.]\d)    # emphasis, but not 2*3 or 2 * 3
      | (?<!\w)_++(?=\S) | (?<=[^\s_])_++(?!\w)                      # emphasis, but not snake_case
      | (?<![\d`])`++ | (?<!`)`++(?!\d)
      | \[(?=[^\[\]\n]{{1,500}}+\]{_ADDRESS}) | \]{_ADDRESS}
    )""",
    re.MULTILINE | re.VERBOSE,
)
JSON_SPACING = re.compile(
    r"""
    (?=\s)
    (?: (?<=[{\[])\s++ | (?<=":)\s++ | (?<="\s:)\s++ | (?<=["}\]],)\s++
      | (?<!\s)\s++(?=[}\]]) | (?<=")\s++(?=:) | (?<=,)\s++(?=["{\[])
      | (?<=\d,)\s++(?=[-\d.,\s]{1,200}+\])    # a list of numbers, but not 1, 500 in prose
    )""",
    re.VERBOSE,
)


class Folded:
    """`text` has single spaces, plain quotes and hyphens, decomposed accents and no invisible characters.

    Superscripts, fractions, letter case and struck-out words carry meaning, so they stay.
    """

    def __init__(self, original: str, without: re.Pattern[str] | None) -> None:
        # What goes is first masked in place, so that each character then folds on its own.
        masked = without.sub(_mask, original) if without else original
        self._masked = _SPARE_SPACE.sub(_mask, masked)
        table = {ord(character): _fold(character) for character in set(self._masked)}
        pieces = [self._masked[at : at + _PIECE].translate(table) for at in range(0, len(original), _PIECE)]
        self._piece_starts = [0, *accumulate(map(len, pieces))]
        self.text = "".join(pieces)

    def original_span(self, start: int, end: int) -> tuple[int, int] | None:
        """None if the span starts or ends within one of the original's characters."""
        first, first_starts, _ = self._source_of(start)
        last, _, last_ends = self._source_of(end - 1)
        return (first, last + 1) if (first_starts, last_ends) == (start, end) else None

    def _source_of(self, offset: int) -> tuple[int, int, int]:
        """The index of the character that gave this offset of `text`, and the span that it gave."""
        piece = bisect_right(self._piece_starts, offset) - 1
        index = piece * _PIECE
        start = self._piece_starts[piece]
        while (end := start + len(_fold(self._masked[index]))) <= offset:
            index += 1
            start = end
        return index, start, end


def _mask(found: re.Match[str]) -> str:
    return _GONE * len(found[0])


@lru_cache(maxsize=8192)
def _fold(character: str) -> str:
    if character.isspace():
        return " "
    if character in _PLAIN:
        return _PLAIN[character]
    is_a_width = unicodedata.decomposition(character).startswith(("<wide>", "<narrow>"))
    return unicodedata.normalize("NFKD" if is_a_width or character in _ELLIPSIS_AND_LIGATURES else "NFD", character)
