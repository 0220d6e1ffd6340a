"""A subject as an agent sees it: named sections, the pieces that it has been shown, and their size in tokens."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rubric_engine import limits
from rubric_engine.subjects.layout import image_tag, page_tag, part_tag, stretches, tag, tagged_texts
from rubric_engine.subjects.passages import Passage, deliverable_passages, passage_tag, transcript_passages
from rubric_engine.subjects.subject import Subject

_RANGE = re.compile(r"([mf]\d+)\s*(?:-|\u2013|\.\.|to)\s*([mf]?\d+)")
_AN_IMAGE = re.compile(r"image[ _]?(\d+)")


@dataclass(frozen=True, eq=False)
class Section:
    """`labels` say what it is, such as a role or a path. A position in it counts through its passages in turn."""

    name: str
    labels: tuple[object, ...]
    passages: list[Passage]
    is_judged: bool = True

    @cached_property
    def length(self) -> int:
        return sum(len(passage.text) for passage in self.passages)

    def placed(self) -> Iterator[tuple[int, Passage]]:
        """Each passage with the position at which it starts."""
        start = 0
        for passage in self.passages:
            yield start, passage
            start += len(passage.text)


class Sections:
    """`context` is shown but not judged. Each earlier message and retrieved passage in it has a tag.

    The tags stay out of the texts, so that no search finds the nonce and no window cuts through it.
    """

    def __init__(self, subject: Subject, nonce: str) -> None:
        self.subject = subject
        self.nonce = nonce
        tagged = {
            name.lower(): [(tag, Passage(text)) for tag, text in tagged_texts(messages, nonce)]
            for name, messages in subject.earlier_messages.items()
        }
        tagged["context"] = [(passage_tag(nonce, each.context), each) for each in subject.context_passages]
        self._tags = {id(passage): tag for pairs in tagged.values() for tag, passage in pairs}
        whole = {name.lower(): [Passage(text)] for name, text in subject.context_fields.items()}
        divided = {name: [passage for _, passage in pairs] for name, pairs in tagged.items()}
        self.context = [Section(name, (), divided.get(name, passages), False) for name, passages in whole.items()]
        self.all = [*self.context, *_judged_sections(subject)]
        self._positions = {section.name: position for position, section in enumerate(self.all)}
        self._paths = {file.path: self._positions[f"f{index}"] for index, file in enumerate(subject.files or ())}

    def find(self, name: str) -> list[Section]:
        """One section by its name or path, or a range of them. Empty if there is none such."""
        plain = _AN_IMAGE.sub(r"i\1", name.strip().lower())
        position = self._positions.get(name, self._paths.get(name, self._positions.get(plain)))
        if position is not None:
            return [self.all[position]]
        ends = _RANGE.fullmatch(plain)
        if ends is None or ends[1] not in self._positions:
            return []
        kind = ends[1][0]
        last = self._positions.get(kind + ends[2].lstrip("mf"), len(self.all))
        return [section for section in self.all[self._positions[ends[1]] : last + 1] if section.name[0] == kind]

    def heading(self, section: Section, *more: object) -> str:
        return tag(self.nonce, "part", section.name, *section.labels, "length", section.length, *more)

    def passage_tag(self, passage: Passage) -> str | None:
        """An image is only named, because its own tag would have it sent."""
        if id(passage) in self._tags:
            return self._tags[id(passage)]
        if passage.image is not None:
            return tag(self.nonce, "has_image", f"i{passage.image}", *(("page", passage.page) if passage.page else ()))
        if passage.message is None or passage.part is None:
            return None
        part = (self.subject.messages or [])[passage.message].parts[passage.part]
        return None if passage.part == 0 and part.type == "Text" else part_tag(self.nonce, part)

    def text(self, passage: Passage, start: int, end: int) -> str:
        """A span of the passage. In a document, it has the tag of each page that it touches."""
        if not passage.pages:
            return passage.text[start:end]
        paged = stretches(passage.text, passage.pages, start, end)
        lines = (line for page, text in paged for line in (page_tag(self.nonce, page) if page else "", text))
        return "\n".join(filter(None, lines))

    def image_tag(self, position: int) -> str:
        return image_tag(self.nonce, position)


def _judged_sections(subject: Subject) -> Iterator[Section]:
    if subject.text or subject.is_plain:
        yield Section("text", (), [Passage(subject.text)])

    by_message = defaultdict(list)
    for passage in transcript_passages(subject.messages or ()):
        by_message[passage.message].append(passage)
    for index, message in enumerate(subject.messages or ()):
        yield Section(f"m{index}", (message.role, message.name), by_message[index])

    for index, file in enumerate(subject.files or ()):
        labels = (
            ("binary", file.size, "bytes") if file.is_binary else ("not_shown", file.left_out) if file.left_out else ()
        )
        yield Section(f"f{index}", (file.path, *labels), list(deliverable_passages([file])))

    on_pages = {each.image: each for each in reversed(subject.passages) if each.page} if subject.images else {}
    for position, image in enumerate(subject.images):
        passage = on_pages.get(position) or Passage("", image=position)
        yield Section(f"i{position}", ("image", "in", image.place), [passage], image.is_judged)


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


# A short word is one token. Digits, marks and runs of capitals, of which ids and base64 are made, each take more.
_PIECE = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[ \t]{2,4}|[^ ]")
BYTES_IN_A_TOKEN = 3
# Each job has its own nonce. If that changed what fits, a rerun would ask other questions and pay again.
_NONCE = re.compile(r" [0-9a-f]{12}(?=[> ])")


def most_tokens(text: str) -> int:
    """It errs high: for English, by about a third."""
    text = _NONCE.sub(" 000000000000", text)
    size = len(text.encode())
    beyond_ascii = size - len(text)
    return max(len(_PIECE.findall(text)) + beyond_ascii // 2, -(-size // BYTES_IN_A_TOKEN))
