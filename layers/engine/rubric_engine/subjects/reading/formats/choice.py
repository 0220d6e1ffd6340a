"""Which format reads a transcript, a message and a block."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format, Reader
from rubric_engine.subjects.reading.call_signs import looks_like_a_call
from rubric_engine.subjects.reading.formats import (
    anthropic,
    atif,
    autogen,
    converse,
    gemini,
    inspect,
    langchain,
    openai_chat,
    openai_responses,
    otel,
    pydantic_ai,
    sharegpt,
    swe_agent,
    vercel,
)
from rubric_engine.subjects.reading.formats.common import read_attached
from rubric_engine.subjects.reading.media import is_only_media
from rubric_engine.subjects.reading.written import as_fields

CHAT = openai_chat.FORMAT
# The first that claims a message reads it.
FORMATS = [
    each.FORMAT
    for each in (
        *(autogen, pydantic_ai, langchain, sharegpt, vercel, swe_agent, atif, inspect, openai_responses),
        *(openai_chat, anthropic, gemini, converse, otel),
    )
]

_USUAL_ROLES = ("user", "assistant", "tool", "system")
_OF_PLAIN_CHAT = frozenset({"role", "content", "name", "tool_calls", "tool_call_id"})
# Frameworks pass on their providers' blocks, so any message may hold any format's.
_TYPED = {kind: (reader, each.bookkeeping) for each in FORMATS for kind, reader in each.blocks.items()}
_KEYED = {key: reader for each in FORMATS for key, reader in each.keyed.items()}


def claimant(message: object) -> Format | None:
    """None for a plain chat message, which has nothing that only one format has."""
    if not isinstance(message, Mapping) or (message.keys() <= _OF_PLAIN_CHAT and message.get("role") in _USUAL_ROLES):
        return None
    return next((each for each in FORMATS if each.claims and each.claims(message)), None)


def format_of_transcript(claimants: Iterable[Format | None]) -> Format:
    """It reads the plain messages. In a mixed list, any other is read by the format that claims it."""
    return next((each for each in claimants if each and each.reads_plain_messages), CHAT)


def read_block(given: object, out: Builder) -> None:
    """One of a kind that is not known is shown as JSON."""
    if given is None or isinstance(given, str):
        out.text(given)
        return
    block = as_fields(given)
    if not isinstance(block, Mapping):
        _read_unknown(block, out)
        return
    kind = block.get("type") or block.get("kind")
    if isinstance(kind, str) and kind in _TYPED:
        out.read(block, *_TYPED[kind])
    elif found := _reader_of(block, kind):
        out.read(block, found)
    else:
        _read_unknown(block, out)


def _reader_of(block: Mapping[str, Any], kind: object) -> Reader | None:
    if isinstance(kind, str) and block.get("type") is not None:
        found = openai_responses.reader_by_ending(kind) or vercel.reader_by_beginning(kind)
        return found or (read_attached if is_only_media(block, as_part=True) else None)
    readers = [_KEYED[key] for key, value in block.items() if value is not None and key in _KEYED]
    if readers:
        return partial(_read_in_turn, list(dict.fromkeys(readers)))
    return read_attached if is_only_media(block, as_part=True) else None


def _read_in_turn(readers: list[Reader], block: Fields, out: Builder) -> None:
    for reader in readers:
        reader(block, out)


def _read_unknown(block: object, out: Builder) -> None:
    out.text(block)
    if looks_like_a_call(block):
        out.call("", block)
