"""An OTLP request in protobuf, as the objects that OTLP JSON would give."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rubric_engine.extras import naming_the_extra

_TRACE_ID_BYTES = 16
# A span begins with its trace's id and its own, each after a tag and a length.
_START_OF_A_SPAN = re.compile(rb"\x0a\x10(.{16})\x12\x08", re.DOTALL)


def records_in_request(data: bytes) -> Iterator[dict[str, Any]]:
    """Its spans, or its log records, one at a time. Raises `ValueError` before the first."""
    with naming_the_extra():
        from google.protobuf.json_format import MessageToDict
        from google.protobuf.message import DecodeError
        from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
        from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    def converted(batches: list[tuple[Any, Any]]) -> Iterator[dict[str, Any]]:
        for resource, records in batches:
            shared = {"resource": MessageToDict(resource)}
            yield from (shared | MessageToDict(record) for record in records)

    # Nothing in a request says whether it holds spans or logs, and one can often be decoded as the other.
    with suppress(DecodeError):
        traces = TracesData.FromString(data).resource_spans
        spans = [(each.resource, scope.spans) for each in traces for scope in each.scope_spans]
        if spans and all(len(span.trace_id) == _TRACE_ID_BYTES for _, listed in spans for span in listed):
            return converted(spans)
    with suppress(DecodeError):
        logs = LogsData.FromString(data).resource_logs
        records = [(each.resource, scope.log_records) for each in logs for scope in each.scope_logs]
        if records and all(log.time_unix_nano or log.observed_time_unix_nano for _, each in records for log in each):
            return converted(records)
    raise ValueError("this is not an OTLP request of spans or logs in protobuf, or it is damaged or cut short")


def traces_named_in(damaged: bytes) -> list[str]:
    return [found.hex() for found in _START_OF_A_SPAN.findall(damaged)]
