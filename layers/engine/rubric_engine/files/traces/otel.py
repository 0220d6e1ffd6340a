"""One subject for each trace in a file of OpenTelemetry spans, or in a folder of such files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from rubric_engine.files.traces.outcomes import Broken, Imported
from rubric_engine.files.traces.spans import Lost, Span, is_log_record, plain_id, read_record, records_in, trace_of
from rubric_engine.files.traces.spool import new_spool
from rubric_engine.files.traces.trace import longest_text, subject_of_trace
from rubric_engine.files.traces.trace_files import UnreadableFile, values_under
from rubric_engine.files.traces.values import Unreadable
from rubric_engine.spelling import spell

_TRACE_ID = re.compile(r'"(?:traceId|trace_id|traceID)"\s*:\s*"([^"\\]{1,256})"')


def read_traces(path: Path) -> Iterator[Imported | Broken]:
    with new_spool() as spool:
        longest = 0
        traces_by_file: dict[str, set[str]] = defaultdict(set)
        for value in values_under(path, "otel"):
            if isinstance(value, Unreadable):
                yield Broken(value.error)
                touched = traces_by_file[value.file] if isinstance(value, UnreadableFile) else _traces_in(value.text)
                for name in touched:
                    spool.add(name, Lost(value.place, "it holds spans of this trace, and cannot be read"))
                continue
            for number, record in enumerate(records_in(value.value), 1):
                place = f"{value.place}, record {number}"
                trace = trace_of(record)
                if trace and isinstance(record, dict):
                    read = read_record(record, place)
                    spool.add(trace, read)
                    traces_by_file[value.file].add(trace)
                    longest = max(longest, longest_text(read) if isinstance(read, Span) else 0)
                elif why := _why_not_a_span(record):
                    yield Broken(f"{path}, {place}: {why}")

        for trace, records in spool.conversations():
            yield subject_of_trace(trace, records, f"{path}, trace {trace[:80]}", longest)


def _why_not_a_span(record: object) -> str | None:
    """None for an application's own log record that belongs to no trace."""
    if is_log_record(record):
        return "this GenAI event has no traceId, so it joins no trace." if "gen_ai." in str(record) else None
    if isinstance(record, dict) and "request" in record:
        return f"this is a logged request, not a span. Use {spell('format', 'exchanges')}."
    return "this is not a span, because it has no traceId or trace_id."


def _traces_in(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(plain_id, _TRACE_ID.findall(text)))))
