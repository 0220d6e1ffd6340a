"""A subject as the viewer in `web/src/shared/viewer/` takes it: parts in reading order, each a list of passages.

Of a subject that is too large for a page, it keeps the start, the end, and what surrounds the evidence.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from pydantic import Field

from rubric_engine.records import Record, is_empty, is_none
from rubric_engine.rubrics.results import Evidence
from rubric_engine.subjects.layout import page_heading, page_noun, why_not_shown
from rubric_engine.subjects.parts import (
    ChatMessage,
    File,
    ImagePart,
    Page,
    Part,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    pages_of,
)
from rubric_engine.subjects.subject import Subject
from rubric_engine.subjects.unread import all_unread

MOST_CHARACTERS = 2_000_000

_LONGEST_NAME = 200
_AROUND_A_QUOTE = 1_000
_LEAST_OF_A_TEXT = 800
_SHARE_OF_THE_ENDING = 0.25
_NEIGHBOURS = 3
_CHARACTERS_OF_A_HEADING = 60
_NOTHING_SAID = TextPart(type="Text", text="")

Span = tuple[int, int]


class Stretch(Record):
    """What is kept of a text from `Start`, which counts code points."""

    start: int
    text: str
    left_out_after: int


class ShownImage(Record):
    number: int
    """As the judge saw it."""
    hash: str


class ShownSection(Record):
    """A document's text from `Start` to the next section. A page may have several."""

    start: int
    number: int | None
    heading: str
    images: list[ShownImage]


class ShownDocument(Record):
    page_noun: str
    sections: list[ShownSection]


class ShownPassage(Record):
    id: str
    name: str | None = Field(default=None, exclude_if=is_none)
    """Of a file, a tool, a passage of the context, or a place that is unread."""
    text: str | list[Stretch] | None = Field(default=None, exclude_if=is_none)
    image: ShownImage | None = Field(default=None, exclude_if=is_none)
    document: ShownDocument | None = Field(default=None, exclude_if=is_none)
    holds: tuple[str, ...] = Field(default=(), exclude_if=is_empty)
    """The IDs of the pictures that were moved into the document's pages."""


class MessagePassage(ShownPassage):
    message: int
    part: int
    index: int
    """Its place among the message's `Count` passages."""
    count: int
    role: str
    type: str
    speaker: str | None = Field(default=None, exclude_if=is_none)
    call: int | None = Field(default=None, exclude_if=is_none)
    is_error: bool = Field(default=False, exclude_if=is_empty)


class FilePassage(ShownPassage):
    name: str
    size: int | None
    has_unread: bool
    not_shown: str | None
    """Why it has neither text nor an image."""


class _ShownPart(Record):
    label: str
    is_judged: bool = True
    """If not, the judge saw it only as context."""
    is_abridged: bool = False


class ShownTexts(_ShownPart):
    kind: Literal["Texts", "Unread"] = "Texts"
    passages: list[ShownPassage]


class ShownConversation(_ShownPart):
    kind: Literal["Conversation"] = "Conversation"
    count: int
    passages: list[MessagePassage]


class ShownFiles(_ShownPart):
    kind: Literal["Files"] = "Files"
    count: int
    passages: list[FilePassage]


ShownPart = ShownTexts | ShownConversation | ShownFiles


class ShownSubject(Record):
    parts: list[ShownPart]

    @property
    def is_abridged(self) -> bool:
        return any(part.is_abridged for part in self.parts)


def shown_subject(subject: Subject, evidence: Iterable[Evidence] = (), room: int = MOST_CHARACTERS) -> ShownSubject:
    """Images are only named, so the page has to hold them too.

    A subject of more than about `room` characters is abridged around the `evidence`, and such parts say so.
    """
    parts = list(_whole_parts(subject))
    if sum(_heading_size(each) + _text_size(each) for part in parts for each in part.passages) > room:
        parts = _abridged(parts, _cited(evidence, parts), room)
    return ShownSubject(parts=parts)


