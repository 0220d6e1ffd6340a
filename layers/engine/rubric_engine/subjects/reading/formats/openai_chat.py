"""OpenAI's chat messages, with what compatible servers and Ollama add. Most other formats build on their shape."""

from collections.abc import Mapping

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format
from rubric_engine.subjects.reading.call_signs import json_or_none, looks_like_a_call
from rubric_engine.subjects.reading.formats.common import (
    ARGUMENTS,
    CALL_IDS,
    TOOL_NAMES,
    add_result,
    is_marked_as_failed,
    listed,
    listed_thoughts,
    read_attached,
    read_call,
    read_calls,
    read_text,
    speaker_of,
)
from rubric_engine.subjects.reading.written import as_fields
from rubric_engine.subjects.roles import normal_role

_BODIES = ("content", "Content", "value", "text")
_CALLS = ("tool_calls", "toolCalls", "function_call", "functionCall")
_REASONING = ("reasoning_content", "reasoning", "thinking", "thinking_blocks", "reasoning_details")
_BESIDE_THE_BODY = frozenset({*_REASONING, "refusal", "images", "Images", "audio", "parsed"})
_ARGUMENTS = frozenset(ARGUMENTS)
_RESULT_KEYS = ("toolResult", "functionResponse", "function_response")
_RESULT_ENDINGS = ("tool_result", "tool-result", "_call_output", "_call_response")

CONTENT_FIELDS = frozenset({*_BODIES, "parts", *_CALLS, *_BESIDE_THE_BODY})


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
    out.gathering.count_parts(len(images))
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


FORMAT = Format(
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
