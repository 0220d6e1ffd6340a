"""The messages in a Langfuse observation's input and output, which hold whatever an integration put there."""

import json
from contextlib import suppress
from typing import Any

from rubric_engine.files.logs.records import object_in
from rubric_engine.files.traces import bodies
from rubric_engine.subjects.reading.accounting import Accounted, Fields, read_whole
from rubric_engine.subjects.reading.transcript import is_transcript
from rubric_engine.subjects.reading.written import as_text

_MESSAGES = ("messages", "contents", "input", "prompt")
_INSTRUCTIONS = ("system", "instructions", "system_instruction")
_OF_A_REPLY = {"content", "parts", "tool_calls", "toolCalls", "function_call"}


def opened(value: object) -> Any:
    """An export may spell a value as JSON, and that again as JSON."""
    while isinstance(value, str) and value.startswith(('"', "{", "[")):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            break
    return value


def messages_sent(given: object, output: object) -> Accounted[list[Any]]:
    """A response of OpenAI's repeats the instructions, which its input leaves out."""
    request = object_in(given)
    if "role" not in request and any(is_transcript(request.get(name)) for name in _MESSAGES):
        messages, rest = read_whole(request, _request, ())
    elif isinstance(given, list) and is_transcript(given):
        messages, rest = given, {}
    else:
        said = given if is_transcript([given]) else {"role": "user", "content": as_text(given)}
        messages, rest = [] if given is None else [said], {}
    response = object_in(output)
    is_repeated = response.get("object") == "response" and not any(request.get(name) for name in _INSTRUCTIONS)
    instructions = bodies.instructions_of(response) if messages and is_repeated else []
    return Accounted([*instructions, *(each for each in messages if not _defines_a_tool(each))], rest)


def messages_received(given: object) -> list[Any]:
    if isinstance(given, list) and is_transcript(given):
        return given
    reply = object_in(given)
    if reply.keys() & {"choices", "candidates"} or reply.get("object") == "response":
        with suppress(ValueError):
            return bodies.messages_received(reply)
    if is_transcript([reply]):
        return [reply]
    if reply.keys() & _OF_A_REPLY:
        return [{"role": "assistant"} | reply]
    is_blocks = isinstance(given, list) and all("type" in object_in(each) for each in given)
    return [] if given is None else [{"role": "assistant", "content": given if is_blocks else as_text(given)}]


def _request(fields: Fields) -> list[Any]:
    instructions = [each for name in _INSTRUCTIONS for each in bodies.instructions_of({name: fields.take(name)})]
    return [*instructions, *fields.take(next(name for name in _MESSAGES if is_transcript(fields.peek(name))))]


def _defines_a_tool(message: object) -> bool:
    """The handler for LangChain adds the tools on offer to the messages."""
    content = object_in(message, "content")
    is_a_schema = content.get("type") == "function" or content.keys() & {"input_schema", "parameters"}
    return bool(is_a_schema) and object_in(message).get("role") == "tool" and "tool_call_id" not in object_in(message)
