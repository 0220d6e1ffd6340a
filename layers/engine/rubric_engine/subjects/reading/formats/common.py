"""Texts, reasoning, calls and results, which differ between formats only in the names of their fields."""

from collections.abc import Mapping
from typing import Any

from rubric_engine.subjects.parts import full_name
from rubric_engine.subjects.reading.accounting import Fields, names_called_in, says_nothing, written_calls
from rubric_engine.subjects.reading.builder import Builder, Reader
from rubric_engine.subjects.reading.media import is_attachment, is_only_media
from rubric_engine.subjects.reading.written import as_fields, as_text, json_or_none

AN_EXAMPLE = '{"role": "user", "content": "Hi"}'
CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "toolCallId", "source_call_id", "id")
TOOL_NAMES = ("name", "toolName", "tool_name", "function_name", "function")
ARGUMENTS = ("arguments", "partial_json", "input", "args", "parameters", "params", "rawInput", "server_tool_call")
OUTPUTS = ("content", "output", "response", "result", "server_tool_call_response")

_THOUGHTS = ("thinking", "reasoningText", "reasoning_content", "text", "reasoning", "content", "summary")
_TEXT_KINDS = (None, "text", "input_text", "output_text")
_OF_A_TEXT_BLOCK = {"type", "text", "annotations", "citations", "cache_control", "id", "index", "extras"}


def speaker_of(message: Fields, *names: str) -> str:
    speaker = message.take(*names)
    if not isinstance(speaker, str):
        raise ValueError(f"should be a chat message, such as {AN_EXAMPLE}")
    return speaker


def listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if says_nothing(value) else [value]


def within(reader: Reader, *names: str) -> Reader:
    """Reads the object in the block's field of this name, or else the block itself."""
    return lambda block, out: reader(block.open(*names) or block, out)


def read_nothing(block: Fields, out: Builder) -> None:
    """Reads a block that only marks a place."""


def read_aside(block: Fields, out: Builder) -> None:
    """Reads a block that a program added, and nobody said."""
    out.aside({name: value for name, value in block.take_whole().items() if value is not None})


def read_text(block: Fields, out: Builder) -> None:
    out.text(block.take("text", "content", "refusal", "json"))


def read_attached(block: Fields, out: Builder) -> None:
    source = (block.open("document") or block).open("source")
    if source and isinstance(source.peek("content"), list):
        out.content(source.take("content"))
    elif source and source.peek("type") == "content":
        out.text(source.take("content"))
    else:
        out.media(block)


def read_reasoning(block: Fields, out: Builder) -> None:
    """Encrypted reasoning is a signature, and has nothing to read."""
    if block.take("redacted") is True:
        block.take("reasoning")
    out.reasoning("\n".join(thoughts_in(block, out)))


def thoughts_in(block: Fields, out: Builder, is_inner: bool = False) -> list[str]:
    if block.peek("type") in ("redacted_thinking", "redacted-reasoning", "reasoning.encrypted", "redacted"):
        block.take("data")
    thoughts: list[str] = []
    for name in filter(block.has, _THOUGHTS):
        inner = None if is_inner else block.open(name)
        thoughts += thoughts_in(inner, out, True) if inner else listed_thoughts(block.take(name), out, is_inner)
    return list(dict.fromkeys(thoughts))


def listed_thoughts(given: object, out: Builder, is_inner: bool = False) -> list[str]:
    thoughts: list[str] = []
    pieces = listed(given)
    out.collector.count_parts(len(pieces))
    for piece in pieces:
        if isinstance(piece, Mapping) and not is_inner:
            out.read(piece, lambda fields, out: thoughts.extend(thoughts_in(fields, out, True)))
        elif not says_nothing(piece):
            thoughts.append(as_text(piece))
    return thoughts


def read_calls(given: object, out: Builder, may_repeat: bool = True) -> None:
    """A field that holds one call or a list of them. They may be calls that the message has given already."""
    calls = listed(given)
    out.collector.check_parts(len(calls))
    if calls and may_repeat:
        out.may_repeat_calls()
    for call in calls:
        _read_any_call(call, out)


