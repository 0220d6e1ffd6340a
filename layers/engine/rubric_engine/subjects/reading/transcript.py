"""A list of messages in any provider's format, as a transcript."""

from collections.abc import Mapping
from typing import Any

from rubric_engine import limits
from rubric_engine.subjects.parts import ChatMessage, Part
from rubric_engine.subjects.reading.builder import Builder, Format
from rubric_engine.subjects.reading.formats import autogen, langchain, openai_chat, pydantic_ai
from rubric_engine.subjects.reading.formats.choice import CHAT, claimant, format_of_transcript, read_block
from rubric_engine.subjects.reading.formats.common import AN_EXAMPLE, read_written_calls
from rubric_engine.subjects.reading.gathering import Gathering, past_the_limit
from rubric_engine.subjects.reading.written import as_fields

_SURE_FIELDS = ({"role"}, {"from", "value"}, {"Role", "Parts"}, {"step_id", "source", "message"})


def is_transcript(value: object) -> bool:
    return isinstance(value, list | tuple) and any(map(_is_a_message, value))


def is_data_with_roles(value: Any) -> bool:
    """Whether a list is an answer such as `[{"name": "Ann", "role": "admin"}]`, which only resembles a transcript."""
    return all(
        isinstance(item, Mapping) and "role" in item and openai_chat.CONTENT_FIELDS.isdisjoint(item)
        for item in filter(_is_a_message, value)
    )


def _is_a_message(given: object) -> bool:
    item = as_fields(given)
    if not isinstance(item, Mapping):
        return isinstance(item, ChatMessage)
    if any(item.keys() >= names for names in _SURE_FIELDS):
        return True
    if item.get("type") == "function_call" or langchain.is_a_message(item):
        return True
    return claimant(item) in (pydantic_ai.FORMAT, autogen.FORMAT)


def read_transcript(given: object, gathering: Gathering) -> list[ChatMessage]:
    """Message `n` of the list is message `n` of the transcript, unless one holds the words of several roles."""
    if not isinstance(given, list | tuple):
        raise ValueError(f"should be a list of chat messages, such as [{AN_EXAMPLE}]")
    if not given:
        raise ValueError("the list of messages is empty")
    _check_count(len(given))
    listed = list(map(as_fields, given))
    claimants = list(map(claimant, listed))
    usual = format_of_transcript(claimants)
    reader = TranscriptReader(gathering)
    messages: list[ChatMessage] = []
    for message, own in zip(listed, claimants, strict=True):
        with gathering.at(f"message {len(messages)}"):
            messages += reader.messages(message, own or usual)
    _check_count(len(messages))
    return messages


def _check_count(count: int) -> None:
    if count > limits.SUBJECT_MESSAGES:
        raise past_the_limit(limits.SUBJECT_MESSAGES, "messages")


class TranscriptReader:
    """Reads one conversation's messages in order, so that each result finds the call that it answers."""

    def __init__(self, gathering: Gathering, text_may_hold_calls: bool = True) -> None:
        self._out = Builder(gathering, read_block)
        self._text_may_hold_calls = text_may_hold_calls

    def message(self, given: object) -> ChatMessage:
        """If it holds the words of several roles, they all go under the last."""
        fields = as_fields(given)
        *earlier, last = self.messages(fields, claimant(fields) or CHAT)
        return last.replace(parts=[part for each in (*earlier, last) for part in each.parts]) if earlier else last

    def messages(self, given: object, format_: Format) -> list[ChatMessage]:
        out = self._out
        if isinstance(given, ChatMessage) or (isinstance(given, Mapping) and "Parts" in given):
            parts = given.parts if isinstance(given, ChatMessage) else given["Parts"]
            out.gathering.count_parts(len(parts) if isinstance(parts, list | tuple) else 0)
            return [ChatMessage.model_validate(given)]
        if not isinstance(given, Mapping) or format_.message is None:
            raise ValueError(f"should be a chat message, such as {AN_EXAMPLE}")
        try:
            out.read(given, format_.message, format_.bookkeeping)
        except RecursionError:
            raise ValueError("its blocks are nested too deeply") from None
        if out.is_written and self._text_may_hold_calls:
            read_written_calls(out)
        return out.take_messages()

    def call_id(self, part: Part) -> str | None:
        """The provider's id of a call or a result that this reader gave. Typed parts do not keep it."""
        return self._out.ids.get(id(part), (part, None))[1]
