"""Anthropic's content blocks."""

from collections.abc import Mapping

from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.builder import Builder, Format
from rubric_engine.subjects.reading.formats.common import (
    add_result,
    read_attached,
    read_call_with_result,
    read_reasoning,
    read_result,
)


def _read_search_results(block: Fields, out: Builder) -> None:
    """Each page comes encrypted, for the model alone."""
    found = block.take("content")
    if isinstance(found, list):
        found = [_without_the_page(each) if isinstance(each, Mapping) else each for each in found]
    add_result(out, block.peek("tool_use_id"), None, found)


def _without_the_page(result: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in result.items() if name != "encrypted_content" and value is not None}


FORMAT = Format(
    "Anthropic",
    blocks={
        **dict.fromkeys(("thinking", "redacted_thinking"), read_reasoning),
        **dict.fromkeys(("image", "document", "container_upload"), read_attached),
        "tool_use": read_call_with_result,
        "tool_result": read_result,
        "web_search_tool_result": _read_search_results,
    },
)
