"""Spans in one shape, from OTLP JSON, from Jaeger's JSON, or from the plain objects that SDKs and backends write."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from rubric_engine import limits
from rubric_engine.files.traces.labels import labels_among
from rubric_engine.files.values import first_of
from rubric_engine.subjects.labels import utc_time

Attributes = dict[str, Any]

_TRACE_IDS = ("traceId", "trace_id", "context.trace_id", "traceID")
_SPAN_IDS = ("spanId", "span_id", "context.span_id", "spanID")
_PARENT_IDS = ("parentSpanId", "parent_span_id", "parentId", "parent_id")
_DROPPED = ("droppedAttributesCount", "dropped_attributes_count", "droppedEventsCount", "dropped_events_count")
_HOLDERS = (
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans"),
    *("resourceLogs", "resource_logs", "scopeLogs", "scope_logs", "logRecords", "log_records"),
    *("spans", "traces", "trace", "data", "result"),
)
_BESIDE_SPANS = {"resource", "scope", "instrumentationLibrary", "resourceMetrics"}
_KNOWN_FIELDS = {
    *(*_TRACE_IDS, *_SPAN_IDS, *_PARENT_IDS, *_DROPPED, "context", "name", "attributes", "events", "span_events"),
    *("startTimeUnixNano", "start_time_unix_nano", "endTimeUnixNano", "end_time_unix_nano"),
    *("status", "status_code", "status_message", "traceState", "trace_state", "flags", "links"),
    *("resource", "scope", "instrumentation_scope", "instrumentationScope"),
}
_REMOTE_PARENT = 0x300
_HEX_ID = re.compile(r"(?:0x)?([0-9a-f]{16}|[0-9a-f]{32})", re.IGNORECASE)
_BASE64_ID = re.compile(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_OF_JAEGER = {
    *("traceID", "spanID", "parentSpanID", "operationName", "references", "startTime", "duration"),
    *("tags", "logs", "process", "processID", "warnings"),
}


class Event(NamedTuple):
    name: str
    attributes: Attributes


@dataclass(eq=False)
class Span:
    """Times are whole numbers in one unit. `error` is None unless it failed.

    `resource` has only what goes in `Meta`. `other_fields` stood beside its attributes, and are no part of OTLP.
    """

    id: str
    parent: str | None
    name: str
    start: int | None
    end: int | None
    attributes: Attributes
    events: list[Event] = field(default_factory=list)
    error: str | None = None
    has_dropped: bool = False
    has_remote_parent: bool = False
    resource: Attributes = field(default_factory=dict)
    other_fields: Attributes = field(default_factory=dict)

    @property
    def place(self) -> str:
        return f"span {self.id[:40]} ({self.name[:60]})" if self.name else f"span {self.id[:40]}"


class LogRecord(NamedTuple):
    """An event that was exported apart from its span."""

    span: str
    time: int | None
    event: Event


class Lost(NamedTuple):
    """Stands for spans of a trace that cannot be read."""

    place: str
    reason: str


def records_in(value: object, depth: int = 0, resource: object = None) -> Iterator[object]:
    """What stands where a span or a log record should, through any of the wrappers of OTLP and the backends."""
    if depth > limits.NESTING:
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from records_in(item, depth + 1, resource)
    elif not isinstance(value, dict):
        yield value
    elif "processes" in value and isinstance(value.get("spans"), list):
        yield from _jaeger_spans(value)
    elif holders := [name for name in _HOLDERS if name in value and not _own_id(value, _SPAN_IDS)]:
        held = [value[name] for name in holders if value[name]]
        yield from records_in(held, depth + 1, value.get("resource") or resource)
    elif trace_of(value) or (value and value.keys().isdisjoint(_BESIDE_SPANS)) or "name" in value:
        yield {"resource": resource} | value if resource else value


def trace_of(record: object) -> str | None:
    return _own_id(record, _TRACE_IDS) if isinstance(record, dict) else None


def is_log_record(record: object) -> bool:
    has_no_start = isinstance(record, dict) and _time(record, "start") is None
    return has_no_start and isinstance(record, dict) and bool(record.keys() & {"body", "eventName", "event_name"})


def read_record(record: dict[str, Any], place: str) -> Span | LogRecord | Lost:
    """A span with no id is known by its place in the file."""
    span_id = _own_id(record, _SPAN_IDS) or f"at {place}"
    try:
        if is_log_record(record):
            return _log_record(record)
        return _span(_from_jaeger(record) if _is_from_jaeger(record) else record, span_id)
    except ValueError as fault:
        return Lost(f"span {span_id[:40]}", str(fault))
    except RecursionError:
        return Lost(f"span {span_id[:40]}", "its attributes are nested too deeply")


def _span(record: dict[str, Any], span_id: str) -> Span:
    attributes = _attributes(record.get("attributes"))
    given_events = [each for name in ("events", "span_events") for each in _objects(record.get(name), "events")]
    events = [_event(each) for each in given_events]
    parent = plain_id(first_of(record, *_PARENT_IDS))
    flags, resource = record.get("flags"), record.get("resource")
    resource = resource.get("attributes", resource) if isinstance(resource, dict) else None
    return Span(
        id=span_id,
        parent=parent if parent and parent.strip("0") else None,
        name=str(record.get("name") or ""),
        start=_instant(_time(record, "start")),
        end=_instant(_time(record, "end")),
        attributes=attributes,
        events=events,
        error=_error(record, attributes, events),
        has_dropped=any(each.get(name) not in (None, 0, "0") for each in (record, *given_events) for name in _DROPPED),
        has_remote_parent=isinstance(flags, int) and flags & _REMOTE_PARENT == _REMOTE_PARENT,
        resource=labels_among(_attributes(resource)),
        other_fields={name: value for name, value in record.items() if name not in _KNOWN_FIELDS},
    )


def _log_record(record: dict[str, Any]) -> LogRecord:
    name, attributes = _event(record)
    body = _plain(record.get("body"))
    holder = "gen_ai.event.content" if name.startswith("gen_ai.") else "log"
    held = body if isinstance(body, dict) else {} if body is None else {holder: body}
    time = _instant(first_of(record, "timeUnixNano", "time_unix_nano", "timestamp"))
    return LogRecord(_own_id(record, _SPAN_IDS) or "", time, Event(name, attributes | held))


def plain_id(given: object) -> str | None:
    """Hexadecimal in lower case, which exporters also write in capitals, after 0x, or as base64."""
    if not isinstance(given, str | int) or not str(given).strip():
        return None
    text = str(given).strip()
    if found := _HEX_ID.fullmatch(text):
        return found[1].lower()
    return base64.b64decode(text).hex() if _BASE64_ID.fullmatch(text) else text


def _own_id(record: dict[str, Any], names: tuple[str, ...]) -> str | None:
    context = record.get("context")
    return plain_id(first_of(record, *names) or (first_of(context, *names) if isinstance(context, dict) else None))


def _time(record: dict[str, Any], edge: str) -> object:
    return first_of(record, f"{edge}TimeUnixNano", f"{edge}_time_unix_nano", f"{edge}_time", f"{edge}Time")


def _instant(given: object) -> int | None:
    """Nanoseconds for a date. A number keeps its unit, which does not matter to the order, and its fraction."""
    if given is None or given == "":
        return None
    with suppress(ArithmeticError, ValueError):
        number = Decimal(str(given))
        if number.adjusted() < 30:
            return int(number * 10**9 if number < 10**17 else number)
    if (moment := utc_time(str(given))) is None:
        raise ValueError(f"its time {str(given)[:40]!r} is neither a number nor an ISO 8601 date")
    return (moment - EPOCH) // timedelta(microseconds=1) * 1000


def _objects(given: object, name: str) -> list[dict[str, Any]]:
    if given is None:
        return []
    if not isinstance(given, list) or not all(isinstance(each, dict) for each in given):
        raise ValueError(f"its {name} should be a list of objects")
    return given


def _event(record: dict[str, Any]) -> Event:
    attributes = _attributes(record.get("attributes"))
    name = first_of(record, "name", "event_name", "eventName") or attributes.get("event.name")
    return Event(str(name or ""), attributes)


def _attributes(given: object) -> Attributes:
    if isinstance(given, dict):
        return given
    attributes: Attributes = {}
    for number, each in enumerate(_objects(given, "attributes")):
        name, value = str(each.get("key")), _plain(each.get("value"))
        attributes[name if attributes.get(name, value) == value else f"repeated ({number}) {name}"] = value
    return attributes


def _plain(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    if not isinstance(value, dict) or len(value) > 1:
        return value
    kind, inner = next(iter(value.items()), ("stringValue", None))
    match kind.replace("_v", "V"):
        case "arrayValue" if isinstance(inner, dict):
            return [_plain(each) for each in _objects(inner.get("values"), "attributes")]
        case "kvlistValue" if isinstance(inner, dict):
            return _attributes(inner.get("values"))
        case "intValue" if isinstance(inner, str):
            return int(inner)
        case "stringValue" | "intValue" | "doubleValue" | "boolValue" | "bytesValue":
            return inner
    return value


def _error(record: dict[str, Any], attributes: Attributes, events: list[Event]) -> str | None:
    status = record.get("status")
    status = status if isinstance(status, dict) else {"code": status or record.get("status_code")}
    code = str(first_of(status, "code", "status_code")).upper()
    kind = attributes.get("error.type")
    if code != "2" and not code.endswith("ERROR") and not kind:
        return None
    raised = next((event.attributes.get("exception.message") for event in events if event.name == "exception"), None)
    words = first_of(status, "message", "description") or record.get("status_message") or raised
    return ": ".join(str(each) for each in (kind, words) if each)


def _is_from_jaeger(record: dict[str, Any]) -> bool:
    return "spanID" in record and "operationName" in record


def _jaeger_spans(trace: dict[str, Any]) -> Iterator[Any]:
    """A Jaeger trace's spans, each with its process, which the trace lists once."""
    processes = trace["processes"] if isinstance(trace["processes"], dict) else {}
    for span in trace["spans"]:
        is_an_object = isinstance(span, dict)
        yield {"process": processes.get(str(span.get("processID")))} | span if is_an_object else span


