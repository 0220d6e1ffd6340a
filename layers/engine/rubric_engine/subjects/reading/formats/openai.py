"""OpenAI's chat messages, with what compatible servers and Ollama add, and its Responses.

Most other formats build on the shape of chat messages.
"""

from collections.abc import Mapping
from typing import Any

from rubric_engine.subjects.parts import normal_role
from rubric_engine.subjects.reading.accounting import Fields, looks_like_a_call
from rubric_engine.subjects.reading.builder import Builder, Format, Reader
from rubric_engine.subjects.reading.formats.common import (
    AN_EXAMPLE,
    ARGUMENTS,
    CALL_IDS,
    TOOL_NAMES,
    add_result,
    is_marked_as_failed,
    listed,
    listed_thoughts,
    read_aside,
    read_attached,
    read_call,
    read_call_with_result,
    read_calls,
    read_reasoning,
    read_result,
    read_text,
    speaker_of,
)
from rubric_engine.subjects.reading.written import as_fields, as_text, json_or_none

_BODIES = ("content", "Content", "value", "text")
_CALLS = ("tool_calls", "toolCalls", "function_call", "functionCall")
_REASONING = ("reasoning_content", "reasoning", "thinking", "thinking_blocks", "reasoning_details")
_BESIDE_THE_BODY = frozenset({*_REASONING, "refusal", "images", "Images", "audio", "parsed"})
_ARGUMENTS = frozenset(ARGUMENTS)
_RESULT_KEYS = ("toolResult", "functionResponse", "function_response")
_RESULT_ENDINGS = ("tool_result", "tool-result", "_call_output", "_call_response")

CONTENT_FIELDS = frozenset({*_BODIES, "parts", *_CALLS, *_BESIDE_THE_BODY})

_RESULT_ITEM_ENDINGS = ("_call_output", "_call_response", "_tool_result")
_RESULT_ITEMS = ("tool_result", "tool-result", "program_output", "tool_search_output")
_CALL_ITEMS = ("function_call", "tool_call", "tool_use", "tool-call")
_ABOUT_A_CALL = ("type", "status", "name", *CALL_IDS)


def read_message(message: Fields, out: Builder) -> None:
    start_message(message, speaker_of(message, "role", "Role"), out)
    read_body(message, out)
    if not message.names_any(CONTENT_FIELDS):
        rest = message.take_rest()
        if not looks_like_a_call(rest):
            raise ValueError("it has neither content nor tool_calls")
        out.other_fields(rest)


def start_message(message: Fields, speaker: str, out: Builder) -> None:
    """A tool's message has the tool's name in the place of the speaker's."""
    out.speaker(speaker, None if normal_role(speaker) == "tool" else message.take("name"))


def read_body(message: Fields, out: Builder, *other_bodies: str) -> None:
    has_more = message.names_any(_BESIDE_THE_BODY)
    body, parts = message.take(*_BODIES, *other_bodies), message.take("parts")
    if parts is not None and body == _words_of(parts):
        body = None
    if has_more and parts is None:
        read_reasoning_fields(message, out)

    if out.role == "tool" and not _holds_results(body) and not _holds_results(parts):
        call_id, name = message.peek(*CALL_IDS[:-1]), message.take(*TOOL_NAMES)
        output, parts = (parts, None) if body is None else (body, parts)
        add_result(out, call_id, name, output, message.take("error"), is_marked_as_failed(message))
    else:
        out.content(body)
    if parts is not None:
        out.may_repeat_calls()
        out.content(parts)

    if has_more:
        if parts is not None:
            read_reasoning_fields(message, out)
        read_other_content(message, out)
        if message.has("parsed") and message.peek("parsed") == json_or_none(body):
            message.take("parsed")
    read_call_fields(message, out)
    _read_as_a_call(message, out)


def _read_as_a_call(message: Fields, out: Builder) -> None:
    """A message may itself be like a call: by its type, or by a name and arguments that belong to no earlier call."""
    kind = message.peek("type")
    if kind is not None and normal_role(str(kind)) != out.role and looks_like_a_call({"type": kind}):
        out.call("", {"type": kind})
    if message.names_any(_ARGUMENTS) and message.peek(*ARGUMENTS) is not None and (name := message.peek(*TOOL_NAMES)):
        call = out.calls.latest(str(message.peek(*CALL_IDS)))
        if call and call.name == name:
            out.aside({"arguments": message.take(*ARGUMENTS)})
        else:
            out.call("", {"name": name, "arguments": message.take(*ARGUMENTS)})


