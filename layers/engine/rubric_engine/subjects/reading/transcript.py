"""A list of messages in any provider's format, as a transcript. Message `n` of the list is message `n` of it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rubric_engine import limits
from rubric_engine.subjects.parts import ChatMessage, Part
from rubric_engine.subjects.reading.blocks import Block, BlockReader, call_id_of, first_of, is_call, is_result
from rubric_engine.subjects.reading.gathering import Gathering, past_the_limit
from rubric_engine.subjects.reading.media import listed_images
from rubric_engine.subjects.reading.written import as_text
from rubric_engine.subjects.roles import normal_role

_LANGCHAIN_TYPES = {"human", "ai", "system", "tool"}
_BODIES = ("content", "parts", "value", "text")
_BESIDE_THE_BODY = ("tool_calls", "function_call", "refusal", "reasoning_content", "reasoning", "images")
_AN_EXAMPLE = '{"role": "user", "content": "Hi"}'


def is_transcript(value: object) -> bool:
    return isinstance(value, list | tuple) and any(map(_is_a_message, value))


def is_data_with_roles(value: Any) -> bool:
    """Whether a list is an answer such as `[{"name": "Ann", "role": "admin"}]`, which only resembles a transcript."""
    messages = filter(_is_a_message, value)
    return all(
        isinstance(item, Mapping) and "role" in item and "Content" not in item and not _has_a_body(item)
        for item in messages
    )


def _is_a_message(item: object) -> bool:
    if not isinstance(item, Mapping):
        return isinstance(item, ChatMessage)
    kind = item.get("type")
    is_typed = kind == "function_call" or (kind in ("human", "ai") and "content" in item)
    return is_typed or "role" in item or item.keys() >= {"from", "value"} or item.keys() >= {"Role", "Parts"}


def read_transcript(given: object, gathering: Gathering) -> list[ChatMessage]:
    if not isinstance(given, list | tuple):
        raise ValueError(f"should be a list of chat messages, such as [{_AN_EXAMPLE}]")
    if not given:
        raise ValueError("the list of messages is empty")
    if len(given) > limits.SUBJECT_MESSAGES:
        raise past_the_limit(limits.SUBJECT_MESSAGES, "messages")
    blocks = BlockReader(gathering)
    messages = []
    for index, message in enumerate(given):
        with gathering.at(f"message {index}"):
            messages.append(read_message(message, blocks))
    return messages


def read_content(content: object, role: str, gathering: Gathering) -> list[Part]:
    """One text or list of content blocks, in any provider's format, as the body of a message with this role."""
    return TranscriptReader(gathering).message({"role": role, "content": content}).parts


class TranscriptReader:
    """Reads one conversation's messages in order, so that each result finds the call that it answers."""

    def __init__(self, gathering: Gathering) -> None:
        self._blocks = _IdKeeper(gathering)

    def message(self, given: object) -> ChatMessage:
        return read_message(given, self._blocks)

    def call_id(self, part: Part) -> str | None:
        """The provider's id of a call or a result that this reader gave. Typed parts do not keep it."""
        return self._blocks.ids.get(id(part), (part, None))[1]


class _IdKeeper(BlockReader):
    def __init__(self, gathering: Gathering) -> None:
        super().__init__(gathering)
        self.ids: dict[int, tuple[Part, str]] = {}

    def call(self, block: object) -> list[Part]:
        return self._with_id(super().call(block), block)

    def result(self, block: Block) -> list[Part]:
        return self._with_id(super().result(block), block)

    def _with_id(self, parts: list[Part], block: object) -> list[Part]:
        call_id = call_id_of(block) if isinstance(block, Mapping) else None
        if call_id not in (None, ""):
            self.ids[id(parts[0])] = parts[0], str(call_id)
        return parts


def read_message(given: object, blocks: BlockReader) -> ChatMessage:
    if isinstance(given, ChatMessage) or (isinstance(given, Mapping) and "Parts" in given):
        return ChatMessage.model_validate(given)
    if not isinstance(given, Mapping):
        raise ValueError(f"should be a chat message, such as {_AN_EXAMPLE}")
    fields = {str(name).lower() if name in ("Role", "Content") else name: value for name, value in given.items()}
    kind = str(fields.get("type"))
    speaker = first_of(fields, "role", "from") or (kind if kind in _LANGCHAIN_TYPES else None)
    if speaker is None and "type" in fields:
        return _responses_item(fields, kind, blocks)
    if not isinstance(speaker, str):
        raise ValueError(f"should be a chat message, such as {_AN_EXAMPLE}")

    role = normal_role(speaker)
    name = fields.get("name") if role != "tool" else None
    blocks.is_written = role not in ("system", "developer", "user", "tool")
    return ChatMessage(role=role, name=as_text(name) if name else None, parts=_parts(fields, speaker, role, blocks))


def _parts(message: Block, speaker: str, role: str, blocks: BlockReader) -> list[Part]:
    if not _has_a_body(message):
        raise ValueError("it has neither content nor tool_calls")
    body = first_of(message, *_BODIES)
    if role == "assistant" and "call" in speaker.lower():
        return _shared_gpt_calls(body, blocks)
    if role == "tool" and not _holds_results(body):
        answers = {name: message.get(name) for name in ("tool_call_id", "name", "status", "is_error")}
        return blocks.result(answers | {"content": body})

    parts = blocks.reasoning(first_of(message, "reasoning_content", "reasoning"))
    parts += blocks.content(body)
    parts += blocks.content(message.get("refusal"))
    if field := listed_images(message):
        parts += [part for image in message[field] for part in blocks.image(image)]
    calls = message.get("tool_calls") or []
    for call in [*(calls if isinstance(calls, list | tuple) else [calls]), message.get("function_call")]:
        parts += blocks.call(call) if call else []
    return parts


def _has_a_body(message: Block) -> bool:
    return any(name in message for name in (*_BODIES, *_BESIDE_THE_BODY))


def _holds_results(body: object) -> bool:
    """Whether a tool's message wraps its result in a block, and is not the result itself."""
    blocks = [each for each in body if isinstance(each, Mapping)] if isinstance(body, list) else []
    return any(is_result(str(each.get("type"))) or each.keys() & {"toolResult", "functionResponse"} for each in blocks)


def _responses_item(item: Block, kind: str, blocks: BlockReader) -> ChatMessage:
    """OpenAI's Responses list calls, results and reasoning beside the messages, with no role."""
    if not (is_result(kind) or is_call(kind) or kind == "reasoning" or kind.startswith("mcp_")):
        raise ValueError(f"it has no role, and its type {kind[:40]!r} is not one that holds a call or a result")
    blocks.is_written = not is_result(kind)
    return ChatMessage(role="tool" if is_result(kind) else "assistant", parts=blocks.block(item))


def _shared_gpt_calls(value: Any, blocks: BlockReader) -> list[Part]:
    """One call or a list of them, as JSON. A call that a model wrote badly stays as text, to be judged as such."""
    with suppress(ValueError, RecursionError):
        calls = json.loads(value) if isinstance(value, str) else value
        return [part for call in (calls if isinstance(calls, list) else [calls]) for part in blocks.call(call)]
    return blocks.content(value)
