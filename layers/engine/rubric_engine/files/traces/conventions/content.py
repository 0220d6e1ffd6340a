"""What the conventions' readers find in one span. Whatever no step then uses is left over."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from rubric_engine.files.traces.leftovers import Leftover
from rubric_engine.files.traces.spans import Span
from rubric_engine.files.traces.values import json_or_text
from rubric_engine.subjects.reading.accounting import Fields, read_whole, says_nothing

T = TypeVar("T")

Slot = Literal["instructions", "sent", "received", "input", "output", "arguments", "result", "passages"]
"""The first three hold chat messages. `input` and `output` are those of any span, in whatever form."""

_TEXT_FIELDS = {"type", "text", "cache_control", "citations", "annotations"}
_BLOCK_TYPES = (
    *("tool_use", "tool_result", "server_tool_use", "thinking"),
    *("image", "image_url", "input_audio", "document", "file"),
)
_BLOCK_NAMES = {"toolUse", "toolResult", "reasoningContent", "cachePoint", "image", "document", "video"}


@dataclass(eq=False)
class Found:
    """`place` is the attribute or the events that held it. With a `fault`, `value` is what cannot be read."""

    slot: Slot
    place: str
    value: Any
    fault: str | None = None
    has_holes: bool = False
    is_used: bool = False


class SpanContent:
    """A span may hold the same thing under several conventions. The first to be offered is the one that is used."""

    def __init__(self, span: Span) -> None:
        self.span = span
        self.source = span.name or span.place
        self.tool: str | None = None
        self.call_id: Any = None
        self.unread: list[tuple[str, str]] = []
        """The place and the reason of what is known to be there, and cannot be shown."""
        self._found: list[Found] = []
        self._rest: list[dict[str, Any]] = []

    def read(self, given: Mapping[str, Any], reader: Callable[[Fields], T]) -> T:
        """Reads attributes, or an object within one. What the reader does not take is left over."""
        read, rest = read_whole(given, reader, bookkeeping=())
        self._rest.append(rest)
        return read

    def offer(self, slot: Slot, place: str, value: Any, fault: str | None = None, has_holes: bool = False) -> None:
        is_an_empty_result = slot in ("output", "result") and value is not None
        if fault or is_an_empty_result or not says_nothing(value):
            self._found.append(Found(slot, place, value, fault, has_holes))

    def offer_each(self, slot: Slot, fields: Fields, *names: str) -> None:
        for name in filter(fields.has, names):
            self.offer(slot, name, fields.take(name))

    def decoded(self, slot: Slot, place: str, given: Any) -> Any:
        """The value of an attribute that has to be JSON. If it is not, that is offered as a fault, and this is None."""
        try:
            return json.loads(given) if isinstance(given, str) and given else given
        except json.JSONDecodeError as broken:
            fault = f"not valid JSON at character {broken.pos:,} of {len(given):,}, so it may have been cut short"
            self.offer(slot, place, given, fault)
            return None

    def first(self, *slots: Slot) -> Found | None:
        """From the first of these slots that has any. One that is whole comes before one that is not."""
        offered = [found for slot in slots for found in self._found if found.slot == slot]
        return next((found for found in offered if not found.fault), offered[0] if offered else None)

    def leftovers(self) -> Iterator[Leftover]:
        unused = ({found.place: found.value} for found in self._found if not found.is_used)
        return (Leftover(self.source, each) for each in (*self._rest, *unused) if each)


def spelled_blocks(content: Any) -> Any:
    """An attribute cannot hold a provider's blocks, so they come as JSON. Other JSON is just what was said."""
    blocks = json_or_text(content)
    return blocks if isinstance(blocks, list) and blocks and all(map(_is_a_block, blocks)) else content


def _is_a_block(item: object) -> bool:
    if not isinstance(item, dict):
        return False
    is_text = "text" in item and item.get("type", "text") == "text" and item.keys() <= _TEXT_FIELDS
    is_named = len(item) == 1 and item.keys() <= _BLOCK_NAMES and isinstance(next(iter(item.values())), dict)
    return is_text or is_named or item.get("type") in _BLOCK_TYPES


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if says_nothing(value) else [value]
