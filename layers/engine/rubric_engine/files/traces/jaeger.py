"""Jaeger's JSON, as its page downloads it and its API gives it, in the shape of other spans."""

from collections.abc import Iterator
from typing import Any

from rubric_engine.files.traces.values import first_of

_RENAMED = {
    *("traceID", "spanID", "parentSpanID", "operationName", "references", "startTime", "duration"),
    *("tags", "logs", "process", "processID", "warnings"),
}


def is_a_span(record: dict[str, Any]) -> bool:
    return "spanID" in record and "operationName" in record


def spans_of(trace: dict[str, Any]) -> Iterator[Any]:
    """Each with its process, which the trace lists once."""
    processes = trace["processes"] if isinstance(trace["processes"], dict) else {}
    for span in trace["spans"]:
        is_an_object = isinstance(span, dict)
        yield {"process": processes.get(str(span.get("processID")))} | span if is_an_object else span


def as_a_plain_span(span: dict[str, Any]) -> dict[str, Any]:
    """Raises `ValueError`. Jaeger keeps the status and the counts of what was dropped among the tags."""
    tags = _listed(span.get("tags"), "tags")
    values = _by_key(tags)
    start, duration = (_microseconds(span, name) for name in ("startTime", "duration"))
    has_failed = str(values.get("error")).lower() == "true" or values.get("otel.status_code") == "ERROR"
    process = span["process"] if isinstance(span.get("process"), dict) else {}
    resource = {"service.name": process.get("serviceName")} | _by_key(_listed(process.get("tags"), "process's tags"))
    return {name: value for name, value in span.items() if name not in _RENAMED} | {
        "span_id": span["spanID"],
        "parent_span_id": _parent(span),
        "name": span["operationName"],
        "start_time": start,
        "end_time": None if start is None else start + (duration or 0),
        "attributes": [tag for tag in tags if tag.get("key") != "error" or not has_failed],
        "events": [_event(log) for log in _listed(span.get("logs"), "logs")],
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


def _parent(span: dict[str, Any]) -> Any:
    references = _listed(span.get("references"), "references")
    own = [each for each in references if each.get("traceID", span.get("traceID")) == span.get("traceID")]
    own.sort(key=lambda each: each.get("refType") != "CHILD_OF")
    return own[0].get("spanID") if own else span.get("parentSpanID")


def _event(log: dict[str, Any]) -> dict[str, Any]:
    fields = _listed(log.get("fields"), "logs' fields")
    name = first_of(_by_key(fields), "event")
    return {"name": name, "attributes": [each for each in fields if each.get("key") != "event"]}


def _by_key(tags: list[dict[str, Any]]) -> dict[str, Any]:
    return {str(tag.get("key")): tag.get("value") for tag in tags}


def _listed(given: object, name: str) -> list[dict[str, Any]]:
    if given is None:
        return []
    if not isinstance(given, list) or not all(isinstance(each, dict) for each in given):
        raise ValueError(f"its {name} should be a list of objects")
    return given
