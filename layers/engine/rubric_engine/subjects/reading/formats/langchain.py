"""LangChain's messages, as `model_dump`, `messages_to_dict` and `dumpd` write them, and its content blocks."""

from collections.abc import Mapping
from typing import Any

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format
from rubric_engine.subjects.reading.formats import openai_chat
from rubric_engine.subjects.reading.formats.common import (
    read_attached,
    read_call,
    read_calls,
    read_reasoning,
    read_result,
    speaker_of,
)

_ROLES = {
    spelled: kind
    for kind, name in {"human": "Human", "ai": "AI", "system": "System", "tool": "Tool", "function": "Function"}.items()
    for spelled in (kind, f"{name}Message", f"{name}MessageChunk")
}
_OWN_FIELDS = ("additional_kwargs", "response_metadata", "invalid_tool_calls", "tool_call_chunks")


def is_a_message(item: Mapping[str, Any]) -> bool:
    """Surely one, even in a list that could be data."""
    inner = item.get("kwargs") if item.get("type") == "constructor" else item.get("data", item)
    is_typed = item.get("type") in ("human", "ai", "constructor")
    return is_typed and ("content" in item or (isinstance(inner, Mapping) and "content" in inner))


def _claims(message: Mapping[str, Any]) -> bool:
    kind = message.get("type")
    if kind == "constructor":
        return isinstance(message.get("kwargs"), Mapping)
    if kind == "chat" or any(message.get(name) is not None for name in _OWN_FIELDS):
        return True
    has_content = "content" in message or isinstance(message.get("data"), Mapping)
    return has_content and message.get("role") is None and kind in (*_ROLES, "user", "assistant")


def _read_message(given: Fields, out: Builder) -> None:
    message = given if given.has("content") else given.open("kwargs", "data") or given
    path = given.peek("id") if given.peek("type") == "constructor" else None
    kind = str(message.peek("type") or (path[-1] if isinstance(path, list) and path else given.peek("type")))
    speaker = speaker_of(message, "role") if message.has("role") or kind == "None" else _ROLES.get(kind, kind[:80])
    openai_chat.start_message(message, speaker, out)

    passed_on = message.open("additional_kwargs")
    if passed_on:
        openai_chat.read_reasoning_fields(passed_on, out)
    openai_chat.read_body(message, out)
    for name in ("invalid_tool_calls", "tool_call_chunks"):
        read_calls(message.take(name), out)
    if passed_on:
        openai_chat.read_other_content(passed_on, out)
        openai_chat.read_call_fields(passed_on, out)
        out.content(passed_on.take("tool_outputs"))


FORMAT = Format(
    "LangChain",
    claims=_claims,
    message=_read_message,
    blocks={
        **dict.fromkeys(("tool_call_chunk", "invalid_tool_call", "server_tool_call_chunk"), read_call),
        **dict.fromkeys(("audio", "video", "text-plain", "media"), read_attached),
        "server_tool_result": read_result,
        "reasoning_content": read_reasoning,
        "non_standard": lambda block, out: out.content(block.take("value")),
    },
    bookkeeping=(
        *("lc", "example", "chunk_position", "output_version", "source_type", "ResponseMetadata"),
        *("__openai_role__", "__openai_function_call_ids__", "__gemini_function_call_thought_signatures__"),
    ),
)