def _read_any_call(given: object, out: Builder) -> None:
    call = as_fields(given)
    if isinstance(call, Mapping) and call:
        out.read(call, read_call)
    elif not says_nothing(call):
        out.call("", call)


def read_call(call: Fields, out: Builder) -> None:
    """Reads a tool call. One with no name is shown whole, under an empty name."""
    function = call.open("function", "custom") or call
    name = function.take(*TOOL_NAMES)
    if not isinstance(name, str) or not name:
        out.call("", call.take_whole(), call.peek(*CALL_IDS))
        return
    if isinstance(call.peek("namespace"), str):
        name = full_name(call.take("namespace"), name)
    arguments = function.take(*ARGUMENTS)
    if function.has("parsed_arguments") and function.peek("parsed_arguments") == json_or_none(arguments):
        function.take("parsed_arguments")
    out.call(name, arguments, call.peek(*CALL_IDS))
    if arguments is None and (rest := function.take_rest()):
        # These may be its arguments, and a rule must not find that it had none.
        out.call("", rest)


def read_call_with_result(call: Fields, out: Builder) -> None:
    """A tool that the provider runs may have its result in the same block."""
    output, error = call.take("output", "result"), call.take("error")
    read_call(call, out)
    if output is not None or error is not None:
        add_result(out, call.peek(*CALL_IDS), None, output, error)


def read_result(block: Fields, out: Builder) -> None:
    call_id, name = block.peek(*CALL_IDS), block.take(*TOOL_NAMES)
    if isinstance(name, str) and isinstance(block.peek("namespace"), str):
        name = full_name(block.take("namespace"), name)
    add_result(out, call_id, name, block.take(*OUTPUTS), block.take("error"), is_marked_as_failed(block))


def is_marked_as_failed(block: Fields) -> bool:
    return bool(block.take("is_error", "isError")) or block.peek("status") in ("error", "failed")


def add_result(
    out: Builder, call_id: object, name: object, output: object, error: object = None, is_error: bool = False
) -> None:
    with out.result(call_id, name, is_error or bool(error)):
        read_output(output, out)
        if error and error is not True:
            out.tool_text(error)


def read_output(output: object, out: Builder) -> None:
    """A tool's own data may have fields called `type` or `text` too, and has to be shown whole."""
    if isinstance(output, str):
        out.tool_text(output)
        return
    items = [as_fields(each) for each in listed(output)]
    is_listed = isinstance(output, list | tuple)
    if not any(map(_is_media, items)) and not (is_listed and items and all(map(_is_words, items))):
        out.text(output)
        return
    out.collector.count_parts(len(items))
    for item in items:
        if _is_media(item):
            out.read(item, read_attached)
        elif _is_words(item):
            out.read(item, lambda block, out: out.tool_text(block.take("text", "json")))
        else:
            out.text(item)


def _is_words(item: object) -> bool:
    if not isinstance(item, Mapping):
        return False
    filled = {name for name, value in item.items() if value is not None}
    is_text = "text" in filled and item.get("type") in _TEXT_KINDS and filled <= _OF_A_TEXT_BLOCK
    return (is_text and ("type" in filled or "id" not in filled)) or filled == {"json"}


def _is_media(item: object) -> bool:
    return isinstance(item, Mapping) and (is_only_media(item, as_part=False) or is_attachment(item, by_address=True))


def read_written_calls(out: Builder) -> None:
    """Calls that a model wrote out in this message's text, which nothing parsed. The text stays as it is."""
    texts = out.texts()
    for number, call in enumerate(call for text in texts for call in written_calls(text)):
        if not number:
            out.may_repeat_calls()
        read_calls(call.given, out, may_repeat=False)
    if spelled := [(text, names) for text in texts if (names := names_called_in(text))]:
        made = {call.name for call in out.calls_made()}
        for text, names in spelled:
            if "" not in made and not made.issuperset(map(as_text, names)):
                out.call("", text)
