"""Gemini's parts, each named by its field: in camel case over REST, and in snake case from google-genai."""

from pydantic.alias_generators import to_camel

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format, Reader
from rubric_engine.subjects.reading.formats.common import read_attached, read_call, read_output, within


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


_READERS: dict[str, Reader] = {
    "function_call": read_call,
    "function_response": _read_response,
    "tool_call": _read_server_call,
    "tool_response": _read_response,
    "executable_code": _read_code,
    "code_execution_result": _read_outcome,
    "audio_transcription": _read_transcription,
}

FORMAT = Format(
    "Gemini",
    keyed={
        **dict.fromkeys(("text", "thought", "thought_signature", "thoughtSignature"), _read_text),
        **{key: within(reader, key) for name, reader in _READERS.items() for key in (name, to_camel(name))},
        **dict.fromkeys(("inline_data", "inlineData", "file_data", "fileData"), read_attached),
    },
)
