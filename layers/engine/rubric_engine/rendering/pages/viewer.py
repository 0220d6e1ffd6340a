"""A subject as `viewer.js` takes it: typed parts in reading order, each a list of passages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rubric_engine.rendering.pages.abridging import MOST_CHARACTERS, ShownPassage, Span, abridged, size_of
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

ShownPart = dict[str, Any]

_LONGEST_NAME = 200
_NOTHING_SAID = TextPart(type="Text", text="")


def viewer_parts(subject: Subject, evidence: Iterable[Evidence] = (), room: int = MOST_CHARACTERS) -> list[ShownPart]:
    """Parts that are not `judged` were only shown to the judge as context. Images are named, for `write_images`.

    A subject of more than about `room` characters is abridged around the `evidence`, and such parts say so.
    """
    parts = list(_whole_parts(subject))
    if sum(size_of(part["passages"]) for part in parts) <= room:
        return parts
    kept = abridged([part["passages"] for part in parts], _cited(evidence, parts), room)
    return [
        part if passages == part["passages"] else part | {"passages": passages, "isAbridged": True}
        for part, passages in zip(parts, kept, strict=True)
    ]


def _cited(evidence: Iterable[Evidence], parts: Sequence[ShownPart]) -> dict[str, list[Span]]:
    holders = {held: each["id"] for part in parts for each in part["passages"] for held in each.get("holds", ())}
    spans: dict[str, list[Span]] = defaultdict(list)
    for each in evidence:
        cited = holders.get(_passage_id(each), _passage_id(each))
        spans[cited] += [] if each.start is None or each.end is None else [(each.start, each.end)]
    return spans


def _passage_id(evidence: Evidence) -> str:
    """`passageIdOf` in `viewer.js` gives the same."""
    if evidence.message is not None:
        return f"message {evidence.message}.{evidence.part or 0}"
    if evidence.file is not None:
        return f"file {evidence.file}"
    if evidence.context is not None:
        return f"context {evidence.context}"
    return "Text" if evidence.image is None else f"image {evidence.image}"


def _whole_parts(subject: Subject) -> Iterator[ShownPart]:
    unread = all_unread(subject)
    if unread:
        listed = [{"id": f"unread {at}", "name": each.place, "text": each.reason} for at, each in enumerate(unread)]
        yield _part("unread", "Unread", listed, judged=False)
    yield from _context(subject, "Input")
    if subject.text or not _has_more_to_judge(subject):
        yield _part("text", "Text", [{"id": "Text", "text": subject.text}])
    if subject.images:
        loose = [each.image for each in subject.passages if each.message is None and each.file is None]
        if images := [_loose_image(subject, position) for position in loose if position is not None]:
            yield _part("text", "Images", images)
    if subject.messages is not None:
        said = list(_transcript(subject, subject.messages))
        yield _part("messages", "Conversation", said) | {"count": len(subject.messages)}
    if subject.files is not None:
        unread_paths = {each.file for each in unread}
        files = [_file(subject, each, each.path in unread_paths) for each in subject.files]
        yield _part("files", "Files", files) | {"count": len(files)}
    if subject.context:
        retrieved = [
            {"id": f"context {each.context}", "caption": f"Passage {each.context}", "text": each.text}
            for each in subject.context_passages
        ]
        yield _part("text", "Context", retrieved, judged=False)
    yield from _context(subject, "Reference")
    yield from _context(subject, "Data")


def _has_more_to_judge(subject: Subject) -> bool:
    return subject.messages is not None or subject.files is not None or any(each.is_judged for each in subject.images)


def _part(kind: str, label: str, passages: list[ShownPassage], judged: bool = True) -> ShownPart:
    return {"kind": kind, "label": label, "judged": judged, "passages": passages}


def _context(subject: Subject, field: str) -> Iterator[ShownPart]:
    if field in subject.given_fields:
        images = [
            _loose_image(subject, position) for position, each in enumerate(subject.images) if each.place == field
        ]
        yield _part("text", field, [{"id": field, "text": subject.given_fields[field]}, *images], judged=False)


def _transcript(subject: Subject, messages: Sequence[ChatMessage]) -> Iterator[ShownPassage]:
    for index, message in enumerate(messages):
        shown = _message_parts(subject, index, message.parts or [_NOTHING_SAID])
        heading = {"message": index, "parts": len(shown), "role": _short(message.role)}
        if message.name:
            heading["speaker"] = _short(message.name)
        yield from (heading | {"index": at} | each for at, each in enumerate(shown))


def _message_parts(subject: Subject, index: int, parts: Sequence[Part]) -> list[ShownPassage]:
    """An attached document's pictures follow it as parts. They are moved to their pages, and it `holds` their ids."""
    shown: list[ShownPassage] = []
    for position, part in enumerate(parts):
        passage_id = f"message {index}.{position}"
        if isinstance(part, ImagePart) and shown and (page := _only_page(shown[-1], part.page)):
            page.setdefault("images", []).append(_image(subject, part.image))
            shown[-1].setdefault("holds", []).append(passage_id)
        else:
            shown.append({"id": passage_id, "part": position, "type": part.type} | _content(subject, part))
    return shown


def _only_page(document: ShownPassage, number: int | None) -> dict[str, Any] | None:
    """A tool's result may hold several documents, each with a page of this number."""
    sections = [each for each in document.get("pages", ()) if number and each["number"] == number]
    is_repeated = any(each["heading"] == sections[0]["heading"] for each in sections[1:])
    return sections[0] if sections and not is_repeated else None


def _content(subject: Subject, part: Part) -> ShownPassage:
    if isinstance(part, ImagePart):
        return _image(subject, part.image)
    content: ShownPassage = {"text": part.text} | _paged(subject, pages_of(part))
    if isinstance(part, ToolCallPart | ToolResultPart):
        content |= {"name": _short(part.name or ""), "call": part.call}
    if isinstance(part, ToolResultPart) and part.is_error:
        content["isError"] = True
    return content


def _file(subject: Subject, file: File, has_unread: bool) -> ShownPassage:
    """One that is `notShown` has neither `text` nor `image`."""
    heading: ShownPassage = {"id": f"file {file.path}", "name": file.path}
    if not file.left_out:
        heading["size"] = file.size
    if has_unread:
        heading["hasUnread"] = True
    if reason := why_not_shown(file):
        return heading | {"notShown": reason}
    if file.image is not None:
        return heading | _image(subject, file.image)
    return heading | {"text": file.text} | _paged(subject, file.pages)


def _paged(subject: Subject, pages: Sequence[Page]) -> ShownPassage:
    """The sections cover all of the text, in order, whatever `pages` say."""
    if not pages:
        return {}
    noun = page_noun(pages)
    sections: list[dict[str, Any]] = []
    start = 0
    for page in [Page(start=0), *pages] if pages[0].start else pages:
        start = max(start, page.start)
        sections.append({"start": start, "number": page.number, "heading": _short(page_heading(page, noun))})
        if page.images:
            sections[-1]["images"] = [_image(subject, each) for each in page.images]
    return {"pages": sections, "pageNoun": noun}


def _loose_image(subject: Subject, position: int) -> ShownPassage:
    return {"id": f"image {position}"} | _image(subject, position)


def _image(subject: Subject, position: int) -> ShownPassage:
    return {"image": position, "hash": subject.images[position].hash}


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…"
