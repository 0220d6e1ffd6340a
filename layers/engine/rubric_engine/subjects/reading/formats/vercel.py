"""The Vercel AI SDK's UI messages and model messages. A UI message holds each tool's result in the part of its call."""

from collections.abc import Mapping
from typing import Any

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format, Reader
from rubric_engine.subjects.reading.call_signs import json_or_none
from rubric_engine.subjects.reading.formats import openai_chat
from rubric_engine.subjects.reading.formats.common import (
    ARGUMENTS,
    add_result,
    listed,
    read_aside,
    read_attached,
    read_call,
    read_nothing,
    read_reasoning,
    read_result,
    speaker_of,
    within,
)

_OUTPUT_KINDS = ("text", "json", "content", "error-text", "error-json")


def _claims(message: Mapping[str, Any]) -> bool:
    return message.get("toolInvocations") is not None or message.get("experimental_attachments") is not None


def _read_message(message: Fields, out: Builder) -> None:
    openai_chat.start_message(message, speaker_of(message, "role"), out)
    openai_chat.read_body(message, out)
    parts = (each for each in listed(message.peek("parts")) if isinstance(each, Mapping))
    in_parts = [each.get("toolInvocation") for each in parts if each.get("type") == "tool-invocation"]
    invocations = listed(message.take("toolInvocations"))
    if invocations != in_parts:
        out.may_repeat_calls()
        out.content([{"type": "tool-invocation", "toolInvocation": each} for each in invocations])
    out.content([{"type": "file", "file": each} for each in listed(message.take("experimental_attachments"))])


def reader_by_beginning(kind: str) -> Reader | None:
    return _read_invocation if kind.startswith("tool-") else _read_data if kind.startswith("data-") else None


def _read_data(part: Fields, out: Builder) -> None:
    out.other_fields({part.peek("type"): part.take("data")})


def _read_invocation(part: Fields, out: Builder) -> None:
    kind, call_id = str(part.peek("type")), part.peek("toolCallId")
    is_named_by_type = kind.startswith("tool-") and kind != "tool-invocation"
    name = part.take("toolName") or (kind.removeprefix("tool-") if is_named_by_type else None)
    if not isinstance(name, str) or not name:
        out.call("", part.take_whole(), call_id)
        return
    out.call(name, part.take(*ARGUMENTS), call_id)
    output, error = part.take("output", "result"), part.take("errorText", "error")
    is_denied = part.peek("state") == "output-denied"
    if output is not None or error is not None or is_denied:
        add_result(out, call_id, name, output, error, is_denied)


def _read_call(part: Fields, out: Builder) -> None:
    """In a UI message, this is a tool that is itself named `call`."""
    (_read_invocation if part.has("state") and part.peek("toolName", "name") is None else read_call)(part, out)


def _read_result(part: Fields, out: Builder) -> None:
    if part.has("state") and not part.has("toolName") and part.has("input"):
        _read_invocation(part, out)
        return
    call = out.calls.latest(str(part.peek("toolCallId")))
    if call and part.peek("input", "args") == json_or_none(call.text):
        part.take("input", "args")
    output = part.peek("output")
    kind = output.get("type") if isinstance(output, Mapping) else None
    if (kind in _OUTPUT_KINDS or kind == "execution-denied") and (wrapped := part.open("output")):
        value = wrapped.take("value", "reason")
        add_result(out, part.peek("toolCallId"), part.take("toolName"), value, None, kind not in _OUTPUT_KINDS[:3])
    else:
        read_result(part, out)


FORMAT = Format(
    "Vercel AI SDK",
    claims=_claims,
    message=_read_message,
    blocks={
        "tool-call": _read_call,
        **dict.fromkeys(("tool-result", "tool-error"), _read_result),
        "tool-invocation": within(_read_invocation, "toolInvocation"),
        "dynamic-tool": _read_invocation,
        "step-start": read_nothing,
        "redacted-reasoning": read_reasoning,
        **dict.fromkeys(("source", "source-url", "source-document"), read_aside),
        **dict.fromkeys(("tool-approval-request", "tool-approval-response"), read_aside),
        **dict.fromkeys(("image-data", "file-data", "file-url", "file-id", "image-file-id"), read_attached),
    },
    bookkeeping=("step",),
)
