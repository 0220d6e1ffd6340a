"""Pydantic AI's requests and responses. A request holds what the system, the user and tools said, so it is split."""

from collections.abc import Mapping
from typing import Any

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format, Reader
from rubric_engine.subjects.reading.formats.common import (
    add_result,
    listed,
    read_attached,
    read_call,
    read_nothing,
    read_reasoning,
    read_text,
)
from rubric_engine.subjects.reading.written import as_fields

_SPEAKERS = {"system-prompt": "system", "instruction": "system", "tool-return": "tool"}


def _claims(message: Mapping[str, Any]) -> bool:
    return message.get("kind") in ("request", "response") and "parts" in message and message.get("role") is None


def _read_message(message: Fields, out: Builder) -> None:
    """Every request repeats the agent's instructions, which are shown when they change."""
    is_a_response = message.peek("kind") == "response"
    instructions = message.take("instructions")
    if instructions and instructions != out.instructions:
        out.instructions = instructions
        out.speaker("system")
        out.text(instructions)

    parts = listed(message.take("parts"))
    out.gathering.count_parts(len(parts))
    for number, part in enumerate(map(as_fields, parts)):
        role = "assistant" if is_a_response else _speaker(part)
        if role != out.role:
            out.speaker(role)
        with out.gathering.at(f"part {number}"):
            if isinstance(part, Mapping) and (reader := _PARTS.get(str(part.get("part_kind")))):
                out.read(part, reader)
            else:
                out.content(part)
    if out.role is None:
        out.speaker("assistant" if is_a_response else "user")


def _speaker(part: object) -> str:
    if not isinstance(part, Mapping):
        return "user"
    is_a_tools = part.get("part_kind") == "retry-prompt" and part.get("tool_name")
    return "tool" if is_a_tools else _SPEAKERS.get(str(part.get("part_kind")), "user")


def _read_content(part: Fields, out: Builder) -> None:
    out.content(part.take("content"))


def _read_return(part: Fields, out: Builder) -> None:
    has_failed = part.peek("part_kind") == "retry-prompt" or part.peek("outcome") not in (None, "success")
    add_result(out, part.peek("tool_call_id"), part.take("tool_name"), part.take("content"), None, has_failed)


def _read_retry(part: Fields, out: Builder) -> None:
    (_read_return if part.peek("tool_name") else read_text)(part, out)


def _read_speech(part: Fields, out: Builder) -> None:
    out.text(part.take("transcript"))
    part.take("audio")
    out.gathering.leave_unread("sound is not read")


_PARTS: dict[str, Reader] = {
    **dict.fromkeys(("system-prompt", "instruction", "text", "retry-feedback"), read_text),
    **dict.fromkeys(("user-prompt", "file"), _read_content),
    **dict.fromkeys(("tool-call", "builtin-tool-call"), read_call),
    **dict.fromkeys(("tool-return", "builtin-tool-return"), _read_return),
    "retry-prompt": _read_retry,
    "thinking": read_reasoning,
    "speech": _read_speech,
}

FORMAT = Format(
    "Pydantic AI",
    claims=_claims,
    message=_read_message,
    blocks={
        **dict.fromkeys(
            ("binary", "image-url", "audio-url", "video-url", "document-url", "uploaded-file"), read_attached
        ),
        "text-content": read_text,
        "cache-point": read_nothing,
    },
    bookkeeping=(
        *("kind", "part_kind", "tool_kind", "outcome", "scope", "dynamic_ref", "context_id", "history_digest"),
        *("pricing_provider", "canonical_system", "force_download", "ttl"),
    ),
)
