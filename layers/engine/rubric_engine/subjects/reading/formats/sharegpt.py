"""ShareGPT's turns. Calls are turns of their own, or stand in the text between Hermes' tags."""

from collections.abc import Mapping
from typing import Any

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format
from rubric_engine.subjects.reading.call_signs import json_or_none, written_calls
from rubric_engine.subjects.reading.formats import openai_chat
from rubric_engine.subjects.reading.formats.common import add_result, read_calls, read_result, speaker_of
from rubric_engine.subjects.roles import normal_role

_OPENING, _CLOSING = "<tool_response>", "</tool_response>"


def _claims(message: Mapping[str, Any]) -> bool:
    role = message.get("role")
    return _is_a_call(role) if isinstance(role, str) else message.get("from") is not None


def _is_a_call(speaker: str) -> bool:
    return "call" in speaker.lower() and normal_role(speaker) == "assistant"


def _read_turn(turn: Fields, out: Builder) -> None:
    speaker, value = speaker_of(turn, "role", "from"), turn.peek("value", "content")
    if not turn.names_any(openai_chat.CONTENT_FIELDS):
        raise ValueError("it has neither content nor tool_calls")
    openai_chat.start_message(turn, speaker, out)
    if _is_a_call(speaker):
        read_calls(json_or_none(turn.take("value", "content")) or value, out)
    elif out.is_written and isinstance(value, str) and "<tool_call>" in value:
        _read_words_and_calls(turn.take("value", "content"), out)
    elif out.role == "tool" and isinstance(value, str) and value.lstrip().startswith(_OPENING):
        _read_responses(turn.take("value", "content"), out)
    else:
        openai_chat.read_body(turn, out)
        return
    openai_chat.read_call_fields(turn, out)


def _read_words_and_calls(text: str, out: Builder) -> None:
    kept = 0
    for start, end, given in written_calls(text):
        if start < end:
            out.text(text[kept:start].strip())
            read_calls(given, out, may_repeat=False)
            kept = end
    out.text(text[kept:].strip())


def _read_responses(text: str, out: Builder) -> None:
    out.gathering.count_parts(text.count(_OPENING))
    for piece in text.split(_OPENING)[1:]:
        inner, _, after = piece.partition(_CLOSING)
        given = json_or_none(inner)
        if isinstance(given, dict) and "content" in given and given.keys() <= {"name", "content", "tool_call_id"}:
            out.read(given | {"tool_call_id": None}, read_result)
        else:
            add_result(out, None, None, inner.strip())
        out.text(after.strip())


FORMAT = Format("ShareGPT", claims=_claims, message=_read_turn, bookkeeping=("weight", "loss"))
