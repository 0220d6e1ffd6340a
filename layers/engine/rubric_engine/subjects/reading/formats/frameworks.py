"""The messages of LangChain, Pydantic AI, AutoGen and the Vercel AI SDK."""

from collections.abc import Mapping
from typing import Any

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format, Reader
from rubric_engine.subjects.reading.formats.common import (
    ARGUMENTS,
    add_result,
    listed,
    read_aside,
    read_attached,
    read_call,
    read_calls,
    read_nothing,
    read_reasoning,
    read_result,
    read_text,
    speaker_of,
    within,
)
from rubric_engine.subjects.reading.formats.openai import (
    read_body,
    read_call_fields,
    read_other_content,
    read_reasoning_fields,
    start_message,
)
from rubric_engine.subjects.reading.written import as_fields, json_or_none

_LANGCHAIN_ROLES = {
    spelled: kind
    for kind, name in {"human": "Human", "ai": "AI", "system": "System", "tool": "Tool", "function": "Function"}.items()
    for spelled in (kind, f"{name}Message", f"{name}MessageChunk")
}
_LANGCHAIN_FIELDS = ("additional_kwargs", "response_metadata", "invalid_tool_calls", "tool_call_chunks")

_PYDANTIC_AI_SPEAKERS = {"system-prompt": "system", "instruction": "system", "tool-return": "tool"}

_AUTOGEN_ROLES = {
    **dict.fromkeys(("TextMessage", "MultiModalMessage", "HandoffMessage", "StopMessage"), "assistant"),
    **dict.fromkeys(("ToolCallRequestEvent", "ToolCallSummaryMessage", "ThoughtEvent"), "assistant"),
    **dict.fromkeys(("ToolCallExecutionEvent", "FunctionExecutionResultMessage"), "tool"),
    "AssistantMessage": "assistant",
    "UserMessage": "user",
    "SystemMessage": "system",
}

_VERCEL_OUTPUT_KINDS = ("text", "json", "content", "error-text", "error-json")


# LangChain's messages, as `model_dump`, `messages_to_dict` and `dumpd` write them, and its content blocks.


def is_a_langchain_message(item: Mapping[str, Any]) -> bool:
    """Surely one, even in a list that could be data."""
    inner = item.get("kwargs") if item.get("type") == "constructor" else item.get("data", item)
    is_typed = item.get("type") in ("human", "ai", "constructor")
    return is_typed and ("content" in item or (isinstance(inner, Mapping) and "content" in inner))


def _is_langchain(message: Mapping[str, Any]) -> bool:
    kind = message.get("type")
    if kind == "constructor":
        return isinstance(message.get("kwargs"), Mapping)
    if kind == "chat" or any(message.get(name) is not None for name in _LANGCHAIN_FIELDS):
        return True
    has_content = "content" in message or isinstance(message.get("data"), Mapping)
    return has_content and message.get("role") is None and kind in (*_LANGCHAIN_ROLES, "user", "assistant")


def _read_langchain_message(given: Fields, out: Builder) -> None:
    message = given if given.has("content") else given.open("kwargs", "data") or given
    path = given.peek("id") if given.peek("type") == "constructor" else None
    kind = str(message.peek("type") or (path[-1] if isinstance(path, list) and path else given.peek("type")))
    speaker = (
        speaker_of(message, "role") if message.has("role") or kind == "None" else _LANGCHAIN_ROLES.get(kind, kind[:80])
    )
    start_message(message, speaker, out)

    passed_on = message.open("additional_kwargs")
    if passed_on:
        read_reasoning_fields(passed_on, out)
    read_body(message, out)
    for name in ("invalid_tool_calls", "tool_call_chunks"):
        read_calls(message.take(name), out)
    if passed_on:
        read_other_content(passed_on, out)
        read_call_fields(passed_on, out)
        out.content(passed_on.take("tool_outputs"))


