"""What an agent has been shown: for its coverage, and as the first place to look for its quotes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from rubric_engine import limits
from rubric_engine.evaluators.agent.sections import Section
from rubric_engine.subjects.passages import Passage
from rubric_engine.subjects.subject import Subject

_CHARACTERS_FOR_AN_IMAGE = 4 * limits.IMAGE_TOKENS
# So that the edge of what was shown is not taken for the edge of a word.
_MARGIN = 40


@dataclass(frozen=True)
class Shown:
    """A span of a passage, or with `is_viewed` the passage's image."""

    section: Section
    passage: Passage
    start: int = 0
    end: int = 0
    is_viewed: bool = False

    @property
    def is_quotable(self) -> bool:
        return self.section.is_judged or self.passage.context is not None


class Seen:
    def __init__(self, shown: Sequence[Shown]) -> None:
        self._spans = _spans(shown)
        self._viewed = {each.passage.image for each in shown if each.is_viewed}

    def covers(self, pieces: Iterable[Shown]) -> bool:
        """A passage with no text counts too: a call with no arguments still has its tool's name."""
        return all(map(self._covers, pieces))

    def _covers(self, piece: Shown) -> bool:
        if piece.is_viewed:
            return piece.passage.image in self._viewed
        spans = self._spans.get(id(piece.passage), ())
        return any(each.start <= piece.start and piece.end <= each.end for each in spans)


def coverage(subject: Subject, shown: Sequence[Shown]) -> float:
    """The share of the judged characters. An image counts as the text that would cost as much."""
    viewed = {each.passage.image for each in shown if each.is_viewed and each.section.is_judged}
    images = sum(image.is_judged for image in subject.images)
    seen = sum(each.end - each.start for each in _judged_spans(shown)) + len(viewed) * _CHARACTERS_FOR_AN_IMAGE
    whole = sum(len(passage.text) for passage in subject.passages) + images * _CHARACTERS_FOR_AN_IMAGE
    return seen / whole if whole else 1.0


def citable(subject: Subject, shown: Sequence[Shown]) -> list[Passage]:
    """What was shown comes first. An image that was never viewed is no evidence."""
    viewed = {each.passage.image for each in shown if each.is_viewed}
    return [*passages_shown(shown), *(each for each in subject.quotable if each.image is None or each.image in viewed)]


def passages_shown(shown: Sequence[Shown]) -> list[Passage]:
    """The judged text and images and the retrieved passages, in the order in which a quote is sought."""
    passages = [each.passage for each in shown if each.is_viewed and each.section.is_judged]
    for each in (span for spans in _spans(shown).values() for span in spans if span.is_quotable):
        offset = max(0, each.start - _MARGIN)
        passages.append(replace(each.passage, text=each.passage.text[offset : each.end + _MARGIN], offset=offset))
    return sorted(passages, key=lambda passage: passage.rank)


def joined(pieces: Iterable[Shown]) -> list[Shown]:
    """A piece that goes on from the one before it becomes one with it."""
    result: list[Shown] = []
    for piece in pieces:
        if result and result[-1].passage is piece.passage and result[-1].start <= piece.start <= result[-1].end:
            result[-1] = replace(result[-1], end=max(result[-1].end, piece.end))
        else:
            result.append(piece)
    return result


def _judged_spans(shown: Iterable[Shown]) -> Iterator[Shown]:
    return (span for spans in _spans(shown).values() for span in spans if span.section.is_judged)


def _spans(shown: Iterable[Shown]) -> dict[int, list[Shown]]:
    """The spans of text by passage, with none overlapping another."""
    by_passage: dict[int, list[Shown]] = defaultdict(list)
    for each in shown:
        if each.passage.image is None:
            by_passage[id(each.passage)].append(each)
    return {name: joined(sorted(spans, key=lambda each: each.start)) for name, spans in by_passage.items()}
