"""One trace's spans, each once, with its kind and what encloses it."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from rubric_engine.files.traces.spans import LogRecord, Span
from rubric_engine.files.traces.values import first_of

Kind = Literal["model", "tool", "agent", "chain"]

_BY_OPERATION: dict[str, Kind] = {
    "chat": "model",
    "text_completion": "model",
    "generate_content": "model",
    "execute_tool": "tool",
    "invoke_agent": "agent",
    "invoke_workflow": "agent",
}
_BY_SPAN_KIND: dict[str, Kind] = {"llm": "model", "tool": "tool", "agent": "chain", "chain": "chain"}
_NO_CONVERSATION = {
    *("embeddings", "embedding", "retrieval", "retriever", "rerank", "reranker"),
    *("create_agent", "guardrail", "evaluator", "execute_event_loop_cycle"),
}
_SIGNS_OF_A_MODEL = (
    *("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.prompt.0", "gen_ai.completion"),
    *("llm.input_messages", "llm.output_messages", "llm.request.type", "gen_ai.request.model"),
)


@dataclass(eq=False)
class Node:
    """`parent` is the nearest enclosing span that has a kind. A chain is OpenInference's span for any other step."""

    span: Span
    kind: Kind
    parent: "Node | None"
    agent: str | None


def distinct_spans(records: list[Span | LogRecord]) -> list[Span]:
    """Of a span that was exported twice, the fuller copy. Log records join their spans as events."""
    spans: dict[str, Span] = {}
    for span in (record for record in records if isinstance(record, Span)):
        spans[span.id] = max(spans.get(span.id, span), span, key=_fullness)

    logs = {repr(record): record for record in records if isinstance(record, LogRecord)}
    with_own_events = {
        span.id for span in spans.values() if any(each.name.startswith("gen_ai.") for each in span.events)
    }
    for log in logs.values():
        if log.event.name.startswith("gen_ai.") and log.span not in with_own_events:
            spans.setdefault(log.span, Span(log.span, None, "", log.time, log.time, {})).events.append(log.event)
    return list(spans.values())


def _fullness(span: Span) -> tuple[bool, int]:
    return span.end is not None, len(span.attributes) + len(span.events)


def nodes_of(spans: list[Span]) -> list[Node]:
    """Those that have a kind, each after its parent. A span whose parent is not in the file is a root."""
    children = defaultdict(list)
    for span in spans:
        children[span.parent].append(span)
    ids: set[str | None] = {span.id for span in spans}
    roots = [span for span in spans if span.parent not in ids]

    nodes = []
    visited = set()
    for root in (*roots, *spans):  # The second round reaches spans that are their own ancestors.
        waiting: list[tuple[Span, Node | None]] = [(root, None)]
        while waiting:
            span, parent = waiting.pop()
            if span in visited:
                continue
            visited.add(span)
            if kind := _kind_of(span):
                parent = Node(span, kind, parent, _agent_of(span) or (parent.agent if parent else None))
                nodes.append(parent)
            waiting += [(child, parent) for child in children[span.id]]
    return nodes


def _kind_of(span: Span) -> Kind | None:
    attributes = span.attributes
    operation = str(first_of(attributes, "gen_ai.operation.name", "llm.request.type")).lower()
    span_kind = str(first_of(attributes, "openinference.span.kind", "traceloop.span.kind")).lower()
    if _NO_CONVERSATION & {operation, span_kind}:
        return None
    if kind := _BY_OPERATION.get(operation) or _BY_SPAN_KIND.get(span_kind):
        return kind
    if "gen_ai.tool.name" in attributes:
        return "tool"
    has_events = any(event.name.startswith("gen_ai.") for event in span.events)
    return "model" if has_events or any(name.startswith(_SIGNS_OF_A_MODEL) for name in attributes) else None


def _agent_of(span: Span) -> str | None:
    name = first_of(span.attributes, "gen_ai.agent.name", "agent.name")
    if name is None and span.attributes.get("openinference.span.kind") == "AGENT":
        name = span.name
    return str(name) if name else None
