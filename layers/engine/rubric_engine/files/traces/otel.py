"""One conversation for each trace in a file of OpenTelemetry spans."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rubric_engine.errors import InvalidInput
from rubric_engine.files.traces.outcomes import Absence, Broken, Gap, Imported, Notices, Remark
from rubric_engine.files.traces.pieces import PieceReader
from rubric_engine.files.traces.provenance import provenance_of
from rubric_engine.files.traces.span_steps import StepReader
from rubric_engine.files.traces.span_tree import Node, distinct_spans, nodes_of
from rubric_engine.files.traces.spans import (
    LogRecord,
    Span,
    is_log_record,
    log_record_of,
    plain_id,
    records_in,
    span_of,
    trace_of,
)
from rubric_engine.files.traces.spool import Spool, new_spool
from rubric_engine.files.traces.subject_fields import imported
from rubric_engine.files.traces.values import Unreadable, Value, values_in

_TRACE_ID = re.compile(r'"(?:traceId|trace_id)"\s*:\s*"([^"\\]{1,256})"')
_SHORTEST_LIMIT = 128
_CONTENT = ("gen_ai.", "llm.input_messages", "llm.output_messages", "input.value", "output.value", "content", "message")


def read_traces(path: Path) -> Iterator[Imported | Broken]:
    with new_spool() as spool:
        longest = 0
        for value in values_in(path):
            if isinstance(value, Unreadable):
                yield Broken(value.error)
                _spoil_traces(value, spool)
                continue
            for record in _gather(value, path, spool):
                if isinstance(record, Broken):
                    yield record
                else:
                    longest = max(longest, max((len(text) for _, text in _texts(record)), default=0))

        length_limit = longest if _is_round(longest) else None
        for trace, records in spool.conversations():
            where = f"{path}, trace {trace[:80]}"
            try:
                yield _conversation(trace, where, records, length_limit)
            except (ValueError, RecursionError, InvalidInput) as fault:
                yield Broken(f"{where}: {str(fault).removeprefix(f'{where}: ')}")


def _gather(value: Value, path: Path, spool: Spool) -> Iterator[Span | Broken]:
    """Spools each span under its trace. A fault is spooled too, so that no part of that trace is written."""
    for number, record in enumerate(records_in(value.value), 1):
        trace = trace_of(record)
        place = f"{value.place}, record {number}"
        if trace is None or not isinstance(record, dict):
            if not is_log_record(record):
                yield Broken(f"{path}, {place}: {_why_not_a_span(record)}")
            continue
        try:
            read = log_record_of(record) if is_log_record(record) else span_of(record, place)
            spool.add(trace, read)
        except (ValueError, RecursionError) as fault:
            spool.add(trace, Broken(f"{value.place}: {fault}"))
            continue
        if isinstance(read, Span):
            yield read


def _why_not_a_span(record: object) -> str:
    if isinstance(record, dict) and "request" in record:
        return "this is a logged request, not a span. Use --format exchanges."
    return "this is not a span, because it has no traceId or trace_id."


def _spoil_traces(line: Unreadable, spool: Spool) -> None:
    for trace in dict.fromkeys(map(plain_id, _TRACE_ID.findall(line.text))):
        if trace:
            spool.add(trace, Broken(f"some of its spans are in {line.place}, which cannot be read"))


def _conversation(trace: str, where: str, records: list[Any], length_limit: int | None) -> Imported:
    for record in records:
        if not isinstance(record, Span | LogRecord):
            raise ValueError(record.error)
    spans = distinct_spans(records)
    nodes = nodes_of(spans)
    if not nodes:
        return Imported(trace, None, {Absence.NO_MODEL: ""})

    notices: Notices = {}
    _notice_losses(nodes, length_limit, notices)
    pieces = PieceReader()
    steps = StepReader(nodes, pieces, notices).steps()
    by_span = {node.span: step for node, step in steps.items()}
    in_file_order = [by_span[span] for span in spans if span in by_span]
    if any(span.start is None for span in by_span):
        notices[Remark.NO_TIMES] = ""
        for position, step in enumerate(in_file_order):
            step.start = step.end = position
    return imported(trace, where, in_file_order, pieces.images, notices, provenance_of(trace, steps))


def _notice_losses(nodes: list[Node], length_limit: int | None, notices: Notices) -> None:
    for span in (node.span for node in nodes):
        if span.has_dropped:
            notices.setdefault(Gap.DROPPED, span.place)
        for name, text in _texts(span) if length_limit else ():
            if len(text) == length_limit and name.startswith(_CONTENT):
                notices.setdefault(Gap.AT_A_LIMIT, f"{span.place}, {name[:80]}")


def _texts(span: Span) -> Iterator[tuple[str, str]]:
    for attributes in (span.attributes, *(event.attributes for event in span.events)):
        yield from ((name, value) for name, value in attributes.items() if isinstance(value, str))


def _is_round(length: int) -> bool:
    """An SDK cuts a long value with no mark. The only sign is that nothing in the file is longer than some limit."""
    is_near_a_power_of_two = 1 in (length.bit_count(), (length + 1).bit_count())
    has_one_figure = len(str(length).rstrip("0")) == 1
    return length >= _SHORTEST_LIMIT and (is_near_a_power_of_two or has_one_figure or length % 500 == 0)
