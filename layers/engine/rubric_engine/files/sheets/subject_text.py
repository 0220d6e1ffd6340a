"""A subject as plain text for a person. Its own lines are indented, so that none can pass for a heading."""

from collections.abc import Iterator, Sequence

from rubric_engine.subjects.layout import page_heading, page_noun, stretches, why_not_shown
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

_INDENT = "    "
_PART_HEADINGS = {"OtherFields": "Other fields"}


def fields_to_read(subject: Subject) -> dict[str, str]:
    """By field. `Text` holds all that is judged, and names each image by its number."""
    return subject.context_fields | {"Text": subject.text if subject.is_plain else "\n".join(_judged_lines(subject))}


def _judged_lines(subject: Subject) -> Iterator[str]:
    if unread := all_unread(subject):
        yield "Unread: this could not be read, so it is not shown here and no judge sees it"
        yield from (f"- {_name(each.place)} ({_name(each.reason)})" for each in unread)
    if subject.text:
        yield "Text"
        yield from _indented(subject.text)
    loose = (each.image for each in subject.passages if each.message is None and each.file is None)
    yield from (f"Image {position}" for position in loose if position is not None)
    yield from _transcript_lines(subject.messages or ())
    if subject.files == []:
        yield "There are no files."
    for file in subject.files or ():
        yield from _file_lines(file)


def _transcript_lines(messages: Sequence[ChatMessage]) -> Iterator[str]:
    for index, message in enumerate(messages):
        speaker = f" ({_name(message.name)})" if message.name else ""
        yield f"Message {index}, {_name(message.role)}{speaker}"
        for position, part in enumerate(message.parts):
            if position or not isinstance(part, TextPart):
                yield f"- {_heading(part)}"
            if not isinstance(part, ImagePart):
                yield from _paged_lines(part.text, pages_of(part))


def _heading(part: Part) -> str:
    if isinstance(part, ImagePart):
        return f"Image {part.image}, on page {part.page}" if part.page else f"Image {part.image}"
    if not isinstance(part, ToolCallPart | ToolResultPart):
        return _PART_HEADINGS.get(part.type, part.type)
    kind = "call" if isinstance(part, ToolCallPart) else "error" if part.is_error else "result"
    number = f" {part.call}" if part.call else ""
    return f"Tool {kind}{number}: {_name(part.name)}" if part.name else f"Tool {kind}{number}"


def _file_lines(file: File) -> Iterator[str]:
    yield f"File {_name(file.path)}"
    if file.image is not None:
        yield f"- Image {file.image}"
    elif reason := why_not_shown(file):
        yield f"- {reason.capitalize()}{'' if file.left_out else f', {file.size:,} bytes'}"
    else:
        yield from _paged_lines(file.text or "", file.pages)


def _paged_lines(text: str, pages: Sequence[Page]) -> Iterator[str]:
    noun = page_noun(pages)
    for page, stretch in stretches(text, pages, 0, len(text)):
        if page and (heading := page_heading(page, noun)):
            yield f"- {_name(heading)}"
        yield from _indented(stretch)
        yield from (f"- Image {position}" for position in (page.images if page else ()))


def _name(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _indented(text: str) -> Iterator[str]:
    return (_INDENT + line for line in text.splitlines())
