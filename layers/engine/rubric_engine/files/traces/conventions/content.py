"""What one span records: its kind, and what the conventions' readers find in it. What no step uses is shown apart."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from rubric_engine.files.traces.spans import Span
from rubric_engine.files.traces.unused_fields import TOOL_NAMES, UnusedFields
from rubric_engine.files.values import first_of, json_or_text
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

Kind = Literal["model", "tool", "agent", "chain", "retriever"]
"""A chain is any other step of the application that has an input and an output."""

_OPERATIONS = ("gen_ai.operation.name", "llm.request.type", "ai.operationId")
_SPAN_KINDS = (
    *("openinference.span.kind", "traceloop.span.kind", "langsmith.span.kind"),
    *("langfuse.observation.type", "mlflow.spanType"),
)
_BY_OPERATION: dict[str, Kind] = {
    **dict.fromkeys(("chat", "text_completion", "generate_content"), "model"),
    **dict.fromkeys(("execute_tool", "ai.toolcall"), "tool"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow"), "agent"),
    **dict.fromkeys(("ai.generatetext", "ai.streamtext", "ai.generateobject", "ai.streamobject"), "agent"),
}
_BY_SPAN_KIND: dict[str, Kind] = {
    **dict.fromkeys(("llm", "generation", "chat_model"), "model"),
    **dict.fromkeys(("agent", "chain"), "chain"),
    "tool": "tool",
}
_RETRIEVING = {"retrieval", "retriever", "rerank", "reranker"}
_CHECKS = {"guardrail", "evaluator"}
_NO_CONVERSATION = {
    *("embeddings", "embedding", "ai.embed", "ai.embedmany", "ai.embed.doembed", "ai.embedmany.doembed"),
    *("create_agent", *_CHECKS, "execute_event_loop_cycle"),
}
_SIGNS_OF_A_MODEL = (
    *("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.prompt.0", "gen_ai.completion"),
    *("llm.input_messages", "llm.output_messages", "llm.request.type", "gen_ai.request.model"),
    *("gcp.vertex.agent.llm_request", "ai.prompt.messages"),
)
_SIGNS_OF_A_TOOL = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.call.result", "gcp.vertex.agent.tool_call_args"),
    *("ai.toolCall.args", "ai.toolCall.input", "tool_arguments", *TOOL_NAMES),
)
_NAMED_AS_A_TOOL = re.compile(
    r"(?:execute_tool|tools/call|running tool|tool[ _.]?call|ai\.toolCall|tool(?=:|$))(?:[: ]+(.*))?|(\S+)\.tool",
    re.IGNORECASE,
)

MERGED_TOOLS = "(merged tools)"
"""The tool's name on a span that only repeats the results of parallel calls."""


@dataclass(eq=False)
class SlotValue:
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
        self._found: list[SlotValue] = []
        self._rest: list[dict[str, Any]] = []

    def read(self, given: Mapping[str, Any], reader: Callable[[Fields], T]) -> T:
        """Reads attributes, or an object within one. What the reader does not take is left over."""
        read, rest = read_whole(given, reader, bookkeeping=())
        self._rest.append(rest)
        return read

    def offer(self, slot: Slot, place: str, value: Any, fault: str | None = None, has_holes: bool = False) -> None:
        is_an_empty_result = slot in ("output", "result") and value is not None
        if fault or is_an_empty_result or not says_nothing(value):
            self._found.append(SlotValue(slot, place, value, fault, has_holes))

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

    def first(self, *slots: Slot) -> SlotValue | None:
        """The value in the first of these slots that has any. A whole value comes before a faulty one."""
        offered = [found for slot in slots for found in self._found if found.slot == slot]
        return next((found for found in offered if not found.fault), offered[0] if offered else None)

    def unused_fields(self) -> Iterator[UnusedFields]:
        unused = ({found.place: found.value} for found in self._found if not found.is_used)
        return (UnusedFields(self.source, each) for each in (*self._rest, *unused) if each)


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


def kind_of(span: Span) -> Kind | None:
    attributes = span.attributes
    if attributes.get("gen_ai.tool.name") == MERGED_TOOLS:
        return None
    operation, span_kind = _operation_and_kind(span)
    stated = _BY_OPERATION.get(operation) or _BY_SPAN_KIND.get(span_kind)
    if operation.endswith((".dogenerate", ".dostream")):
        stated = "model"
    if stated == "tool":
        return None if _is_a_handoff(span) else stated
    if _RETRIEVING & {operation, span_kind}:
        return "retriever"
    if _NO_CONVERSATION & {operation, span_kind}:
        return None
    if stated:
        return stated
    if _looks_like_a_tool(span):
        return "tool"
    if any(name.startswith(("retrieval.documents.", "gen_ai.retrieval.documents")) for name in attributes):
        return "retriever"
    has_events = any(event.name.startswith("gen_ai.") for event in span.events)
    return "model" if has_events or any(name.startswith(_SIGNS_OF_A_MODEL) for name in attributes) else None


def _operation_and_kind(span: Span) -> tuple[str, str]:
    operation, kind = first_of(span.attributes, *_OPERATIONS), first_of(span.attributes, *_SPAN_KINDS)
    return str(operation).lower(), str(kind).strip('"').lower()


def is_a_check(span: Span) -> bool:
    return not _CHECKS.isdisjoint(_operation_and_kind(span))


def _is_a_handoff(span: Span) -> bool:
    """The OpenAI Agents SDK's record of what the model's own call, such as `transfer_to_orders`, brought about."""
    return span.name.startswith("handoff to ") and first_of(span.attributes, *TOOL_NAMES) is None


def _looks_like_a_tool(span: Span) -> bool:
    has_a_sign = first_of(span.attributes, *_SIGNS_OF_A_TOOL) is not None
    is_mcp = span.attributes.get("mcp.method.name") == "tools/call"
    return has_a_sign or is_mcp or _NAMED_AS_A_TOOL.fullmatch(span.name) is not None


def tool_in_name(span: Span) -> str:
    """The tool that a span is named after. Empty if the name says only that some tool ran."""
    if found := _NAMED_AS_A_TOOL.fullmatch(span.name):
        return (found[1] or found[2] or "").strip()
    return span.name.strip() if first_of(span.attributes, *_OPERATIONS, *_SPAN_KINDS) else ""


def agent_of(span: Span) -> str | None:
    name = first_of(span.attributes, "gen_ai.agent.name", "agent.name", "ai.telemetry.functionId")
    if name is None and span.attributes.get("openinference.span.kind") == "AGENT":
        name = span.name
    return str(name) if name else None
