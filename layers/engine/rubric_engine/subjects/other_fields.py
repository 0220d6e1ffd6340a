"""The fields of a message that no reader knew. The judge sees them, and they count against a subject but never for it.

They are kept as reasoning is: shown, but no part of what was said.
"""

from collections.abc import Sequence

from rubric_engine.subjects.parts import ChatMessage, Part, ReasoningPart, TextPart

_START = '{"other_fields": '


def other_fields_part(as_json: str) -> ReasoningPart:
    return ReasoningPart(type="Reasoning", text=f"{_START}{as_json}}}")


def is_other_fields(part: Part) -> bool:
    return isinstance(part, ReasoningPart) and part.text.startswith(_START)


def with_other_fields_as_text(messages: Sequence[ChatMessage]) -> list[ChatMessage] | None:
    """None if there are none. Each part keeps its position."""
    if not any(is_other_fields(part) for message in messages for part in message.parts):
        return None
    return [message.replace(parts=list(map(_as_text, message.parts))) for message in messages]


def _as_text(part: Part) -> Part:
    return TextPart(type="Text", text=part.text) if isinstance(part, ReasoningPart) and is_other_fields(part) else part