LANGCHAIN = Format(
    "LangChain",
    claims=_is_langchain,
    message=_read_langchain_message,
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


# Pydantic AI's requests and responses. A request holds what the system, the user and tools said, so it is split.


def _is_pydantic_ai(message: Mapping[str, Any]) -> bool:
    return message.get("kind") in ("request", "response") and "parts" in message and message.get("role") is None


def _read_pydantic_ai_message(message: Fields, out: Builder) -> None:
    """Every request repeats the agent's instructions, which are shown when they change."""
    is_a_response = message.peek("kind") == "response"
    instructions = message.take("instructions")
    if instructions and instructions != out.instructions:
        out.instructions = instructions
        out.speaker("system")
        out.text(instructions)

    parts = listed(message.take("parts"))
    out.collector.count_parts(len(parts))
    for number, part in enumerate(map(as_fields, parts)):
        role = "assistant" if is_a_response else _speaker(part)
        if role != out.role:
            out.speaker(role)
        with out.collector.at(f"part {number}"):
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
    return "tool" if is_a_tools else _PYDANTIC_AI_SPEAKERS.get(str(part.get("part_kind")), "user")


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
    out.collector.leave_unread("sound is not read")


_PARTS: dict[str, Reader] = {
    **dict.fromkeys(("system-prompt", "instruction", "text", "retry-feedback"), read_text),
    **dict.fromkeys(("user-prompt", "file"), _read_content),
    **dict.fromkeys(("tool-call", "builtin-tool-call"), read_call),
    **dict.fromkeys(("tool-return", "builtin-tool-return"), _read_return),
    "retry-prompt": _read_retry,
    "thinking": read_reasoning,
    "speech": _read_speech,
}

PYDANTIC_AI = Format(
    "Pydantic AI",
    claims=_is_pydantic_ai,
    message=_read_pydantic_ai_message,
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


# AutoGen's chat messages and events, and the messages of a model's context. Each names its class in `type`.


def _is_autogen(message: Mapping[str, Any]) -> bool:
    kind = message.get("type")
    has_a_speaker = "source" in message or kind in ("SystemMessage", "FunctionExecutionResultMessage")
    return (
        isinstance(kind, str)
        and kind in _AUTOGEN_ROLES
        and has_a_speaker
        and "content" in message
        and "role" not in message
    )


def _read_autogen_message(message: Fields, out: Builder) -> None:
    kind, source, content = message.peek("type"), message.take("source"), message.take("content")
    is_the_users = source in ("user", "user_proxy") and kind in ("TextMessage", "MultiModalMessage")
    role = "user" if is_the_users else _AUTOGEN_ROLES[kind]
    out.speaker(role, None if source == role else source)
    out.reasoning(message.take("thought"))
    if kind == "ToolCallSummaryMessage" and _repeats_calls(message.peek("tool_calls"), out):
        message.take("tool_calls")
        message.take("results")

    if kind == "ThoughtEvent":
        out.reasoning(content)
    elif not isinstance(content, list):
        out.content(content)
    elif role == "tool" and all(isinstance(each, Mapping) for each in content):
        out.collector.count_parts(len(content))
        for result in content:
            out.read(result, read_result)
    elif kind in ("ToolCallRequestEvent", "AssistantMessage"):
        read_calls(content, out)
    else:
        out.content(content)


def _repeats_calls(calls: object, out: Builder) -> bool:
    """A summary has copies of the events before it, unless only the chat messages were saved."""
    return isinstance(calls, list) and all(
        isinstance(each, Mapping)
        and (made := out.calls.latest(str(each.get("id")))) is not None
        and made.name == each.get("name")
        for each in calls
    )


AUTOGEN = Format("AutoGen", claims=_is_autogen, message=_read_autogen_message, bookkeeping=("models_usage",))


# The Vercel AI SDK's UI messages and model messages. A UI message holds each tool's result in the part of its call.


def _is_vercel(message: Mapping[str, Any]) -> bool:
    return message.get("toolInvocations") is not None or message.get("experimental_attachments") is not None


def _read_vercel_message(message: Fields, out: Builder) -> None:
    start_message(message, speaker_of(message, "role"), out)
    read_body(message, out)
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


def _read_vercel_call(part: Fields, out: Builder) -> None:
    """In a UI message, this is a tool that is itself named `call`."""
    (_read_invocation if part.has("state") and part.peek("toolName", "name") is None else read_call)(part, out)


def _read_vercel_result(part: Fields, out: Builder) -> None:
    if part.has("state") and not part.has("toolName") and part.has("input"):
        _read_invocation(part, out)
        return
    call = out.calls.latest(str(part.peek("toolCallId")))
    if call and part.peek("input", "args") == json_or_none(call.text):
        part.take("input", "args")
    output = part.peek("output")
    kind = output.get("type") if isinstance(output, Mapping) else None
    if (kind in _VERCEL_OUTPUT_KINDS or kind == "execution-denied") and (wrapped := part.open("output")):
        value = wrapped.take("value", "reason")
        add_result(
            out, part.peek("toolCallId"), part.take("toolName"), value, None, kind not in _VERCEL_OUTPUT_KINDS[:3]
        )
    else:
        read_result(part, out)


VERCEL = Format(
    "Vercel AI SDK",
    claims=_is_vercel,
    message=_read_vercel_message,
    blocks={
        "tool-call": _read_vercel_call,
        **dict.fromkeys(("tool-result", "tool-error"), _read_vercel_result),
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
