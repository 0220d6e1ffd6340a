"""OpenInference's input and output of any span, and its retrievers' documents. Its messages are numbered."""

from contextlib import suppress
from typing import Any

from rubric_engine.files.traces.bodies import messages_received
from rubric_engine.files.traces.conventions.content import Found, SpanContent
from rubric_engine.files.traces.conventions.numbered import Names, attributes_under
from rubric_engine.files.traces.values import first_of, json_or_text, value_in
from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.transcript import is_transcript
from rubric_engine.subjects.reading.written import as_text

_CALLS_OF_THE_APPLICATION = ("function_call", "tool_call")


def read(fields: Fields, content: SpanContent) -> None:
    content.offer_each("input", fields, "input.value")
    content.offer_each("output", fields, "output.value")
    for prefix in ("retrieval.documents", "reranker.output_documents"):
        documents = attributes_under(prefix, content).values()
        content.offer("passages", prefix, [_document(fields, names) for names in documents])
    if fields.take("audio.url"):
        content.unread.append(("audio.url", "sound cannot be judged"))


def _document(fields: Fields, names: Names) -> dict[str, Any]:
    return {short.removeprefix("document."): json_or_text(fields.take(whole)) for short, whole in names.items()}


def messages_in_value(found: Found, even_as_json: bool) -> list[Any]:
    """It may be text, messages or the application's data. What stands beside any messages is left over."""
    value = json_or_text(found.value)
    if found.slot == "output" and isinstance(value, dict):
        with suppress(ValueError):
            if is_transcript(reply := messages_received(value)):
                return reply
    listed = value.get("messages") if isinstance(value, dict) else value
    messages = [_langchain_message(each) for each in listed] if isinstance(listed, list) else []
    if is_transcript(messages):
        return [*messages, *structured_response(value)] if found.slot == "output" else messages
    is_text = isinstance(value, str) and not value.lstrip().startswith(("{", "[{"))
    if not found.value or not (is_text or even_as_json):
        return []
    found.is_used = True
    return [{"role": "user" if found.slot == "input" else "assistant", "content": str(found.value)}]


def structured_response(state: object) -> list[Any]:
    """A LangGraph agent keeps it beside its messages."""
    answer = state.get("structured_response") if isinstance(state, dict) else None
    return [{"role": "assistant", "content": as_text(answer)}] if answer else []


def data_in_value(found: Found) -> object:
    value = value_in(found.value) if isinstance(found.value, str) else found.value
    if isinstance(value, dict):
        return {name: item for name, item in value.items() if name != "messages"}
    return value if isinstance(value, list) and not is_transcript(list(map(_langchain_message, value))) else None


def reply_with_hosted_calls(found: Found) -> list[Any]:
    """The raw reply, if the provider ran a tool in it. Numbered attributes leave out or respell such a call."""
    match json_or_text(found.value):
        case {"output": list() as blocks}:
            reply = blocks
        case {"role": "assistant", "content": list() as blocks} as message:
            reply = [{"role": "assistant", "content": blocks, "tool_calls": message.get("tool_calls")}]
        case {"generations": [[{"message": {"kwargs": {"content": list() as blocks} as message}}]]}:
            reply = [{"type": "ai", "content": blocks, "tool_calls": message.get("tool_calls")}]
        case _:
            return []
    kinds = (str(block.get("type")) for block in blocks if isinstance(block, dict))
    is_hosted = (kind.endswith(("_call", "_tool_use")) and kind not in _CALLS_OF_THE_APPLICATION for kind in kinds)
    return reply if any(is_hosted) else []


def _langchain_message(message: Any) -> Any:
    inner = first_of(message, "kwargs", "data") if isinstance(message, dict) else None
    return inner if isinstance(inner, dict) and "content" in inner else message
