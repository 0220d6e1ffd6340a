"""Finds a judge's quotes in one text. What is kept is always the text's own span."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache

from rubric_engine.subjects.folding import Folded

Span = tuple[int, int]

_MOST_PLACES_TRIED = 200
_SOFT_HYPHEN = "\u00ad"
_TRIMMINGS = re.compile(r"""\A(?:["'\u2018\u201c\u2026]|\.\.\.){1,2}|(?:["'\u2019\u201d\u2026]|\.\.\.){1,2}\Z""")
# A quote of `\frac` or `\times` in JSON, with its backslash not doubled, arrives with a control character.
_AS_TYPED = str.maketrans({"\b": "\\b", "\f": "\\f", "\r": "\\r", "\t": "\\t"})
_WITHIN_A_NUMBER_OR_NEGATION = re.compile(
    r"""(?<=\d)[.,]?\d | (?<=\d[.,])\d
      | (?<=(?<![\w.])[-\u2212.])\d          # after a sign, or the point of .5
      | (?<=n)['\u2019]t\b | (?<=n['\u2019])t\b""",
    re.VERBOSE,
)


def exact_span(text: str, quote: str, whole_words: bool = True) -> Span | None:
    """With `whole_words`, "5 days" is not found in "15 days". A single letter is found anywhere."""
    cites_one_letter = len(quote) == 1 and quote.isalpha()
    return next(_places(text, quote.strip(), whole_words and not cites_one_letter), None)


def loose_span(text: str, quote: str, whole_words: bool = True) -> Span | None:
    """The quote may differ from the text in white space, typography and Markdown."""
    readings = dict.fromkeys([quote, quote.translate(_AS_TYPED), _TRIMMINGS.sub("", quote.strip())])
    for reading in readings:
        for without_markdown in (False, True):
            wanted = Folded(reading, without_markdown=without_markdown).text.strip()
            if span := _finder(text, without_markdown)(wanted, whole_words):
                return span
    return None


@lru_cache(maxsize=8)
def _finder(text: str, without_markdown: bool) -> Callable[[str, bool], Span | None]:
    """A reply is read more than once, and its quotes' readings often fold alike, so each search is remembered."""
    folded = Folded(text, without_markdown=without_markdown)

    @lru_cache(maxsize=4096)
    def find(wanted: str, whole_words: bool) -> Span | None:
        spans = (folded.original_span(*place) for place in _places(folded.text, wanted, whole_words))
        return next(filter(None, spans), None)

    return find


def _places(text: str, wanted: str, whole_words: bool) -> Iterator[Span]:
    start = -1
    for _ in range(_MOST_PLACES_TRIED if wanted else 0):
        start = text.find(wanted, start + 1)
        if start < 0:
            return
        end = start + len(wanted)
        if not (whole_words and (_cuts_a_word(text, start) or _cuts_a_word(text, end))):
            yield start, end


def _cuts_a_word(text: str, at: int) -> bool:
    if not 0 < at < len(text):
        return False
    before, after = text[at - 1], text[at]
    if before == " " or after == " ":
        return False
    if _is_in_a_spaced_word(before) and _is_in_a_spaced_word(after):
        return True
    return _WITHIN_A_NUMBER_OR_NEGATION.match(text, at) is not None


def _is_in_a_spaced_word(character: str) -> bool:
    """Scripts with letter case put spaces between words. In others, such as Chinese, a word may end anywhere."""
    is_an_accent = "\u0300" <= character <= "\u036f"
    return is_an_accent or character == _SOFT_HYPHEN or unicodedata.category(character) in {"Lu", "Ll", "Lt"}
