"""OpenInference: any span's input and output, retrievers' documents, and messages in numbered attributes.

The older GenAI names, such as `gen_ai.prompt.0.role`, are numbered in the same way.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from rubric_engine.files.traces.bodies import messages_received
from rubric_engine.files.traces.conventions.content import Slot, SlotValue, SpanContent, spelled_blocks
from rubric_engine.files.values import first_of, json_or_text, value_in
from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.transcript import is_transcript
from rubric_engine.subjects.reading.written import as_text

_CALLS_OF_THE_APPLICATION = ("function_call", "tool_call")

Names = dict[str, str]
"""The attributes of one numbered item, by what follows its number."""

_PREFIXES: tuple[tuple[Slot, str, str], ...] = (
    ("sent", "llm.input_messages", "user"),
    ("sent", "gen_ai.prompt", "user"),
    ("received", "llm.output_messages", "assistant"),
    ("received", "gen_ai.completion", "assistant"),
)
# OpenInference names a tool that OpenAI runs after the type of its item.
_HOSTED_TOOLS = {
    f"{name}_call": name
    for name in (
        *("web_search", "file_search", "tool_search", "code_interpreter", "image_generation"),
        *("computer", "shell", "local_shell", "apply_patch"),
    )
}
_NUMBER = re.compile(r"\.(\d{1,9})(?:\.|$)")
_WRAPPER = re.compile(r"^(message|message_content|tool_call)\.")


def read_openinference(fields: Fields, content: SpanContent) -> None:
    content.offer_each("input", fields, "input.value")
    content.offer_each("output", fields, "output.value")
    for prefix in ("retrieval.documents", "reranker.output_documents"):
        documents = attributes_under(prefix, content).values()
        content.offer("passages", prefix, [_document(fields, names) for names in documents])
    if fields.take("audio.url"):
        content.unread.append(("audio.url", "sound cannot be judged"))


def _document(fields: Fields, names: Names) -> dict[str, Any]:
    return {short.removeprefix("document."): json_or_text(fields.take(whole)) for short, whole in names.items()}


def messages_in_value(found: SlotValue, even_as_json: bool) -> list[Any]:
    """The messages in a span's input or output, which may be text, messages or the application's data."""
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


def data_in_value(found: SlotValue) -> object:
    value = value_in(found.value) if isinstance(found.value, str) else found.value
    if isinstance(value, dict):
        return {name: item for name, item in value.items() if name != "messages"}
    return value if isinstance(value, list) and not is_transcript(list(map(_langchain_message, value))) else None


def reply_with_hosted_calls(found: SlotValue) -> list[Any]:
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


def read_numbered(fields: Fields, content: SpanContent) -> None:
    """A message whose role the exporter dropped is left over."""
    for slot, prefix, role in _PREFIXES:
        if messages := attributes_under(prefix, content):
            kept = [names for names in messages.values() if fields.peek(names.get("role", ""))] or [*messages.values()]
            listed = [_message(_Item(fields, names), role, content) for names in kept]
            content.offer(slot, prefix, listed, has_holes=len(kept) <= max(messages))


def attributes_under(prefix: str, content: SpanContent) -> dict[int, Names]:
    return _by_number(prefix, ((name, name) for name in content.span.attributes if name.startswith(prefix)))


def _by_number(prefix: str, names: Iterable[tuple[str, str]]) -> dict[int, Names]:
    items: dict[int, Names] = {}
    for short, whole in names:
        if short.startswith(prefix) and (found := _NUMBER.match(short, len(prefix))):
            items.setdefault(int(found[1]), {})[_WRAPPER.sub("", short[found.end() :])] = whole
    return dict(sorted(items.items()))


class _Item:
    def __init__(self, fields: Fields, names: Names) -> None:
        self.names = names
        self._fields = fields

    def take(self, *names: str) -> Any:
        return self._fields.take(*(self.names[name] for name in names if name in self.names))

    def items(self, prefix: str) -> list["_Item"]:
        return [_Item(self._fields, names) for names in _by_number(prefix, self.names.items()).values()]


def _message(item: _Item, role: str, content: SpanContent) -> dict[str, Any]:
    calls = [_call(each) for each in item.items("tool_calls")]
    name = item.take("function_call_name", "function_call.name")
    arguments = item.take("function_call_arguments_json", "function_call.arguments")
    if name or arguments:
        calls.append({"name": name, "arguments": arguments})

    blocks = [block for each in item.items("contents") for block in _blocks(each, content, has_calls=bool(calls))]
    blocks += [_text(each.take("")) for each in item.items("content") if "" in each.names]  # The Claude Agent SDK's.
    return {
        "role": item.take("role") or role,
        "name": item.take("name"),
        "content": blocks or spelled_blocks(item.take("content", "user")),
        "refusal": item.take("refusal"),
        "tool_calls": calls or json_or_text(item.take("tool_calls")),
        "tool_call_id": item.take("tool_call_id"),
    }


def _call(item: _Item) -> dict[str, Any]:
    name = item.take("name", "function.name")
    return {
        "id": item.take("id"),
        "name": _HOSTED_TOOLS.get(str(name), name),
        "arguments": item.take("arguments", "function.arguments"),
    }


def _blocks(item: _Item, content: SpanContent, has_calls: bool) -> list[Any]:
    kind = item.take("type")
    if kind == "tool_use":
        return [] if has_calls else [{"type": "tool_use"} | _call(item)]
    blocks: list[Any] = []
    if text := item.take("text"):
        blocks.append({"type": "reasoning", "text": text} if kind in ("reasoning", "thinking") else _text(text))
    if words := item.take("document.content", "document.document.content"):
        blocks.append(_text(words))
    if transcript := item.take("audio.transcript", "audio.audio.transcript"):
        blocks.append(_text(transcript))
    if item.take("audio.url", "audio.audio.url") or (kind == "audio" and not transcript):
        content.unread.append(("its messages", "sound cannot be judged"))

    url = item.take("image.image.url", "image.url")
    if url is not None:
        blocks.append(_text(url) if url == "__REDACTED__" else {"type": "image_url", "image_url": {"url": url}})
    elif kind == "image":
        blocks.append(_text("[redacted image]"))
    elif not blocks and kind not in (None, "text", "reasoning", "thinking", "audio"):
        content.unread.append(("its messages", f"a part of the type {str(kind)[:40]!r} has no text"))
    return blocks


def _text(text: Any) -> dict[str, Any]:
    return {"type": "text", "text": text}
