"""A subject as an agent finds its way in it: named sections, each a message, a file, an image or a field."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rubric_engine.subjects.layout import image_tag, page_tag, part_tag, stretches, tag
from rubric_engine.subjects.passages import Passage, deliverable_passages, transcript_passages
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
    def __init__(self, subject: Subject, nonce: str) -> None:
        self.subject = subject
        self.nonce = nonce
        self.context = [
            Section(name.lower(), (), [Passage(text)], False) for name, text in subject.context_fields.items()
        ]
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