def _whole_parts(subject: Subject) -> Iterator[ShownPart]:
    unread = all_unread(subject)
    if unread:
        places = [ShownPassage(id=f"unread {at}", name=each.place, text=each.reason) for at, each in enumerate(unread)]
        yield ShownTexts(kind="Unread", label="Unread", passages=places, is_judged=False)
    yield from _given_field(subject, "Input")
    if subject.text or not _has_more_to_judge(subject):
        yield ShownTexts(label="Text", passages=[ShownPassage(id="Text", text=subject.text)])
    if subject.images:
        loose = [each.image for each in subject.passages if each.message is None and each.file is None]
        if images := [_loose_image(subject, number) for number in loose if number is not None]:
            yield ShownTexts(label="Images", passages=images)
    if subject.messages is not None:
        said = [each for at, message in enumerate(subject.messages) for each in _message(subject, at, message)]
        yield ShownConversation(label="Conversation", passages=said, count=len(subject.messages))
    if subject.files is not None:
        unread_paths = {each.file for each in unread}
        files = [_file(subject, each, each.path in unread_paths) for each in subject.files]
        yield ShownFiles(label="Files", passages=files, count=len(files))
    if subject.context:
        retrieved = [
            ShownPassage(id=f"context {each.context}", name=f"Passage {each.context}", text=each.text)
            for each in subject.context_passages
        ]
        yield ShownTexts(label="Context", passages=retrieved, is_judged=False)
    yield from _given_field(subject, "Reference")
    yield from _given_field(subject, "Data")


def _has_more_to_judge(subject: Subject) -> bool:
    return subject.messages is not None or subject.files is not None or any(each.is_judged for each in subject.images)


def _given_field(subject: Subject, field: str) -> Iterator[ShownTexts]:
    if field in subject.given_fields:
        text = ShownPassage(id=field, text=subject.given_fields[field])
        images = [_loose_image(subject, number) for number, each in enumerate(subject.images) if each.place == field]
        yield ShownTexts(label=field, passages=[text, *images], is_judged=False)


def _message(subject: Subject, number: int, message: ChatMessage) -> list[MessagePassage]:
    """An attached document's pictures follow it as parts, and are moved to their pages."""
    contents: list[dict[str, Any]] = []
    for position, part in enumerate(message.parts or [_NOTHING_SAID]):
        passage_id = f"message {number}.{position}"
        document = contents[-1].get("document") if contents else None
        if isinstance(part, ImagePart) and document and (section := _only_page(document, part.page)):
            section.images.append(_image(subject, part.image))
            contents[-1].setdefault("holds", []).append(passage_id)
        else:
            contents.append({"id": passage_id, "part": position, "type": part.type} | _content(subject, part))
    role, speaker = _short(message.role), _short(message.name) if message.name else None
    return [
        MessagePassage(message=number, index=index, count=len(contents), role=role, speaker=speaker, **content)
        for index, content in enumerate(contents)
    ]


def _only_page(document: ShownDocument, number: int | None) -> ShownSection | None:
    """A tool's result may hold several documents, each with a page of this number."""
    sections = [each for each in document.sections if number and each.number == number]
    is_repeated = any(each.heading == sections[0].heading for each in sections[1:])
    return sections[0] if sections and not is_repeated else None


def _content(subject: Subject, part: Part) -> dict[str, Any]:
    if isinstance(part, ImagePart):
        return {"image": _image(subject, part.image)}
    content: dict[str, Any] = {"text": part.text, "document": _document(subject, pages_of(part))}
    if isinstance(part, ToolCallPart | ToolResultPart):
        content |= {"name": _short(part.name or ""), "call": part.call}
    if isinstance(part, ToolResultPart):
        content["is_error"] = part.is_error
    return content


def _file(subject: Subject, file: File, has_unread: bool) -> FilePassage:
    not_shown = why_not_shown(file) or None
    is_text = not not_shown and file.image is None
    return FilePassage(
        id=f"file {file.path}",
        name=file.path,
        size=None if file.left_out else file.size,
        has_unread=has_unread,
        not_shown=not_shown,
        image=None if not_shown or file.image is None else _image(subject, file.image),
        text=file.text if is_text else None,
        document=_document(subject, file.pages) if is_text else None,
    )


def _document(subject: Subject, pages: Sequence[Page]) -> ShownDocument | None:
    """The sections cover all of the text, in order, whatever `pages` say."""
    if not pages:
        return None
    noun = page_noun(pages)
    sections = []
    start = 0
    for page in [Page(start=0), *pages] if pages[0].start else pages:
        start = max(start, page.start)
        heading, images = _short(page_heading(page, noun)), [_image(subject, each) for each in page.images]
        sections.append(ShownSection(start=start, number=page.number, heading=heading, images=images))
    return ShownDocument(page_noun=noun, sections=sections)


