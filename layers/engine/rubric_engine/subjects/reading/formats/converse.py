"""Bedrock Converse's content blocks, each named by its one field."""

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format
from rubric_engine.subjects.reading.formats.common import (
    read_attached,
    read_call,
    read_nothing,
    read_reasoning,
    read_result,
    within,
)


def _read_cited(block: Fields, out: Builder) -> None:
    out.content(block.take("content"))


FORMAT = Format(
    "Bedrock Converse",
    keyed={
        "json": lambda block, out: out.text(block.take("json")),
        "toolUse": within(read_call, "toolUse"),
        "toolResult": within(read_result, "toolResult"),
        "reasoningContent": within(read_reasoning, "reasoningContent"),
        "citationsContent": within(_read_cited, "citationsContent"),
        "cachePoint": read_nothing,
        **dict.fromkeys(("image", "document", "video", "audio"), read_attached),
    },
)
