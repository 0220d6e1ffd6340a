"""The words of a PDF's page, each with its place.

A PDF keeps where each glyph stands and not the order of reading, so Arabic and Hebrew are put back in order.
"""

import ctypes
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import pypdfium2.raw as raw

SOFT_HYPHEN = "\u00ad"
# Distances are in units of the font's size.
SAME_LINE = 0.5
RAISED = 0.2
_SPACE = 0.17
_NARROWEST_LETTER = 0.2

_LINE = re.compile(r"[^\r\n]+")
_WORD = re.compile(r"[^ \t\u00ad]+\u00ad?|\u00ad")
_DIGIT = re.compile(r"[0-9]")
_DIGIT_OR_OTHERS = re.compile(r"[0-9+\u2212-]|[^0-9+\u2212-]+")
_NO_LETTER = re.compile("[\0\x02\x03\x93\x94\x96-\x98\ufffe]")
_CLOSED = str.maketrans("([{<", ")]}>")

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")

_LAM = "\u0644"
_ALEFS = "\u0622\u0623\u0625\u0627\u0671"
_KINDS = {"R": "R", "AL": "R", "L": "L", "EN": "9", "AN": "9", "CS": ",", "ES": ",", "ET": "%"}
_NUMBER = r"%*9+(?:,9+)*%*"
# These match the kinds of a line's glyphs.
_FROM_THE_LEFT = re.compile(rf"(?:{_NUMBER})?L(?:[^R]*L)?(?:[ ,]?{_NUMBER})?|{_NUMBER}")
_FROM_THE_RIGHT = re.compile(r"R(?:[^L]*R)?")


@dataclass(slots=True)
class Word:
    """A word or a piece of one. It is measured as if the page were turned by `angle`, so that it reads level.

    `joint` is what stands before it. `floor` is the foot of its digits, as some fonts draw a raised one on the line.
    """

    text: str
    joint: str
    left: float
    right: float
    base: float
    floor: float
    size: float
    angle: int
    is_typed_apart: bool = False

    def is_level_with(self, other: "Word") -> bool:
        return self.angle == other.angle and abs(self.base - other.base) < SAME_LINE * max(self.size, other.size)


class Words:
    """A page's words in the order in which it draws them, but within a line from left to right in any script."""

    def __init__(self, characters: Any) -> None:
        self.is_in_doubt = False
        """Whether the order of some letters cannot be told."""
        self._page = characters.raw
        self._text = _one_for_each(characters)
        self._x, self._y, self._other = ctypes.c_double(), ctypes.c_double(), ctypes.c_double()
        self._box, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()

    def __iter__(self) -> Iterator[Word]:
        for line in _LINE.finditer(self._text):
            words = [each for found in _WORD.finditer(self._text, *line.span()) for each in self._pieces(found)]
            if RIGHT_TO_LEFT.search(line[0]) or (words and _runs_backwards(words)):
                words = list(self._from_the_left(*line.span()))
            if words:
                words[0].joint = "\n"
            yield from words

    def _pieces(self, found: re.Match[str]) -> list[Word]:
        """A word is taken apart only if a digit in it is raised, since asking about every character is slow."""
        start, end = found.span()
        word = self._word(start, end, " " if start and self._text[start - 1] in " \t" else "")
        word.is_typed_apart = end - start == 1 and not raw.FPDFText_IsGenerated(self._page, start - 1)
        if word.angle or found[0].isalpha():
            return [word]
        floors = [word.base, *(self._floor(each.start()) for each in _DIGIT.finditer(self._text, start, end))]
        if max(floors) - min(floors) < RAISED * word.size:
            return [word]
        pieces: list[Word] = []
        for each in _DIGIT_OR_OTHERS.finditer(self._text, start, end):
            pieces.append(self._word(*each.span(), "" if pieces else word.joint))
            if _DIGIT.match(each[0]):
                pieces[-1].floor = self._floor(each.start())
        return pieces

    def _word(self, start: int, end: int, joint: str) -> Word:
        page, box, matrix = self._page, self._box, self._matrix
        raw.FPDFText_GetMatrix(page, start, matrix)
        raw.FPDFText_GetCharOrigin(page, start, self._x, self._y)
        raw.FPDFText_GetLooseCharBox(page, end - 1, box)
        points = raw.FPDFText_GetFontSize(page, start)
        size = abs(points) * math.hypot(matrix.c, matrix.d)
        left, base, right, angle = self._x.value, self._y.value, box.right, 0
        if matrix.b or matrix.a * points < 0:
            turn = math.atan2(matrix.b * points, matrix.a * points)
            cos, sin, angle = math.cos(turn), math.sin(turn), round(math.degrees(turn))
            left, base = left * cos + base * sin, base * cos - left * sin
            right = max(box.left * cos, box.right * cos) + max(box.bottom * sin, box.top * sin)
        # A font of bitmaps may have any unit, so that its size says nothing.
        if (width := (right - left) / (end - start)) > 2 * size:
            size = 2 * width
        return Word(self._text[start:end], joint, left, right, base, base, size, angle)

    def _floor(self, at: int) -> float:
        raw.FPDFText_GetCharBox(self._page, at, self._other, self._other, self._y, self._other)
        return self._y.value

    def _from_the_left(self, start: int, end: int) -> Iterator[Word]:
        """Glyph by glyph. PDFium guesses one direction for a whole document, and reverses the letters of a ligature."""
        drawn = (at for at in range(start, end) if raw.FPDFText_IsGenerated(self._page, at) != 1)
        letters = [self._word(at, at + 1, "") for at in drawn]
        glyphs = []
        for _, same in groupby(
            (each for each in letters if not is_mark(each.text)), lambda each: (each.left, each.right, each.base)
        ):
            glyph, *others = same
            text = glyph.text + "".join(each.text for each in others)
            self.is_in_doubt |= ligature(text) is None
            glyph.text = ligature(text) or text
            glyphs.append(glyph)
        for mark in (each for each in letters if glyphs and is_mark(each.text)):
            _under(mark, glyphs).text += mark.text

        rows: list[list[Word]] = []
        for glyph in sorted(glyphs, key=lambda each: -each.base):
            if not rows or not glyph.is_level_with(rows[-1][0]):
                rows.append([])
            rows[-1].append(glyph)
        for row in rows:
            yield from _spaced(sorted(row, key=lambda each: each.left))


