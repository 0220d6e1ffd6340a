"""OpenAI's Responses, which list calls, results and reasoning beside the messages, with no role."""

from collections.abc import Mapping
from typing import Any

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format, Reader
from rubric_engine.subjects.reading.formats.common import (
    AN_EXAMPLE,
    CALL_IDS,
    add_result,
    is_marked_as_failed,
    read_aside,
    read_attached,
    read_call,
    read_call_with_result,
    read_reasoning,
    read_result,
    read_text,
)
from rubric_engine.subjects.reading.written import as_text

_RESULT_ENDINGS = ("_call_output", "_call_response", "_tool_result")
_RESULTS = ("tool_result", "tool-result", "program_output", "tool_search_output")
_CALLS = ("function_call", "tool_call", "tool_use", "tool-call")
_ABOUT_A_CALL = ("type", "status", "name", *CALL_IDS)


def _claims(message: Mapping[str, Any]) -> bool:
    kind = message.get("type")
    if message.get("role") is None and message.get("Role") is None:
        return isinstance(kind, str)
    return kind == "additional_tools" or (kind in _CALLS and message.get("name") is not None)


def _read_item(item: Fields, out: Builder) -> None:
    """One of a type that is not known has that type for its role, so that no rule takes it for granted."""
    kind, role = item.peek("type"), item.take("role")
    if kind == "message":
        raise ValueError(f"should be a chat message, such as {AN_EXAMPLE}")
    is_result = kind in _RESULTS or kind.endswith(_RESULT_ENDINGS)
    is_known = kind in _CALLS or kind in FORMAT.blocks or reader_by_ending(kind)
    out.speaker(as_text(role) if role else "tool" if is_result else "assistant" if is_known else kind[:80] or "unknown")
    out.content({name: value for name, value in item.take_whole().items() if name != "role"})


def reader_by_ending(kind: str) -> Reader | None:
    """Providers keep adding tools that they run themselves, each with types of its own."""
    if kind.endswith(_RESULT_ENDINGS):
        return _read_output
    if kind.endswith("_tool_use"):
        return read_call
    return _read_built_in_call if kind.endswith("_call") else None


def _read_built_in_call(item: Fields, out: Builder) -> None:
    """It has fields of its own, and no name."""
    if item.has("name"):
        read_call(item, out)
    else:
        arguments = {name: value for name, value in item.take_whole().items() if name not in _ABOUT_A_CALL}
        out.call(item.peek("type").removesuffix("_call"), arguments, item.peek(*CALL_IDS))


def _read_output(item: Fields, out: Builder) -> None:
    if item.peek("type") in _RESULTS[2:]:
        add_result(out, item.peek(*CALL_IDS), None, item.take("result", "tools"), None, is_marked_as_failed(item))
    else:
        read_result(item, out)


def _read_mcp_call(item: Fields, out: Builder) -> None:
    """The request for approval was this call already."""
    request = item.peek("approval_request_id")
    asked = out.calls.latest(request) if isinstance(request, str) else None
    if asked and (asked.name, asked.text) == (item.peek("name"), item.peek("arguments")):
        item.take("arguments")
        add_result(out, request, item.take("name"), item.take("output"), item.take("error"))
    else:
        read_call_with_result(item, out)


def _read_reference(item: Fields, out: Builder) -> None:
    out.gathering.leave_unread("it refers to an item that only the provider holds")


def _read_compaction(item: Fields, out: Builder) -> None:
    if item.peek("content"):
        out.reasoning(item.take("content"))
    elif item.has("encrypted_content"):
        out.gathering.leave_unread("earlier messages were compacted and encrypted")


FORMAT = Format(
    "OpenAI Responses",
    claims=_claims,
    message=_read_item,
    blocks={
        **dict.fromkeys(("input_text", "output_text", "summary_text", "reasoning_text"), read_text),
        **dict.fromkeys(("input_image", "input_file", "output_audio", "computer_screenshot"), read_attached),
        **dict.fromkeys(("function_call", "mcp_approval_request"), read_call),
        **dict.fromkeys(_RESULTS[2:], _read_output),
        **dict.fromkeys(("mcp_list_tools", "mcp_approval_response", "additional_tools"), read_aside),
        "reasoning": read_reasoning,
        "mcp_call": _read_mcp_call,
        "program": _read_built_in_call,
        "item_reference": _read_reference,
        "compaction": _read_compaction,
    },
    bookkeeping=("created_by",),
)
