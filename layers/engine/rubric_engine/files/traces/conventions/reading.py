"""Reads a span's attributes and events under every convention, since one span often mixes several."""

from functools import partial

from rubric_engine.files.traces.conventions import frameworks, genai, google_adk, numbered, openinference, vercel
from rubric_engine.files.traces.conventions.content import SpanContent
from rubric_engine.files.traces.conventions.kinds import Kind
from rubric_engine.files.traces.labels import Labels
from rubric_engine.files.traces.leftovers import TOOL_NAMES
from rubric_engine.files.traces.spans import Span
from rubric_engine.subjects.reading.accounting import Fields

_READERS = (genai.read, numbered.read, google_adk.read, vercel.read, openinference.read, frameworks.read)
_CALL_IDS = ("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id")


def content_of(span: Span, kind: Kind | None, labels: Labels) -> SpanContent:
    content = SpanContent(span)
    if kind == "model":  # Its name is that of the model or its maker, which a rule on words would take as said.
        content.source = "model call"
    content.read(span.attributes, partial(_attributes, kind, labels, content))
    for event in span.events:
        if not genai.is_a_message(event):
            is_a_sentence = " " in event.name.strip()
            given = {"event": event.name} | event.attributes if is_a_sentence else event.attributes
            content.read(given, partial(_event, kind, content))
    genai.read_message_events([event for event in span.events if genai.is_a_message(event)], content)
    content.read(span.other_fields, lambda _: None)
    return content


def _attributes(kind: Kind | None, labels: Labels, content: SpanContent, fields: Fields) -> None:
    labels.take_from(fields, content.span.attributes)
    if kind == "tool" or fields.peek(*TOOL_NAMES) == google_adk.MERGED_TOOLS:
        name = fields.take(*TOOL_NAMES, "traceloop.entity.name")
        content.tool = str(name) if name else None
        content.call_id = fields.take(*_CALL_IDS)
    for read in _READERS:
        read(fields, content)


def _event(kind: Kind | None, content: SpanContent, fields: Fields) -> None:
    if kind == "tool":
        content.call_id = content.call_id or fields.take(*_CALL_IDS)
    genai.read(fields, content)
