"""One trace's spans, each once, with its kind, what encloses it, and its content under every convention."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from rubric_engine.files.traces.conventions.content import (
    MERGED_TOOLS,
    Kind,
    SpanContent,
    agent_of,
    is_a_check,
    kind_of,
)
from rubric_engine.files.traces.conventions.frameworks import read_frameworks, read_google_adk, read_vercel
from rubric_engine.files.traces.conventions.genai import is_a_message, read_genai, read_message_events
from rubric_engine.files.traces.conventions.openinference import read_numbered, read_openinference
from rubric_engine.files.traces.labels import Labels
from rubric_engine.files.traces.spans import LogRecord, Span
from rubric_engine.files.traces.unused_fields import TOOL_NAMES
from rubric_engine.files.values import json_or_text
from rubric_engine.subjects.reading.accounting import Fields

_STEPS = ("model", "tool", "retriever")

_READERS = (read_genai, read_numbered, read_google_adk, read_vercel, read_openinference, read_frameworks)
_CALL_IDS = ("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id")


@dataclass(eq=False)
class Node:
    """A span that has a kind. `parent` is the nearest such around it, other than a retriever's."""

    span: Span
    kind: Kind
    content: SpanContent
    parent: "Node | None"
    agent: str | None
    is_in_a_check: bool


class SpanTree:
    """`nodes` each come after their parent. `contents` are those of every span, of any kind, and of every copy."""

    def __init__(self, records: list[Span | LogRecord], labels: Labels) -> None:
        self.spans, copies = _distinct(records)
        self.nodes: list[Node] = []
        self.contents: list[SpanContent] = []
        self._labels = labels
        self._ids: set[str | None] = {span.id for span in self.spans}
        self._kinds_of_roots: dict[Span, Kind | None] = {}
        self._walk()
        self.contents += [content_of(span, None, labels) for span in copies]

    def _walk(self) -> None:
        children = defaultdict(list)
        for span in self.spans:
            children[span.parent].append(span)
        visited = set()
        roots = [span for span in self.spans if span.parent not in self._ids]
        for root in (*roots, *self.spans):  # The second round reaches spans that are their own ancestors.
            waiting: list[tuple[Span, Node | None, bool]] = [(root, None, False)]
            while waiting:
                span, parent, is_in_a_check = waiting.pop()
                if span in visited:
                    continue
                visited.add(span)
                node = self._read(span, parent, is_in_a_check)
                if node and (node.kind in _STEPS or node.content.first("sent", "received", "input", "output")):
                    self._kinds_of_roots.setdefault(root, node.kind if span is root else None)
                parent = node if node and node.kind != "retriever" else parent
                is_in_a_check |= is_a_check(span)
                waiting += [(child, parent, is_in_a_check) for child in children[span.id]]

    def _read(self, span: Span, parent: Node | None, is_in_a_check: bool) -> Node | None:
        kind = kind_of(span)
        self.contents.append(content_of(span, kind, self._labels))
        if kind is None:
            return None
        self.nodes.append(Node(span, kind, self.contents[-1], parent, _agent_name(span, parent), is_in_a_check))
        return self.nodes[-1]

    def orphans(self) -> Iterator[Span]:
        """The spans whose parent is missing, except for one span that encloses the whole run.

        That one may have been called by a service that exports elsewhere, or by a handler that had not yet returned.
        """
        for root, kind in self._kinds_of_roots.items():
            is_cut_off = root.parent and root.parent not in self._ids and not root.has_remote_parent
            if is_cut_off and (kind in _STEPS or len(self._kinds_of_roots) > 1):
                yield root


def _distinct(records: list[Span | LogRecord]) -> tuple[list[Span], list[Span]]:
    """Each span once, the fuller if it was exported twice, and then the other copies. Log records join their spans."""
    given = [record for record in records if isinstance(record, Span)]
    spans: dict[str, Span] = {}
    for span in given:
        spans[span.id] = max(spans.get(span.id, span), span, key=_fullness)
    copies = [span for span in given if span is not spans[span.id] and vars(span) != vars(spans[span.id])]

    logs = {repr(record): record for record in records if isinstance(record, LogRecord)}
    with_own_events = {
        span.id for span in spans.values() if any(each.name.startswith("gen_ai.") for each in span.events)
    }
    for log in logs.values():
        if log.span in with_own_events:
            copies.append(Span(log.span, None, spans[log.span].name, log.time, log.time, {}, [log.event]))
        else:
            spans.setdefault(log.span, Span(log.span, None, "", log.time, log.time, {})).events.append(log.event)
    return list(spans.values()), copies


def _fullness(span: Span) -> tuple[bool, int]:
    return span.end is not None, len(span.attributes) + len(span.events)


def _agent_name(span: Span, parent: Node | None) -> str | None:
    """The Claude Agent SDK names each sub-agent after the tool that starts it, and its real name is an argument."""
    name = agent_of(span)
    if name and parent and name == parent.content.tool and (given := parent.content.first("arguments", "input")):
        arguments = json_or_text(given.value)
        return str(arguments.get("subagent_type") or name) if isinstance(arguments, dict) else name
    return name or (parent.agent if parent else None)


def content_of(span: Span, kind: Kind | None, labels: Labels) -> SpanContent:
    content = SpanContent(span)
    if kind == "model":  # Its name is that of the model or its maker, which a rule on words would take as said.
        content.source = "model call"
    content.read(span.attributes, partial(_read_attributes, kind, labels, content))
    for event in span.events:
        if not is_a_message(event):
            is_a_sentence = " " in event.name.strip()
            given = {"event": event.name} | event.attributes if is_a_sentence else event.attributes
            content.read(given, partial(_read_event, kind, content))
    read_message_events([event for event in span.events if is_a_message(event)], content)
    content.read(span.other_fields, lambda _: None)
    return content


def _read_attributes(kind: Kind | None, labels: Labels, content: SpanContent, fields: Fields) -> None:
    labels.take_from(fields, content.span.attributes)
    if kind == "tool" or fields.peek(*TOOL_NAMES) == MERGED_TOOLS:
        name = fields.take(*TOOL_NAMES, "traceloop.entity.name")
        content.tool = str(name) if name else None
        content.call_id = fields.take(*_CALL_IDS)
    for read in _READERS:
        read(fields, content)


def _read_event(kind: Kind | None, content: SpanContent, fields: Fields) -> None:
    if kind == "tool":
        content.call_id = content.call_id or fields.take(*_CALL_IDS)
    read_genai(fields, content)
