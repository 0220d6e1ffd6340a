"""Finds a judge's quotes among a subject's passages, and says which message, file, image or passage each is from."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from operator import itemgetter

from rubric_engine import limits
from rubric_engine.rubrics.results import Evidence
from rubric_engine.subjects.passages import Passage
from rubric_engine.subjects.quotes import exact_span, is_whole, loose_span, wrapped_span

_AN_IMAGE = re.compile(r"\W{0,3}image[ _#]{0,2}(\d{1,3})\b", re.IGNORECASE)
_A_PLAIN_WORD = re.compile(r'(?<![^\s*_`"])[A-Za-z0-9]{3,}(?![^\s*_`".,:;!?])')
_A_CALLS_HEADING = re.compile(r"\A\W{0,3}tool_(call|result|error)( \d+)? ")
_AROUND_ARGUMENTS = " :()\n"
_AROUND_A_LETTER = " \t\r\n.,:;!?*_`\"'\u2018\u2019\u201c\u201d\u2026\u200b"
_MOST_PASSAGES_FOLDED = 50
_LONGEST_FOLDED = 4 * limits.MIB


def cite(passages: Sequence[Passage], quotes: Iterable[object]) -> tuple[list[Evidence], int]:
    """The evidence, and how many quotes were dropped. Of passages with the same words, the first is cited.

    A quote is a text, or `Evidence` that claims a place. What the assistant was instructed to do does not show what it
    did, so quotes of the system's and the developer's messages are kept only beside another. Words are cited in a
    retrieved passage only if they stand nowhere else.
    """
    quotes = list(quotes)
    judged = [each for each in passages if not each.is_an_instruction and each.context is None]
    found = [_located(judged, quote) for quote in quotes]
    if len(judged) < len(passages):
        instructions = [each for each in passages if each.is_an_instruction] if any(found) else []
        retrieved = [each for each in passages if each.context is not None]
        for others in filter(None, (instructions, retrieved)):
            found = [each or _located(others, quote) for each, quote in zip(found, quotes, strict=True)]
    return list(dict.fromkeys(each for each in found if each)), found.count(None)


def _located(passages: Sequence[Passage], quote: object) -> Evidence | None:
    words = quote.quote if isinstance(quote, Evidence) else quote
    if not isinstance(words, str) or not words.strip():
        return None
    if _is_slight(words):
        passages = [each for each in passages if _bare(words) in (each.name, _bare(each.text))]
    if isinstance(quote, Evidence) and (span := next(filter(None, (_span_in(each, quote) for each in passages)), None)):
        return span
    return _evidence(passages, words)


def _is_slight(quote: str) -> bool:
    """Punctuation or a letter of a word is in nearly any text, so it is evidence only if it is all that was said.

    A capital may be an option that was chosen, and a wide character is a word or an emoji.
    """
    core = quote.strip(_AROUND_A_LETTER)
    if len(core) == 1 and core.isalpha():
        return not core.isupper() and unicodedata.east_asian_width(core) != "W"
    return not any(each.isalnum() or unicodedata.category(each) == "So" for each in core)


def _bare(text: str) -> str:
    return text.strip(_AROUND_A_LETTER) or text.strip()


def _span_in(passage: Passage, claimed: Evidence) -> Evidence | None:
    """The page follows from the place, so a claim need not give it."""
    start, end = claimed.start, claimed.end
    if start is None or end is None or not 0 <= start < end <= len(passage.text):
        return None
    found = passage.cited(start, end)
    return found if found == claimed.replace(page=found.page) and is_whole(passage.text, (start, end)) else None


def _evidence(passages: Sequence[Passage], quote: str) -> Evidence | None:
    if named := _AN_IMAGE.match(quote):
        image = next((each for each in passages if each.image == int(named[1])), None)
        if image:
            return image.cited_by_name()
    for passage in passages:
        if quote == passage.name:
            return passage.cited_by_name()
        if span := exact_span(passage.text, quote):
            return passage.cited(*span)
    for passage in _likely(passages, quote):
        if span := loose_span(passage.text, quote):
            return passage.cited(*span)
    for passage in passages:
        if span := wrapped_span(passage, quote):
            return passage.cited(*span)
    return _named_with_its_words(passages, _A_CALLS_HEADING.sub("", quote))


def _likely(passages: Sequence[Passage], quote: str) -> Sequence[Passage]:
    """Folding a text is slow, so among many only those with most of the quote's plain words are tried."""
    if len(passages) == 1 and len(passages[0].text) <= _LONGEST_FOLDED:
        return passages
    words = sorted(set(_A_PLAIN_WORD.findall(quote)), key=lambda word: (-len(word), word))[:3]
    foldable = (each for each in passages if 0 < len(each.text) <= _LONGEST_FOLDED)
    lacking = [(sum(word not in each.text for word in words), each) for each in foldable]
    likely = sorted((pair for pair in lacking if 2 * pair[0] <= len(words)), key=itemgetter(0))
    return [passage for _, passage in likely[:_MOST_PASSAGES_FOLDED]]


def _named_with_its_words(passages: Sequence[Passage], quote: str) -> Evidence | None:
    """Judges quote a call as `cancel_order({"id": 7})`. Both the name and the words have to be that passage's."""
    for passage in passages:
        if not passage.name or not quote.startswith(passage.name):
            continue
        rest = quote.removeprefix(passage.name)
        words = rest.strip(_AROUND_ARGUMENTS)
        if not words:
            return passage.cited_by_name()
        if rest[0] in _AROUND_ARGUMENTS and (
            span := exact_span(passage.text, words) or loose_span(passage.text, words)
        ):
            return passage.cited(*span)
    return None
