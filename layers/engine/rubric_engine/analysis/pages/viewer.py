"""A subject as `viewer.js` takes it: typed parts in reading order, each a list of passages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rubric_engine.analysis.pages.abridging import MOST_CHARACTERS, ShownPassage, Span, abridged, size_of
from rubric_engine.rubrics.results import Evidence
from rubric_engine.subjects.parts import (
    LEFT_OUT_IN_WORDS,
    ChatMessage,
    File,
    ImagePart,
    Part,
    TextPart,
    ToolCallPart,
    ToolResultPart,
)
from rubric_engine.subjects.subject import Subject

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
    kept = abridged([part["passages"] for part in parts], _cited(evidence), room)
    return [
        part if passages == part["passages"] else part | {"passages": passages, "isAbridged": True}
        for part, passages in zip(parts, kept, strict=True)
    ]


def _cited(evidence: Iterable[Evidence]) -> dict[str, list[Span]]:
    spans: dict[str, list[Span]] = defaultdict(list)
    for each in evidence:
        spans[_passage_id(each)] += [] if each.start is None or each.end is None else [(each.start, each.end)]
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
        files = [_file(subject, each) for each in subject.files]
        yield _part("files", "Files", files) | {"count": len(files)}
    if retrieved := [{"id": f"context {each.context}", "text": each.text} for each in subject.context_passages]:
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
        parts = message.parts or [_NOTHING_SAID]
        heading = {"message": index, "parts": len(parts), "role": _short(message.role)}
        if message.name:
            heading["speaker"] = _short(message.name)
        for position, part in enumerate(parts):
            place = {"id": f"message {index}.{position}", "part": position, "type": part.type}
            yield heading | place | _content(subject, part)


def _content(subject: Subject, part: Part) -> ShownPassage:
    if isinstance(part, ImagePart):
        return _image(subject, part.image)
    content: ShownPassage = {"text": part.text}
    if isinstance(part, ToolCallPart | ToolResultPart):
        content |= {"name": _short(part.name or ""), "call": part.call}
    if isinstance(part, ToolResultPart) and part.is_error:
        content["isError"] = True
    return content


def _file(subject: Subject, file: File) -> ShownPassage:
    """A binary file has neither `text` nor `image`."""
    heading = {"id": f"file {file.path}", "name": file.path, "size": file.size}
    if file.left_out:
        return heading | {"leftOut": LEFT_OUT_IN_WORDS[file.left_out]}
    if file.image is not None:
        return heading | _image(subject, file.image)
    return heading if file.text is None else heading | {"text": file.text}


def _loose_image(subject: Subject, position: int) -> ShownPassage:
    return {"id": f"image {position}"} | _image(subject, position)


def _image(subject: Subject, position: int) -> ShownPassage:
    return {"image": position, "hash": subject.images[position].hash}


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…"
