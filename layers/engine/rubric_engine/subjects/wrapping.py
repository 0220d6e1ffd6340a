"""A text's words apart from their layout: where lines and pages end, and which space, quote mark or hyphen is set.

A search that is `wide` also runs over the end of a paragraph, and past a footnote's number. That suits a phrase that
is forbidden. One that earns credit has to stand in one paragraph.
"""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from rubric_engine.subjects.passages import Passage

_CHUNK = 256
_GONE = "\u200b"
INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f\ufeff"
LOOKALIKES = {
    "'": "\u2018\u2019\u201a\u201b\u2032\u02bc\u2039\u203a",
    '"': "\u201c\u201d\u201e\u201f\u2033\u00ab\u00bb",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2212",
    "": INVISIBLE,
}
_FOLDED = {each: plain for plain, characters in LOOKALIKES.items() for each in characters}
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

SOFT_HYPHEN = "\u00ad"
PARAGRAPH_END = "\u2029"
_UNSEEN = INVISIBLE.replace(SOFT_HYPHEN, "")
_KINDS = {each: plain + others for plain, others in LOOKALIKES.items() if plain for each in plain + others}
_PLAIN = str.maketrans({each: kind[0] for each, kind in _KINDS.items()})
_HYPHENS = re.escape(_KINDS["-"])
# Thai, Lao, Burmese, Khmer, Chinese and Japanese, whose lines may end anywhere.
_SPACELESS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_IS_SPACELESS = re.compile(f"[{_SPACELESS}]")
_RAISED = "\u2070\u00b9\u00b2\u00b3\u2074-\u2079\u207b"
_PIECE = re.compile(rf"\s+|(?P<raised>[{_RAISED}]+)|.", re.DOTALL)

_PDF_PAGES = (None, "embedded file")
_LINE = re.compile(r"[^\n]+")
_PAGE_NUMBER = re.compile(r"\W*(?:(?:page|p\.) ?)?(?:\d{1,4}|[ivx]{1,6})(?: ?(?:/|of) ?\d{1,4})?\W*", re.IGNORECASE)
_MOST_MARGIN_LINES = 3
_STRUCK = re.compile(r"~~[^~\n]++~~")
_END_IN_OFFICE = re.compile(r"\n(?<! \n)")
# A blank line, or a table's row, whose cells are parted by tabs.
_END_IN_A_PDF = re.compile(r"\n(?:(?=\n)|(?<=\n\n))|(?:\A|\n)[^\t\n]*+\t[^\n]*+(?:\n[^\t\n]*+\t[^\n]*+)*+\n?")
_ENDS = str.maketrans("\t\n", PARAGRAPH_END * 2)

_WRAP = rf" ?\n[\s{_GONE}]*+"
_BROKEN_WORD = re.compile(rf"{SOFT_HYPHEN}(?:{_WRAP})?|[-\u2010](?<=[^\W\d].){_WRAP}(?=[^\W\d])")
_NO_SPACE = re.compile(
    rf"[{_UNSEEN}]++|~~(?:(?<!\d~~)|(?!\d))|\^(?<=[^\W\d]\^)(?=[^\W\d])"
    rf"|(?<=\w[{_HYPHENS}/]){_WRAP}|(?<=[{_SPACELESS}])(?:{_WRAP}| )(?=[{_SPACELESS}])"
)
_SENTENCE_END = re.compile(r"\n(?<=[.!?|\u3002]\n)")
_SPACES = re.compile(rf"[^\S{PARAGRAPH_END}]{{2,}}|[^\S {PARAGRAPH_END}]")


class Folded:
    """`text` has single spaces, plain quotes and hyphens, decomposed accents and no invisible characters.

    Superscripts, fractions, letter case and struck-out words carry meaning, so they stay.
    """

    def __init__(self, original: str, without: re.Pattern[str] | None) -> None:
        # What goes is first masked in place, so that each character then folds on its own.
        masked = without.sub(_mask, original) if without else original
        self._masked = _SPARE_SPACE.sub(_mask, masked)
        table = {ord(character): _fold(character) for character in set(self._masked)}
        pieces = [self._masked[at : at + _CHUNK].translate(table) for at in range(0, len(original), _CHUNK)]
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
        index = piece * _CHUNK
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
    if character in _FOLDED:
        return _FOLDED[character]
    is_a_width = unicodedata.decomposition(character).startswith(("<wide>", "<narrow>"))
    return unicodedata.normalize("NFKD" if is_a_width or character in _ELLIPSIS_AND_LIGATURES else "NFD", character)


class _Stretch(NamedTuple):
    start: int
    is_a_pdfs_page: bool
    number: int | None


def spans_of(phrase: str, passage: Passage, wide: bool) -> Iterator[tuple[int, int]]:
    """Where a document has the phrase, however it is laid out."""
    if passage.pages and phrase.strip(INVISIBLE).strip():
        pattern = _pattern(phrase, wide)
        for reading in readings(passage):
            yield from (found.span() for found in pattern.finditer(reading))


def readings(passage: Passage) -> tuple[str, ...]:
    """A passage's text, and that without margins and struck words. Offsets are kept, and `\\n` may be a mere wrap."""
    stretches = (
        _Stretch(max(0, page.start - passage.offset), page.label in _PDF_PAGES, page.number) for page in passage.pages
    )
    return _readings(passage.text, tuple(sorted(stretches, key=lambda each: each.start)))


