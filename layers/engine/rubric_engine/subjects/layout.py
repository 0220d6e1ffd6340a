"""A subject as one text for a judge, and the words in which pages and sheets describe its documents to a person.

Each part, and each chat message in `Input` or `Reference`, follows a tag with the nonce, so none can forge another.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rubric_engine.subjects.parts import (
    LEFT_OUT_IN_WORDS,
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
from rubric_engine.subjects.reading.written import as_text
from rubric_engine.subjects.unread import Unread

_PLAIN_NAME = re.compile(r"[\w./-]+", re.ASCII)

# A new file has these before anyone writes in it: a default title, sheets' names and what its template holds.
_NO_CONTENT = {"properties", "sheet", "hidden sheet", "hidden rows and columns", "slide layout", "building blocks"}


def tag(nonce: str, kind: str, *words: object) -> str:
    """`words` may be a user's, such as a tool's name, so any that is not plain is quoted."""
    shown = [_quoted(str(word)) for word in words if word is not None]
    return f"<{' '.join([kind, *shown, nonce]).rstrip()}>"


def image_tag(nonce: str, position: int) -> str:
    """The image itself follows this in the message."""
    return tag(nonce, "image", position)


def transcript_lines(messages: Sequence[ChatMessage], nonce: str) -> Iterator[str]:
    for index, message in enumerate(messages):
        yield tag(nonce, "message", index, message.role, message.name)
        for position, part in enumerate(message.parts):
            if position or not isinstance(part, TextPart):
                yield part_tag(nonce, part)
            if not isinstance(part, ImagePart):
                yield from _paged_lines(part.text, pages_of(part), nonce)


def part_tag(nonce: str, part: Part) -> str:
    if isinstance(part, ImagePart):
        return image_tag(nonce, part.image)
    if isinstance(part, ToolCallPart):
        return tag(nonce, "tool_call", part.call, part.name)
    if isinstance(part, ToolResultPart):
        return tag(nonce, "tool_error" if part.is_error else "tool_result", part.call, part.name)
    return tag(nonce, {"Text": "content", "Reasoning": "reasoning", "OtherFields": "other_fields"}[part.type])


def deliverable_lines(files: Sequence[File], nonce: str) -> Iterator[str]:
    yield tag(nonce, "files", len(files))
    for file in files:
        yield file_tag(nonce, file)
        if file.image is not None:
            yield image_tag(nonce, file.image)
        if file.text is not None or file.pages:
            yield from _paged_lines(file.text or "", file.pages, nonce)


def _paged_lines(text: str, pages: Sequence[Page], nonce: str) -> Iterator[str]:
    if not pages:
        yield text
        return
    for page, stretch in stretches(text, pages, 0, len(text)):
        if page:
            yield page_tag(nonce, page)
        if stretch:
            yield stretch
        yield from (image_tag(nonce, image) for image in (page.images if page else ()))


def stretches(text: str, pages: Sequence[Page], start: int, end: int) -> Iterator[tuple[Page | None, str]]:
    """The text from `start` to `end`, cut where each page begins. None of it is lost, whatever `pages` say."""
    current, done = None, start
    for page in pages:
        if page.start > end or page.start == end < len(text):
            break
        if page.start > done or (current and current.start >= start):
            yield current, text[done : page.start].removesuffix("\n")
        current, done = page, max(done, page.start)
    yield current, text[done:end]


def page_tag(nonce: str, page: Page) -> str:
    return tag(nonce, "page" if page.number else "section", page.number, page.label)


def file_tag(nonce: str, file: File) -> str:
    if file.left_out:
        return tag(nonce, "file_not_shown", file.path, file.left_out)
    return tag(nonce, "binary_file", file.path, file.size, "bytes") if file.is_binary else tag(nonce, "file", file.path)


def unread_tag(nonce: str, unread: Unread) -> str:
    return tag(nonce, "could_not_be_read", unread.place, unread.reason)


def _quoted(word: str) -> str:
    if _PLAIN_NAME.fullmatch(word):
        return word
    escaped = json.dumps(word, ensure_ascii=False)
    return re.sub("[<>\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", escaped)


class EarlierMessage(NamedTuple):
    """`fields` is the JSON of all that it has beside its role and its text, such as its tool calls."""

    role: str | None
    text: str
    fields: str = ""


def earlier_messages(value: object) -> list[EarlierMessage]:
    """Empty unless the value is a list with a chat message in it."""
    if not isinstance(value, list) or not any(map(_is_a_message, value)):
        return []
    return [_read(each) if isinstance(each, dict) else EarlierMessage(None, as_text(each)) for each in value]


def _is_a_message(item: object) -> bool:
    return isinstance(item, dict) and {name.lower() for name in item} >= {"role", "content"}


def _read(message: dict[str, Any]) -> EarlierMessage:
    rest = dict(message)
    role, text = _take_text(rest, "role"), _take_text(rest, "content")
    return EarlierMessage(role, text or "", as_text(rest) if rest else "")


def _take_text(fields: dict[str, Any], wanted: str) -> str | None:
    name = next((name for name, value in fields.items() if name.lower() == wanted and isinstance(value, str)), None)
    return None if name is None else str(fields.pop(name))


def tagged_texts(messages: Sequence[EarlierMessage], nonce: str) -> Iterator[tuple[str, str]]:
    """Each text with the tag that goes before it."""
    for index, message in enumerate(messages):
        yield tag(nonce, "message", index, message.role), message.text
        if message.fields:
            yield tag(nonce, "fields"), message.fields


_NO_CONTENT |= {"settings", "words in number formats"}


def content_of(text: str, pages: Sequence[Page]) -> Iterator[str]:
    """Its stretches of text, and a word for each that has a picture. A text with no pages is all content."""
    for page, stretch in stretches(text, pages, 0, len(text)):
        if page is None or page.label not in _NO_CONTENT:
            yield "picture" if page and page.images else stretch


def why_not_shown(file: File) -> str | None:
    """Why a file is shown only by its name. None if it has a text or an image."""
    if file.left_out:
        return f"left out: {LEFT_OUT_IN_WORDS[file.left_out]}"
    if file.is_binary:
        return "unread" if file.is_unread else "only listed: has no words"
    return None


def page_noun(pages: Sequence[Page]) -> str:
    """What a document's numbers count. One with no numbers has sections."""
    first = next((page for page in pages if page.number), None)
    if first is None:
        return "section"
    return next((noun for noun in ("slide", "sheet") if (first.label or "").endswith(noun)), "page")


def page_heading(page: Page, noun: str) -> str:
    """Such as "Slide 2, speaker notes" or "Footnotes"."""
    words = [page.number and f"{noun} {page.number}", page.label != noun and page.label, page.is_scan and "scanned"]
    heading = ", ".join(each for each in words if isinstance(each, str))
    return heading[:1].upper() + heading[1:]
