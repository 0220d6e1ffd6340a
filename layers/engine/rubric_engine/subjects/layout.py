"""A transcript, files and images as one text. Each part starts with a tag that carries the nonce, so none is forged."""

import json
import re
from collections.abc import Iterator, Sequence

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
from rubric_engine.subjects.unread import Unread

_PLAIN_NAME = re.compile(r"[\w./-]+", re.ASCII)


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
