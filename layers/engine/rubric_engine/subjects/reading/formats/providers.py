"""The content blocks of Anthropic, Bedrock Converse, Gemini and OpenTelemetry."""

from collections.abc import Mapping

from pydantic.alias_generators import to_camel

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format, Reader
from rubric_engine.subjects.reading.formats.common import (
    add_result,
    read_attached,
    read_call,
    read_call_with_result,
    read_nothing,
    read_output,
    read_reasoning,
    read_result,
    within,
)

# The parts of OpenTelemetry's GenAI messages.
OTEL = Format(
    "OpenTelemetry GenAI",
    blocks={
        **dict.fromkeys(("tool_call", "server_tool_call"), read_call),
        **dict.fromkeys(("tool_call_response", "server_tool_call_response"), read_result),
        **dict.fromkeys(("blob", "uri"), read_attached),
    },
    bookkeeping=("builtin",),
)


# Anthropic's content blocks.


def _read_search_results(block: Fields, out: Builder) -> None:
    """Each page comes encrypted, for the model alone."""
    found = block.take("content")
    if isinstance(found, list):
        found = [_without_the_page(each) if isinstance(each, Mapping) else each for each in found]
    add_result(out, block.peek("tool_use_id"), None, found)


def _without_the_page(result: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in result.items() if name != "encrypted_content" and value is not None}


ANTHROPIC = Format(
    "Anthropic",
    blocks={
        **dict.fromkeys(("thinking", "redacted_thinking"), read_reasoning),
        **dict.fromkeys(("image", "document", "container_upload"), read_attached),
        "tool_use": read_call_with_result,
        "tool_result": read_result,
        "web_search_tool_result": _read_search_results,
    },
)


# Bedrock Converse's content blocks, each named by its one field.


def _read_cited(block: Fields, out: Builder) -> None:
    out.content(block.take("content"))


CONVERSE = Format(
    "Bedrock Converse",
    keyed={
        "json": lambda block, out: out.text(block.take("json")),
        "toolUse": within(read_call, "toolUse"),
        "toolResult": within(read_result, "toolResult"),
        "reasoningContent": within(read_reasoning, "reasoningContent"),
        "citationsContent": within(_read_cited, "citationsContent"),
        "cachePoint": read_nothing,
        **dict.fromkeys(("image", "document", "video", "audio"), read_attached),
    },
)


# Gemini's parts, each named by its field: in camel case over REST, and in snake case from google-genai.


def _read_text(part: Fields, out: Builder) -> None:
    (out.reasoning if part.take("thought") is True else out.text)(part.take("text"))


def _read_response(response: Fields, out: Builder) -> None:
    with out.result(response.peek("id"), response.take("name", "tool_type", "toolType")):
        read_output(response.take("response"), out)
        out.content(response.take("parts"))


def _read_server_call(call: Fields, out: Builder) -> None:
    names = ("tool_name", "toolName", "tool_type", "toolType")
    if isinstance(call.peek(*names), str):
        out.call(call.take(*names), call.take("args"), call.peek("id"))
    else:
        read_call(call, out)


def _read_code(code: Fields, out: Builder) -> None:
    out.call("code_execution", code.take_rest(), code.peek("id"))


def _read_outcome(result: Fields, out: Builder) -> None:
    has_failed = result.peek("outcome") not in (None, "OUTCOME_OK")
    with out.result(result.peek("id"), "code_execution", has_failed):
        out.text(result.take("output"))
    if not has_failed:
        result.take("outcome")


def _read_transcription(transcription: Fields, out: Builder) -> None:
    out.text(transcription.take("text"))


_GEMINI_READERS: dict[str, Reader] = {
    "function_call": read_call,
    "function_response": _read_response,
    "tool_call": _read_server_call,
    "tool_response": _read_response,
    "executable_code": _read_code,
    "code_execution_result": _read_outcome,
    "audio_transcription": _read_transcription,
}

GEMINI = Format(
    "Gemini",
    keyed={
        **dict.fromkeys(("text", "thought", "thought_signature", "thoughtSignature"), _read_text),
        **{key: within(reader, key) for name, reader in _GEMINI_READERS.items() for key in (name, to_camel(name))},
        **dict.fromkeys(("inline_data", "inlineData", "file_data", "fileData"), read_attached),
    },
)