def _loose_image(subject: Subject, number: int) -> ShownPassage:
    return ShownPassage(id=f"image {number}", image=_image(subject, number))


def _image(subject: Subject, number: int) -> ShownImage:
    return ShownImage(number=number, hash=subject.images[number].hash)


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…"


def _cited(evidence: Iterable[Evidence], parts: Sequence[ShownPart]) -> dict[str, list[Span]]:
    holders = {held: each.id for part in parts for each in part.passages for held in each.holds}
    spans: dict[str, list[Span]] = defaultdict(list)
    for each in evidence:
        cited = holders.get(_passage_id(each), _passage_id(each))
        spans[cited] += [] if each.start is None or each.end is None else [(each.start, each.end)]
    return spans


def _passage_id(evidence: Evidence) -> str:
    """`passageIdOf` in the viewer gives the same."""
    if evidence.message is not None:
        return f"message {evidence.message}.{evidence.part or 0}"
    if evidence.file is not None:
        return f"file {evidence.file}"
    if evidence.context is not None:
        return f"context {evidence.context}"
    return "Text" if evidence.image is None else f"image {evidence.image}"


def _abridged(parts: Sequence[ShownPart], cited: Mapping[str, list[Span]], room: int) -> list[ShownPart]:
    """`cited` is by passage ID, and what it names is kept whatever the room.

    Long texts are cut first. If that is not enough, the passages that lie farthest from any evidence or end go.
    """
    passages: list[ShownPassage] = [each for part in parts for each in part.passages]
    sizes = list(map(_text_size, passages))
    share = max(_LEAST_OF_A_TEXT, fair_share(sizes, room - sum(map(_heading_size, passages))))
    distances = [distance for part in parts for distance in _distances(part.passages, cited)]
    kept = {}
    for position in sorted(range(len(passages)), key=distances.__getitem__):
        passage = passages[position]
        room -= _heading_size(passage) + min(sizes[position], share)
        if room < 0 and distances[position] > _NEIGHBOURS:
            break
        if isinstance(passage.text, str) and sizes[position] > share:
            passage = passage.replace(text=cut(passage.text, share, cited.get(passage.id, ())))
        kept[passage.id] = passage
    of_parts = [[kept[each.id] for each in part.passages if each.id in kept] for part in parts]
    return [
        part.replace(passages=shown, is_abridged=shown != part.passages)
        for part, shown in zip(parts, of_parts, strict=True)
    ]


def fair_share(sizes: Collection[int], room: int) -> int:
    """The most that each may take, if the small ones are whole and the large ones share what they leave."""
    for position, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - position)
        if size > share:
            return share
        room -= size
    return max(sizes, default=0)


def cut(text: str, most: int, quoted: Collection[Span] = ()) -> str | list[Stretch]:
    """The text, or about `most` characters from its two ends, and the quotes with their surroundings."""
    if len(text) <= most:
        return text
    ending = int(most * _SHARE_OF_THE_ENDING)
    surroundings = [(max(0, start - _AROUND_A_QUOTE), min(len(text), end + _AROUND_A_QUOTE)) for start, end in quoted]
    spans = _merged([(0, most - ending), *surroundings, (len(text) - ending, len(text))])
    if len(spans) == 1:
        return text
    next_starts = [*(start for start, _ in spans[1:]), len(text)]
    return [
        Stretch(start=start, text=text[start:end], left_out_after=following - end)
        for (start, end), following in zip(spans, next_starts, strict=True)
    ]


def _text_size(passage: ShownPassage) -> int:
    return len(passage.text or "")


def _heading_size(passage: ShownPassage) -> int:
    return _CHARACTERS_OF_A_HEADING + len(passage.name or "")


def _distances(passages: Sequence[ShownPassage], cited: Collection[str]) -> list[int]:
    """How many passages lie between each and the nearest that is cited, first or last."""
    anchors = [0, *(position for position, each in enumerate(passages) if each.id in cited), len(passages) - 1]

    def distance(position: int) -> int:
        after = bisect_left(anchors, position)
        return min(anchors[after] - position, position - anchors[max(0, after - 1)])

    return [distance(position) for position in range(len(passages))]


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
