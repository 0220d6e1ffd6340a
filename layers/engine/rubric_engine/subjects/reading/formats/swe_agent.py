"""SWE-agent's history. An assistant's `action` is a command, which is a call of the tool that its first word names."""

from collections.abc import Mapping
from typing import Any

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format
from rubric_engine.subjects.reading.call_signs import json_or_none
from rubric_engine.subjects.reading.formats import openai_chat
from rubric_engine.subjects.reading.formats.common import add_result, speaker_of


def _claims(message: Mapping[str, Any]) -> bool:
    is_marked = isinstance(message.get("action"), str) or message.get("message_type") in ("action", "observation")
    return is_marked and message.get("role") is not None


def _read_message(message: Fields, out: Builder) -> None:
    if not message.has("action") and not message.has("tool_call_ids"):
        openai_chat.read_message(message, out)
        return
    openai_chat.start_message(message, speaker_of(message, "role"), out)
    ids, thought = message.peek("tool_call_ids"), message.take("thought")
    if out.role == "tool" and isinstance(ids, list) and ids:
        add_result(out, ids[0], None, message.take("content"))
    else:
        openai_chat.read_body(message, out)
    if not (isinstance(thought, str) and any(thought in text for text in out.texts())):
        out.reasoning(thought)
    if out.is_written and isinstance(message.peek("action"), str):
        _read_action(message.take("action").strip(), out)


def _read_action(action: str, out: Builder) -> None:
    """With function calling, it is the command that the message's call was turned into."""
    if not action:
        return
    name = action.split(maxsplit=1)[0]
    calls = out.calls_made()
    if any(json_or_none(call.text) == {"command": action} for call in calls):
        return
    if any(call.name == name for call in calls):
        out.aside({"action": action})
    else:
        out.call(name, {"command": action})


FORMAT = Format(
    "SWE-agent",
    claims=_claims,
    message=_read_message,
    reads_plain_messages=True,
    bookkeeping=("agent", "message_type", "tool_call_ids"),
)
