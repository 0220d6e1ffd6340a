"""The messages that a span holds, under each convention, as chat messages that the subjects' reader knows."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from rubric_engine.files.traces.bodies import messages_received
from rubric_engine.files.traces.outcomes import LENGTH_CURE
from rubric_engine.files.traces.spans import Attributes, Event, Span
from rubric_engine.files.traces.values import first_of, json_or_text
from rubric_engine.subjects.reading.transcript import is_transcript

_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|developer|user|assistant|tool)\.message")
_NUMBERED_CALL = re.compile(r"tool_calls\.(\d{1,9})\.(?:tool_call\.)?(?:function\.)?(id|name|arguments)")
_NUMBERED_CONTENT = re.compile(r"contents\.(\d{1,9})\.message_content\.(.+)")
_MEANT_AS_MESSAGES = re.compile(r"""^\s*\[\s*(\{|]|$)|["']role\\?["']\s*:""")
_TEXT_FIELDS = {"type", "text", "cache_control", "citations", "annotations"}
_BLOCK_TYPES = ("tool_use", "tool_result", "image", "image_url", "thinking")
_BLOCK_NAMES = {"toolUse", "toolResult", "reasoningContent", "cachePoint"}


class Found(NamedTuple):
    """`place` is the attribute or the events that held the messages. `has_holes` says that some were dropped."""

    place: str
    messages: list[Any]
    has_holes: bool = False


class Side(NamedTuple):
    """Where the conventions keep what a model was sent, or what it gave."""

    role: str
    genai: str
    older_genai: str
    openinference: str
    value: str


SENT = Side("user", "gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "input.value")
RECEIVED = Side("assistant", "gen_ai.output.messages", "gen_ai.completion", "llm.output_messages", "output.value")


def instructions_in(span: Span) -> Found:
    name = "gen_ai.system_instructions"
    given = all_attributes(span).get(name)
    content = _whole_json(given, name) if isinstance(given, str) and given.lstrip().startswith("[{") else given
    return Found(name, [{"role": "system", "content": content}] if content else [])


def messages_in(span: Span, side: Side) -> Found:
    """From the first convention that has any, since a span may hold the same messages under several."""
    attributes = all_attributes(span)
    for name in (side.genai, side.older_genai):
        if messages := _listed(attributes.get(name), name, side.role):
            return Found(name, messages)
    for name in (side.openinference, side.older_genai):
        found = _numbered(attributes, name, side.role)
        if found.messages:
            return found
    events = [event for event in span.events if _side_of(event) is side]
    return Found("its events", [_event_message(event) for event in events])


def value_in(span: Span, side: Side, even_as_json: bool) -> Found:
    """OpenInference's input or output of any span: text, messages, or some data of the application's."""
    given = span.attributes.get(side.value)
    value = json_or_text(given)
    if side is RECEIVED and isinstance(value, dict):
        with suppress(ValueError):
            if is_transcript(reply := messages_received(value)):
                return Found(side.value, reply)
    listed = value.get("messages") if isinstance(value, dict) else value
    messages = [_langchain_message(each) for each in listed] if isinstance(listed, list) else []
    if is_transcript(messages):
        return Found(side.value, messages)
    is_text = isinstance(value, str) and not value.lstrip().startswith(("{", "[{"))
    is_wanted = given and (is_text or even_as_json)
    return Found(side.value, [{"role": side.role, "content": str(given)}] if is_wanted else [])


def all_attributes(span: Span) -> Attributes:
    """Its own, and those that the conventions allow on an event in their place."""
    on_events = {
        name: value for event in span.events for name, value in event.attributes.items() if name.startswith("gen_ai.")
    }
    return on_events | span.attributes if on_events else span.attributes


def _listed(given: Any, name: str, role: str) -> list[Any]:
    if not given:
        return []
    if isinstance(given, str):
        is_plain_text = not _MEANT_AS_MESSAGES.search(given)
        given = {"role": role, "content": given} if is_plain_text else _whole_json(given, name)
    listed = given if isinstance(given, list) else [given]
    return [_with_content(json_or_text(each), role) for each in listed]


def _with_content(message: Any, role: str) -> Any:
    """With capture off, some instrumentations still list each message's role."""
    if not isinstance(message, dict) or "type" in message:
        return message
    return {"role": role, "content": None} | message if message.keys() & {"role", "parts", "content"} else message


def _whole_json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as broken:
        cause = f"{name} is not valid JSON at character {broken.pos:,} of {len(text):,}"
        raise ValueError(f"{cause}. The exporter may have cut it short. {LENGTH_CURE}") from None


def _numbered(attributes: Attributes, prefix: str, role: str) -> Found:
    """Attributes such as `PREFIX.0.role`. A message whose role the exporter dropped is passed over."""
    messages: dict[int, Attributes] = {}
    for name, value in attributes.items():
        if name.startswith(prefix):
            number, _, field = name[len(prefix) + 1 :].partition(".")
            if number.isdecimal():
                messages.setdefault(int(number), {})[field.removeprefix("message.")] = value
    with_roles = {number: fields for number, fields in messages.items() if fields.get("role")}
    kept = with_roles or messages
    read = [_numbered_message(fields, fields.get("role") or role) for _, fields in sorted(kept.items())]
    return Found(prefix, read, has_holes=len(kept) <= max(messages, default=-1))


def _numbered_message(fields: Attributes, role: str) -> dict[str, Any]:
    calls = _grouped(fields, _NUMBERED_CALL)
    older_call = first_of(fields, "function_call_name", "function_call.name")
    if older_call:
        arguments = first_of(fields, "function_call_arguments_json", "function_call.arguments")
        calls.append({"name": older_call, "arguments": arguments})
    contents = [_content_block(each) for each in _grouped(fields, _NUMBERED_CONTENT)]
    return {
        "role": role,
        "name": fields.get("name"),
        "content": contents or spelled_blocks(first_of(fields, "content", "user")),
        "refusal": fields.get("refusal"),
        "tool_calls": calls or json_or_text(fields.get("tool_calls")),
        "tool_call_id": fields.get("tool_call_id"),
    }


def _grouped(fields: Attributes, pattern: re.Pattern[str]) -> list[Attributes]:
    groups: dict[int, Attributes] = {}
    for name, value in fields.items():
        if found := pattern.fullmatch(name):
            groups.setdefault(int(found[1]), {})[found[2]] = value
    return [group for _, group in sorted(groups.items())]


def _content_block(fields: Attributes) -> Any:
    url = first_of(fields, "image.image.url", "image.url")
    if url is not None:
        return url if url == "__REDACTED__" else {"type": "image_url", "image_url": {"url": url}}
    if fields.get("type") == "tool_use":
        return None  # It is among the message's tool calls too.
    return "[redacted image]" if fields.get("type") == "image" else {"type": "text"} | fields


def spelled_blocks(content: Any) -> Any:
    """An attribute cannot hold a provider's blocks, so they come as JSON. Other JSON is just what was said."""
    blocks = json_or_text(content)
    return blocks if isinstance(blocks, list) and blocks and all(map(_is_a_block, blocks)) else content


def _is_a_block(item: object) -> bool:
    if not isinstance(item, dict):
        return False
    is_text = "text" in item and item.get("type", "text") == "text" and item.keys() <= _TEXT_FIELDS
    return is_text or item.get("type") in _BLOCK_TYPES or (len(item) == 1 and item.keys() <= _BLOCK_NAMES)


def _side_of(event: Event) -> Side | None:
    return RECEIVED if event.name == "gen_ai.choice" else SENT if _MESSAGE_EVENT.fullmatch(event.name) else None


def _event_message(event: Event) -> dict[str, Any]:
    """The older conventions have an event for each message, with its body among its attributes or as JSON."""
    body = event.attributes.get("gen_ai.event.content")
    body = _whole_json(body, event.name) if isinstance(body, str) and body else body
    fields = body if isinstance(body, dict) else event.attributes
    if "message" in fields:
        inner = json_or_text(fields["message"])
        is_message = isinstance(inner, dict) and inner.keys() & {"role", "content", "tool_calls"}
        fields = fields | (inner if is_message else {"content": fields["message"]})
    named = _MESSAGE_EVENT.fullmatch(event.name)
    return {
        "role": fields.get("role") or (named[1] if named else "assistant"),
        "content": spelled_blocks(fields.get("content")),
        "tool_calls": json_or_text(fields.get("tool_calls")),
        "tool_call_id": first_of(fields, "tool_call_id", "id"),
    }


def _langchain_message(message: Any) -> Any:
    inner = first_of(message, "kwargs", "data") if isinstance(message, dict) else None
    return inner if isinstance(inner, dict) and "content" in inner else message
