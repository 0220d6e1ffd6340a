"""What the list says of a subject: what it holds, and enough of its words to tell it from the others."""

from collections.abc import Iterable, Sequence

from rubric_engine.subjects.parts import ChatMessage, TextPart, ToolCallPart
from rubric_engine.subjects.subject import Subject
from rubric_engine.texts import one_line, plural

_EXCERPT = 160
_FILES_NAMED = 12


def contents_of(subject: Subject) -> str | None:
    """Such as "12 messages, 3 tool calls". None for text."""
    if subject.messages is None and subject.files is None and not subject.images:
        return None
    messages = subject.messages or ()
    counts = {
        "message": len(messages),
        "tool call": sum(isinstance(part, ToolCallPart) for message in messages for part in message.parts),
        "file": len(subject.files or ()),
        "image": len(subject.images),
    }
    return ", ".join(plural(count, noun) for noun, count in counts.items() if count) or "No files"


def excerpt_of(subject: Subject) -> str:
    if subject.text or subject.is_plain:
        return _opening(subject.text)
    if subject.messages:
        return _gist(subject.messages)
    if subject.files:
        return _opening(", ".join(file.path for file in subject.files[:_FILES_NAMED]))
    return _opening(subject.given_fields.get("Input", ""))


def _gist(messages: Sequence[ChatMessage]) -> str:
    """What was first asked and last answered. The system message is most often the same in every row."""
    ends = [_first_said(messages, "user"), _first_said(reversed(messages), "assistant")]
    return " → ".join(_opening(text, _EXCERPT // 2) for text in ends if text) or _opening(_first_said(messages))


def _first_said(messages: Iterable[ChatMessage], role: str | None = None) -> str:
    parts = (part for message in messages if role in (None, message.role) for part in message.parts)
    return next((part.text for part in parts if isinstance(part, TextPart) and part.text.strip()), "")


def _opening(text: str, most: int = _EXCERPT) -> str:
    start = text[: 4 * most]
    line = one_line(start)
    is_whole = start == text and len(line) <= most
    return line if is_whole else f"{line[:most]}…"