def _from_jaeger(span: dict[str, Any]) -> dict[str, Any]:
    """Raises `ValueError`. Jaeger keeps the status and the counts of what was dropped among the tags."""
    tags = _objects(span.get("tags"), "tags")
    values = _by_key(tags)
    start, duration = (_microseconds(span, name) for name in ("startTime", "duration"))
    has_failed = str(values.get("error")).lower() == "true" or values.get("otel.status_code") == "ERROR"
    process = span["process"] if isinstance(span.get("process"), dict) else {}
    resource = {"service.name": process.get("serviceName")} | _by_key(_objects(process.get("tags"), "process's tags"))
    return {name: value for name, value in span.items() if name not in _OF_JAEGER} | {
        "span_id": span["spanID"],
        "parent_span_id": _jaeger_parent(span),
        "name": span["operationName"],
        "start_time": start,
        "end_time": None if start is None else start + (duration or 0),
        "attributes": [tag for tag in tags if tag.get("key") != "error" or not has_failed],
        "events": [_jaeger_event(log) for log in _objects(span.get("logs"), "logs")],
        "status": {"code": "ERROR" if has_failed else "OK", "message": values.get("otel.status_description")},
        "dropped_attributes_count": values.get("otel.dropped_attributes_count"),
        "dropped_events_count": values.get("otel.dropped_events_count"),
        "resource": {"attributes": resource},
    }


def _microseconds(span: dict[str, Any], name: str) -> int | None:
    given = span.get(name)
    if given is not None and not str(given).removesuffix(".0").isdecimal():
        raise ValueError(f"its {name} should be a whole number of microseconds")
    return None if given is None else int(str(given).removesuffix(".0"))


def _jaeger_parent(span: dict[str, Any]) -> Any:
    references = _objects(span.get("references"), "references")
    own = [each for each in references if each.get("traceID", span.get("traceID")) == span.get("traceID")]
    own.sort(key=lambda each: each.get("refType") != "CHILD_OF")
    return own[0].get("spanID") if own else span.get("parentSpanID")


def _jaeger_event(log: dict[str, Any]) -> dict[str, Any]:
    fields = _objects(log.get("fields"), "logs' fields")
    name = first_of(_by_key(fields), "event")
    return {"name": name, "attributes": [each for each in fields if each.get("key") != "event"]}


def _by_key(tags: list[dict[str, Any]]) -> dict[str, Any]:
    return {str(tag.get("key")): tag.get("value") for tag in tags}
