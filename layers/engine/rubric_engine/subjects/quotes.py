"""Finds a judge's quotes in one text. What is kept is always the text's own span."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice

from rubric_engine.subjects.folding import JSON_SPACING, MARKDOWN, Folded
from rubric_engine.subjects.passages import Passage
from rubric_engine.subjects.word_edges import cuts_a_word
from rubric_engine.subjects.wrapping import spans_of

Span = tuple[int, int]

_MOST_PLACES_TRIED = 200
_LONGEST_WRAPPED = 2_000
_TRIMMINGS = re.compile(r"""\A(?:["'\u2018\u201c\u2026]|\.\.\.){1,2}|(?:["'\u2019\u201d\u2026]|\.\.\.){1,2}\Z""")
# A quote of `\frac` or `\times` in JSON, with its backslash not doubled, arrives with a control character.
_AS_TYPED = str.maketrans({"\b": "\\b", "\f": "\\f", "\r": "\\r", "\t": "\\t"})
# Models also escape quotation marks twice, or as a shell would.
_NEEDLESS_ESCAPE = re.compile(r"""'\\(?=')|\\(?=['"])""")
# A copy of `caf\u00e9` from a call's arguments arrives decoded.
_ESCAPED_IN_JSON = re.compile(r"[^ -~]+")
_A_MARK_OF_JSON = re.compile(r'["{\[]')


def exact_span(text: str, quote: str, whole_words: bool = True) -> Span | None:
    """With `whole_words`, "5 days" is not found in "15 days" or in "3-5 days"."""
    return _first(text, _places(text, quote.strip()), whole_words)


def loose_span(text: str, quote: str, whole_words: bool = True) -> Span | None:
    """The quote may differ from the text in white space, typography, Markdown and the way that JSON is written."""
    unescaped = _NEEDLESS_ESCAPE.sub("", quote)
    trimmed = _TRIMMINGS.sub("", unescaped.strip())
    readings = [quote, quote.translate(_AS_TYPED), unescaped, trimmed]
    readings += [each.removesuffix(".") for each in (unescaped.strip(), trimmed) if each.rstrip(". ").split()[1:]]
    if "\\" in text:
        readings.append(_ESCAPED_IN_JSON.sub(lambda found: json.dumps(found[0])[1:-1], quote))
    ignored = (None, MARKDOWN, JSON_SPACING) if _A_MARK_OF_JSON.search(quote) else (None, MARKDOWN)
    for reading in dict.fromkeys(readings):
        for without in ignored:
            if span := _finder(text, without)(Folded(reading, without).text.strip(), whole_words):
                return span
    return None


def wrapped_span(document: Passage, quote: str) -> Span | None:
    """The quote may run over a broken word, or over the end of a page and what its margins hold."""
    if not document.pages or len(quote) > _LONGEST_WRAPPED:
        return None
    readings = dict.fromkeys([quote.strip(), _TRIMMINGS.sub("", quote.strip()).strip()])
    spans = (span for each in readings for span in islice(spans_of(each, document, wide=True), _MOST_PLACES_TRIED))
    return _first(document.text, spans, whole_words=True)


@lru_cache(maxsize=12)
def _finder(text: str, without: re.Pattern[str] | None) -> Callable[[str, bool], Span | None]:
    """A reply is read more than once, and its quotes' readings often fold alike, so each search is remembered."""
    folded = Folded(text, without)

    @lru_cache(maxsize=4096)
    def find(wanted: str, whole_words: bool) -> Span | None:
        return _first(text, (folded.original_span(*place) for place in _places(folded.text, wanted)), whole_words)

    return find


def is_whole(text: str, span: Span) -> bool:
    """Whether it neither starts nor ends within a word or a number."""
    return not any(cuts_a_word(text, edge) for edge in span)


def _first(text: str, spans: Iterable[Span | None], whole_words: bool) -> Span | None:
    return next((span for span in spans if span and (not whole_words or is_whole(text, span))), None)


def _places(text: str, wanted: str) -> Iterator[Span]:
    start = -1
    for _ in range(_MOST_PLACES_TRIED if wanted else 0):
        start = text.find(wanted, start + 1)
        if start < 0:
            return
        yield start, start + len(wanted)
