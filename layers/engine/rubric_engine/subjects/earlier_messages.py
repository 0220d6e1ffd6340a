"""Chat messages in `Input` or `Reference`. Each is shown after a tag with the nonce, so none can forge another."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rubric_engine.subjects.layout import tag
from rubric_engine.subjects.reading.written import as_text


class EarlierMessage(NamedTuple):
    """`fields` is the JSON of all that it has beside its role and its text, such as its tool calls."""

    role: str | None
    text: str
    fields: str = ""


def earlier_messages(value: object) -> list[EarlierMessage]:
    """Empty unless the value is a list with a chat message in it."""
    if not isinstance(value, list) or not any(map(_is_a_message, value)):
        return []
    return [_read(each) if isinstance(each, dict) else EarlierMessage(None, as_text(each)) for each in value]


def _is_a_message(item: object) -> bool:
    return isinstance(item, dict) and {name.lower() for name in item} >= {"role", "content"}


def _read(message: dict[str, Any]) -> EarlierMessage:
    rest = dict(message)
    role, text = _take_text(rest, "role"), _take_text(rest, "content")
    return EarlierMessage(role, text or "", as_text(rest) if rest else "")


def _take_text(fields: dict[str, Any], wanted: str) -> str | None:
    name = next((name for name, value in fields.items() if name.lower() == wanted and isinstance(value, str)), None)
    return None if name is None else str(fields.pop(name))


def tagged_texts(messages: Sequence[EarlierMessage], nonce: str) -> Iterator[tuple[str, str]]:
    """Each text with the tag that goes before it."""
    for index, message in enumerate(messages):
        yield tag(nonce, "message", index, message.role), message.text
        if message.fields:
            yield tag(nonce, "fields"), message.fields
