"""Arabic and Hebrew in a PDF, which keeps where each glyph stands and not the order in which they are read."""

import re
import unicodedata

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")

_LAM = "\u0644"
_ALEFS = "\u0622\u0623\u0625\u0627\u0671"
_KINDS = {"R": "R", "AL": "R", "L": "L", "EN": "9", "AN": "9", "CS": ",", "ES": ",", "ET": "%"}
_NUMBER = r"%*9+(?:,9+)*%*"
# These match the kinds of a line's glyphs.
_FROM_THE_LEFT = re.compile(rf"(?:{_NUMBER})?L(?:[^R]*L)?(?:[ ,]?{_NUMBER})?|{_NUMBER}")
_FROM_THE_RIGHT = re.compile(r"R(?:[^L]*R)?")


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
    """They are given from left to right."""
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
