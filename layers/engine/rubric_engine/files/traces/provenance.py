"""The `Time`, `TraceID` and `SpanID` of a trace's subject."""

from datetime import UTC, datetime, timedelta
from typing import Any

from rubric_engine.files.traces.span_tree import Node
from rubric_engine.files.traces.steps import Step
from rubric_engine.subjects.labels import fault_in

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECONDS_TO_THE_YEAR_2286 = 10**16


def provenance_of(trace: str, steps: dict[Node, Step]) -> dict[str, Any]:
    """Those that are valid. A span's id is of no use without its trace's."""
    fields = {}
    starts = [node.span.start for node in steps if node.span.start and node.span.start > 0]
    if starts and not fault_in("Time", time := _in_iso_8601(min(starts))):
        fields["Time"] = time
    if steps and _is_an_id("TraceID", trace):
        fields["TraceID"] = trace
        if _is_an_id("SpanID", span := _answering_span(steps)):
            fields["SpanID"] = span
    return fields


def _answering_span(steps: dict[Node, Step]) -> str:
    """The last model call or agent's run to end, or the outermost agent or chain around it."""
    node = max(steps, key=lambda each: (each.kind != "tool", steps[each].end, each.span.id))
    while node.parent:
        node = node.parent
    return node.span.id


def _is_an_id(field: str, given: str) -> bool:
    return bool(given.strip("0")) and not fault_in(field, given)


def _in_iso_8601(start: int) -> str:
    """A start is in nanoseconds, or a thousand or a million times that if the file counts milli- or microseconds."""
    microseconds = start // 1000
    while microseconds >= _MICROSECONDS_TO_THE_YEAR_2286:
        microseconds //= 1000
    return (_EPOCH + timedelta(microseconds=microseconds)).isoformat().replace("+00:00", "Z")
