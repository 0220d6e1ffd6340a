"""Inspect's messages: chat messages that say where they came from, and how a viewer shows each call."""

from collections.abc import Mapping
from typing import Any

from rubric_engine.subjects.reading.builder import Format
from rubric_engine.subjects.reading.formats import openai_chat


def _claims(message: Mapping[str, Any]) -> bool:
    return message.get("role") is not None and message.get("source") in ("input", "generate", "operator")


FORMAT = Format(
    "Inspect",
    claims=_claims,
    message=openai_chat.read_message,
    reads_plain_messages=True,
    bookkeeping=("source", "view", "internal"),
)