def _one_for_each(characters: Any) -> str:
    """A text whose positions are those of PDFium's characters. A hyphen that ends a line is a soft one."""
    text, count = characters.get_text_range(errors="replace"), characters.count_chars()
    if len(text) != count:
        text = "".join(chr(min(raw.FPDFText_GetUnicode(characters, at), 0x10FFFF)) for at in range(count))
    return _NO_LETTER.sub(
        lambda found: SOFT_HYPHEN if raw.FPDFText_IsHyphen(characters, found.start()) == 1 else "\x02", text
    )


def _runs_backwards(words: list[Word]) -> bool:
    if len(words) == 1:
        [word] = words
        is_narrow = word.right - word.left < _NARROWEST_LETTER * word.size * len(word.text)
        return is_narrow and not word.text.isalpha()
    back = sum(after.left < before.left and after.is_level_with(before) for before, after in pairwise(words))
    return 2 * back >= len(words) - 1


def _under(mark: Word, glyphs: list[Word]) -> Word:
    middle = (mark.left + mark.right) / 2
    return min(glyphs, key=lambda each: (each.text.isspace(), max(each.left - middle, middle - each.right)))


def _spaced(row: list[Word]) -> Iterator[Word]:
    if not any(RIGHT_TO_LEFT.search(each.text) for each in row):
        # PDFium mirrors the brackets that end a line which it takes to run from the right.
        for glyph in reversed(row):
            if glyph.text.isalnum():
                break
            glyph.text = glyph.text.translate(_CLOSED)
    joint, edge = "\n", math.inf
    for glyph in row:
        if glyph.text.isspace():
            joint = joint or " "
            continue
        glyph.joint = joint or (" " if glyph.left - edge > _SPACE * glyph.size else "")
        glyph.is_typed_apart = True
        joint, edge = "", glyph.right
        yield glyph


def is_mark(text: str) -> bool:
    return unicodedata.category(text[0]) == "Mn"


def ligature(letters: str) -> str | None:
    """One glyph's letters in the order in which they are read, or None if they may have been reversed."""
    if not RIGHT_TO_LEFT.search(letters) or letters == letters[::-1]:
        return letters
    alef = letters.replace(_LAM, "", 1)
    return _LAM + alef if len(alef) == 1 and alef in _ALEFS else None


def reads_from_the_right(text: str) -> bool:
    if not RIGHT_TO_LEFT.search(text):
        return False
    kinds = _kinds(list(text))
    return kinds.count("R") >= kinds.count("L")


def in_reading_order(glyphs: list[str]) -> str:
    """Puts what was given from left to right into the order in which it is read."""
    if reads_from_the_right("".join(glyphs)):
        return "".join(_reversed(glyphs))
    ordered = list(glyphs)
    for run in _FROM_THE_RIGHT.finditer(_kinds(glyphs)):
        ordered[run.start() : run.end()] = _reversed(glyphs[run.start() : run.end()])
    return "".join(ordered)


def _reversed(glyphs: list[str]) -> list[str]:
    """Numbers and the words of other scripts keep their order."""
    ordered = list(glyphs)
    for run in _FROM_THE_LEFT.finditer(_kinds(glyphs)):
        ordered[run.start() : run.end()] = reversed(glyphs[run.start() : run.end()])
    return ordered[::-1]


def _kinds(glyphs: list[str]) -> str:
    return "".join(_KINDS.get(unicodedata.bidirectional(each[0]), " ") for each in glyphs)