def read_reasoning_fields(message: Fields, out: Builder) -> None:
    for name in filter(message.has, _REASONING):
        out.reasoning("\n".join(listed_thoughts(message.take(name), out)), may_repeat=True)


def read_other_content(message: Fields, out: Builder) -> None:
    out.content(message.take("refusal"))
    images = listed(message.take("images", "Images"))
    out.collector.count_parts(len(images))
    for image in images:
        out.read({"type": "image", "image": _ollama_image(image)}, read_attached)
    if message.peek("audio"):
        out.read({"type": "audio", "audio": message.take("audio")}, read_attached)


def read_call_fields(message: Fields, out: Builder) -> None:
    for name in _CALLS:
        if message.has(name):
            read_calls(message.take(name), out)


def _ollama_image(given: object) -> object:
    image = as_fields(given)
    return image["value"] if isinstance(image, Mapping) and image.keys() == {"value"} else image


def _words_of(parts: object) -> str:
    """Vercel's messages repeat them in `content`."""
    texts = (each.get("text") for each in listed(parts) if isinstance(each, Mapping) and each.get("type") == "text")
    return "".join(each for each in texts if isinstance(each, str))


def _holds_results(body: object) -> bool:
    """Whether a tool's message wraps its result in a block, and is not the result itself."""
    if not isinstance(body, list | tuple):
        return False
    blocks = (each for each in map(as_fields, body) if isinstance(each, Mapping))
    return any(str(each.get("type")).endswith(_RESULT_ENDINGS) or any(map(each.get, _RESULT_KEYS)) for each in blocks)


CHAT = Format(
    "OpenAI chat",
    message=read_message,
    blocks={
        "text": read_text,
        "refusal": read_text,
        "function": read_call,
        **dict.fromkeys(("image_url", "image_file", "input_audio", "audio_url", "video_url", "file"), read_attached),
    },
    bookkeeping=("weight",),
)


# OpenAI's Responses, which list calls, results and reasoning beside the messages, with no role.


def _is_responses(message: Mapping[str, Any]) -> bool:
    kind = message.get("type")
    if message.get("role") is None and message.get("Role") is None:
        return isinstance(kind, str)
    return kind == "additional_tools" or (kind in _CALL_ITEMS and message.get("name") is not None)


def _read_item(item: Fields, out: Builder) -> None:
    """One of a type that is not known has that type for its role, so that no rule takes it for granted."""
    kind, role = item.peek("type"), item.take("role")
    if kind == "message":
        raise ValueError(f"should be a chat message, such as {AN_EXAMPLE}")
    is_result = kind in _RESULT_ITEMS or kind.endswith(_RESULT_ITEM_ENDINGS)
    is_known = kind in _CALL_ITEMS or kind in RESPONSES.blocks or reader_by_ending(kind)
    out.speaker(as_text(role) if role else "tool" if is_result else "assistant" if is_known else kind[:80] or "unknown")
    out.content({name: value for name, value in item.take_whole().items() if name != "role"})


def reader_by_ending(kind: str) -> Reader | None:
    """Providers keep adding tools that they run themselves, each with types of its own."""
    if kind.endswith(_RESULT_ITEM_ENDINGS):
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
    if item.peek("type") in _RESULT_ITEMS[2:]:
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
    out.collector.leave_unread("it refers to an item that only the provider holds")


def _read_compaction(item: Fields, out: Builder) -> None:
    if item.peek("content"):
        out.reasoning(item.take("content"))
    elif item.has("encrypted_content"):
        out.collector.leave_unread("earlier messages were compacted and encrypted")


RESPONSES = Format(
    "OpenAI Responses",
    claims=_is_responses,
    message=_read_item,
    blocks={
        **dict.fromkeys(("input_text", "output_text", "summary_text", "reasoning_text"), read_text),
        **dict.fromkeys(("input_image", "input_file", "output_audio", "computer_screenshot"), read_attached),
        **dict.fromkeys(("function_call", "mcp_approval_request"), read_call),
        **dict.fromkeys(_RESULT_ITEMS[2:], _read_output),
        **dict.fromkeys(("mcp_list_tools", "mcp_approval_response", "additional_tools"), read_aside),
        "reasoning": read_reasoning,
        "mcp_call": _read_mcp_call,
        "program": _read_built_in_call,
        "item_reference": _read_reference,
        "compaction": _read_compaction,
    },
    bookkeeping=("created_by",),
)