def unwrapped(reading: str, keeps_typography: bool) -> Iterator[str]:
    """The text with a paragraph to a line. A hyphen at a line's end may be the word's or not, so both are given."""
    for joined in dict.fromkeys(_BROKEN_WORD.sub(hyphen, reading) for hyphen in ("", "-")):
        text = _SENTENCE_END.sub(PARAGRAPH_END, _NO_SPACE.sub("", joined))
        text = _SPACES.sub(" ", text).replace(PARAGRAPH_END, "\n")
        yield from dict.fromkeys([text.translate(_PLAIN), *[text] * keeps_typography])


@lru_cache(maxsize=4)
def _readings(text: str, stretches: tuple[_Stretch, ...]) -> tuple[str, ...]:
    edges = [_Stretch(0, False, None), *stretches, _Stretch(len(text), False, None)]
    pieces = [(each, text[each.start : following.start]) for each, following in pairwise(edges)]
    pages = [piece for each, piece in pieces if each.is_a_pdfs_page]
    in_margins = Counter(line for page in pages for line in _outer_lines(page))
    repeated = {line for line, count in in_margins.items() if count > 1}
    numbers = {each.number for each in stretches if each.is_a_pdfs_page}

    whole, body = [], []
    for each, piece in pieces:
        whole.append((_END_IN_A_PDF if each.is_a_pdfs_page else _END_IN_OFFICE).sub(_as_ends, piece))
        if each.is_a_pdfs_page:
            body.append(_without_margins(whole[-1], piece, repeated))
        else:
            is_between_pages = each.number is not None and each.number in numbers
            body.append(_GONE * len(piece) if is_between_pages else _STRUCK.sub(_masked, whole[-1]))
    return tuple(dict.fromkeys(map("".join, (whole, body))))


def _outer_lines(page: str) -> set[str]:
    lines = _LINE.findall(page)
    return set(map(_without_numbers, lines[:_MOST_MARGIN_LINES] + lines[-_MOST_MARGIN_LINES:]))


def _without_numbers(line: str) -> str:
    return re.sub(r"\d+", "0", line.strip())


def _without_margins(reading: str, page: str, repeated: set[str]) -> str:
    """A margin holds the page's number, and lines that other pages have there too."""
    lines = list(_LINE.finditer(page))
    lines = lines[_margin(lines, repeated) :]
    lines = lines[: len(lines) - _margin(lines[::-1], repeated)]
    start, end = (lines[0].start(), lines[-1].end()) if lines else (0, 0)
    return f"{_GONE * start}{reading[start:end]}" + "\n".ljust(len(page) - end, _GONE)[: len(page) - end]


def _margin(lines: list[re.Match[str]], repeated: set[str]) -> int:
    has_number = False
    for count, line in enumerate(lines):
        is_number = _PAGE_NUMBER.fullmatch(line[0]) is not None
        if count == _MOST_MARGIN_LINES or (has_number if is_number else _without_numbers(line[0]) not in repeated):
            return count
        has_number |= is_number
    return len(lines)


def _as_ends(found: re.Match[str]) -> str:
    return found[0].translate(_ENDS)


def _masked(found: re.Match[str]) -> str:
    return _GONE * len(found[0])


@lru_cache(maxsize=256)
def _pattern(phrase: str, wide: bool) -> re.Pattern[str]:
    phrase = unicodedata.normalize("NFC", re.sub(f"[{INVISIBLE}]", "", phrase))
    space = r"\s" if wide else rf"[^\S{PARAGRAPH_END}]"
    parts = []
    for found in _PIECE.finditer(phrase):
        piece, before, after = found[0], phrase[: found.start()][-2:], phrase[found.end() :][:1]
        if piece.isspace():
            parts.append(_gap(r"\s" if "\n" in piece else space, before, after, wide))
            continue
        if before and not before[-1].isspace():
            parts.append(_joint(before, piece[0], space, wide))
        if piece in _KINDS:
            could_be_soft = _KINDS[piece][0] == "-" and before[-1:].isalnum() and after.isalnum()
            parts.append(f"[{re.escape(_KINDS[piece])}{SOFT_HYPHEN * could_be_soft}]")
        else:
            marked = "^" + unicodedata.normalize("NFKC", piece).translate(_PLAIN) if found["raised"] else piece
            forms = dict.fromkeys([piece, unicodedata.normalize("NFD", piece), marked])
            parts.append(f"(?:{'|'.join(map(re.escape, forms))})")
    return re.compile("".join(parts))


def _gap(space: str, before: str, after: str, wide: bool) -> str:
    """What may stand for a space of the phrase."""
    if not before or not after:
        return space
    footnote = r"(?:\^\d{1,3})?" if wide and len(before) > 1 and not re.search(r"[\d\s]", before) else ""
    return rf"(?:[{_UNSEEN}]|~~)*+{footnote}{space}(?:{space}|[{_UNSEEN}]|~~)*+"


def _joint(before: str, after: str, space: str, wide: bool) -> str:
    """What may stand between two of its characters. Nothing joins two numbers into one."""
    last = before[-1]
    if last.isdecimal() and after.isdecimal():
        return f"[{_UNSEEN}]*+"
    passed_over = [f"[{_UNSEEN}]", "~~"]
    if last.isalpha() and not re.match(f"[{_RAISED}]", after):
        passed_over.append(r"\^")
    is_after_a_hyphen = last in f"{_KINDS['-']}/" and before[0].isalnum()
    if is_after_a_hyphen or _IS_SPACELESS.search(last + after):
        passed_over.append(space)
    elif wide and not (last + after).isalnum():
        passed_over.append(r" ?\n")
    if after.isalnum():
        passed_over.append(f"{SOFT_HYPHEN}(?:{_WRAP})?")
    if (last + after).isalpha():
        passed_over.append(rf"[-\u2010]{_WRAP}")
    return f"(?:{'|'.join(passed_over)})*{'?' if after in '^~' else '+'}"
