"""OpenTelemetry's GenAI conventions: messages as JSON in an attribute, or with an event for each."""

import re
from functools import partial
from typing import Any

from rubric_engine.files.traces.conventions.content import Slot, SpanContent, as_list, spelled_blocks
from rubric_engine.files.traces.spans import Event
from rubric_engine.files.values import json_or_text
from rubric_engine.subjects.reading.accounting import Fields

_LISTS: tuple[tuple[Slot, str, str], ...] = (
    ("sent", "gen_ai.input.messages", "user"),
    ("sent", "gen_ai.prompt", "user"),
    ("received", "gen_ai.output.messages", "assistant"),
    ("received", "gen_ai.completion", "assistant"),
)
_MESSAGE_EVENT = re.compile(r"gen_ai\.(?:(system|developer|user|assistant|tool)\.message|choice)")
_MEANT_AS_MESSAGES = re.compile(r"""^\s*\[\s*(\{|]|$)|["']role\\?["']\s*:""")


def read_genai(fields: Fields, content: SpanContent) -> None:
    """Reads the `gen_ai.*` attributes of a span or of one of its events."""
    name = "gen_ai.system_instructions"
    given = fields.take(name)
    if isinstance(given, str) and given.lstrip().startswith("[{"):
        given = content.decoded("instructions", name, given)
    if given:
        content.offer("instructions", name, [{"role": "system", "content": given}])
    elif fields.take(f"{name}_ref"):
        content.unread.append((f"{name}_ref", "the system prompt is stored outside the trace"))

    for slot, name, role in _LISTS:
        given = fields.take(name)
        if given and isinstance(given, str):
            is_json = _MEANT_AS_MESSAGES.search(given)
            given = content.decoded(slot, name, given) if is_json else {"role": role, "content": given}
        content.offer(slot, name, [_with_content(json_or_text(each), role) for each in as_list(given)])

    content.offer_each("arguments", fields, "gen_ai.tool.call.arguments")
    content.offer_each("result", fields, "gen_ai.tool.call.result")
    name = "gen_ai.retrieval.documents"
    content.offer("passages", name, as_list(content.decoded("passages", name, fields.take(name))))


def _with_content(message: Any, role: str) -> Any:
    """With capture off, some instrumentations still list each message's role."""
    if not isinstance(message, dict) or "type" in message:
        return message
    return {"role": role, "content": None} | message if message.keys() & {"role", "parts", "content"} else message


def is_a_message(event: Event) -> bool:
    return _MESSAGE_EVENT.fullmatch(event.name) is not None


def read_message_events(events: list[Event], content: SpanContent) -> None:
    """Reads messages that are events, with the body in their attributes, as Strands writes it, or as JSON in one."""
    messages: dict[Slot, list[Any]] = {"sent": [], "received": []}
    for event in events:
        slot: Slot = "received" if event.name == "gen_ai.choice" else "sent"
        messages[slot].append(content.read(event.attributes, partial(_event, event.name, content)))
    for slot, listed in messages.items():
        content.offer(slot, "its events", listed)


def _event(name: str, content: SpanContent, fields: Fields) -> dict[str, Any]:
    role = "assistant" if name == "gen_ai.choice" else name.split(".")[1]
    given = fields.take("gen_ai.event.content")
    body = json_or_text(given)
    if isinstance(body, dict):
        return content.read(body, partial(_body, role, content))
    if isinstance(body, str) and body.lstrip().startswith("{"):
        content.unread.append((name, "its body is not valid JSON, so it may have been cut short"))
    return {"role": role, "content": given} if given else _body(role, content, fields)


def _body(role: str, content: SpanContent, fields: Fields) -> dict[str, Any]:
    inner = json_or_text(fields.peek("message"))
    if isinstance(inner, dict) and inner.keys() & {"role", "content", "tool_calls"}:
        fields.take("message")
        return content.read(inner, partial(_message, role))
    return _message(role, fields)


def _message(role: str, fields: Fields) -> dict[str, Any]:
    return {
        "role": fields.take("role") or role,
        "content": spelled_blocks(fields.take("message", "content")),
        "tool_calls": json_or_text(fields.take("tool_calls")),
        "tool_call_id": fields.take("tool_call_id", "id"),
    }
