"""Tells which agent's log or which kind of trace a file is, from the start of its content."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from shlex import quote
from typing import Any
from zipfile import BadZipFile, ZipFile

from pydantic_core import from_json

from rubric_engine import limits
from rubric_engine.errors import InvalidInput
from rubric_engine.files.opening import open_unpacked

FORMATS = {
    "atif": "an ATIF trajectory",
    "claude-code": "a Claude Code log",
    "codex": "a Codex log",
    "exchanges": "a log of requests and responses",
    "inspect": "an Inspect log",
    "langfuse": "a Langfuse export",
    "otel": "a file of OpenTelemetry traces",
    "swe-agent": "a SWE-agent trajectory",
}
WITH_ROWS = {"exchanges", "langfuse", "otel"}

_START_BYTES = limits.MIB
_START_RECORDS = 50
_ZIP = b"PK\x03\x04"
_INSPECT_ENTRIES = ("_journal/start.json", "header.json")
# A request opens with a ResourceSpans, and that with a resource or with spans. A collector puts a length first.
_OTLP = re.compile(rb"(?:[\x00-\x0f]...)?\n[\x80-\xff]{0,4}[\x01-\x7f][\n\x12]", re.DOTALL)
_CONTROL = re.compile(rb"[\x00-\x08\x10-\x1a]")

Record = dict[str, Any]


def format_of_file(path: Path) -> str | None:
    """Which of `FORMATS` the file is in, or None. It reads the file, so it is not for a pipe."""
    start = _start_of(path)
    if start.startswith(_ZIP):
        return "inspect" if _is_an_inspect_archive(path, start) else None
    if _OTLP.match(start) and _CONTROL.search(start[:256]):
        return "otel"
    if start[:1] < b"\t" and start[4:8] == b"\x28\xb5\x2f\xfd":  # A collector's length, and then a zstd frame.
        return "otel"
    return format_of_records(_records_in(start))


def in_another_format(path: Path, found: str, expected: str, to_import: Path | None = None) -> InvalidInput:
    return InvalidInput(
        f"{path}: this is {FORMATS[found]}, not {FORMATS.get(expected, expected)}. "
        f"Make subjects of it with: rubric import {quote(str(to_import or path))} --format {found} --out subjects.jsonl"
    )


def refuse_a_log(records: Iterable[object], where: str) -> None:
    """Raises if records that were given as a subject, or as its messages, are those of a log."""
    found = format_of_records(each for each in islice(records, _START_RECORDS) if isinstance(each, dict))
    if found not in (None, "exchanges"):
        raise InvalidInput(
            f"{where}: this is from {FORMATS[str(found)]}. "
            f"Make subjects of its file with: rubric import FILE --format {found} --out subjects.jsonl"
        )


def first_records(path: Path) -> list[Record]:
    """The objects at the start of a JSON or JSON Lines file. The last may lack its end."""
    return _records_in(_start_of(path))


def format_of_records(records: Iterable[Record]) -> str | None:
    return next((name for record in records for name, fits in _SIGNS.items() if fits(record)), None)


def _start_of(path: Path) -> bytes:
    start = b""
    with suppress(ValueError), open_unpacked(path) as file:
        while len(start) < _START_BYTES and (more := file.read(len(start) + 512)):
            start += more
    return start.removeprefix(b"\xef\xbb\xbf")


def _is_an_inspect_archive(path: Path, start: bytes) -> bool:
    try:
        with ZipFile(path) as archive:
            names = archive.namelist()
    except (BadZipFile, ValueError, NotImplementedError):
        return _INSPECT_ENTRIES[0].encode() in start
    return _INSPECT_ENTRIES[0] in names or (_INSPECT_ENTRIES[1] in names and "summaries.json" in names)


def _records_in(start: bytes) -> list[Record]:
    lines = start.lstrip().split(b"\n", _START_RECORDS)[:_START_RECORDS]
    is_one_value = lines[0].startswith((b"{", b"[")) and not lines[0].rstrip().endswith((b"}", b"]"))
    texts = [start, *(line for line in lines[1:] if line.endswith((b"}", b"}\r")))] if is_one_value else lines
    values: list[Any] = []
    for text in texts:
        with suppress(ValueError):
            if text.startswith((b"{", b"[")) or text is start:
                value = from_json(text, allow_partial=True)
                values += value[:_START_RECORDS] if isinstance(value, list) else [value]
    return [value for value in values if isinstance(value, dict)]


def _has(value: object, *names: str) -> bool:
    return isinstance(value, dict) and all(name in value for name in names)


def _first(value: object) -> object:
    return value[0] if isinstance(value, list) and value else None


def _is_atif(record: Record) -> bool:
    return str(record.get("schema_version")).startswith("ATIF") or _has(
        _first(record.get("steps")), "step_id", "source"
    )


def _is_claude_code(record: Record) -> bool:
    match record:
        case {"parentUuid": _, "isSidechain": _} | {"type": "summary", "leafUuid": _}:
            return True
        case {"type": "file-history-snapshot"} | {"type": "queue-operation", "operation": _}:
            return True
        case {"type": "system" | "result", "subtype": _, "session_id": _}:
            return True
        case {"type": "user" | "assistant", "message": {"role": _}}:
            return "sessionId" in record or "session_id" in record
    return False


def _is_codex(record: Record) -> bool:
    match record:
        case {"type": "session_meta" | "response_item" | "event_msg" | "turn_context", "payload": dict()}:
            return True
        case {"type": "thread.started", "thread_id": _} | {"type": "item.completed", "item": dict()}:
            return True
    return record == {"record_type": "state"}


def _is_swe_agent(record: Record) -> bool:
    return (
        _has(_first(record.get("trajectory")), "action", "observation", "response")
        or _has(_first(record.get("history")), "role", "content", "agent")
        or _has(_first(record.get("attempts")), "trajectory")
        or _has(record.get("info"), "mini_version")
        or str(record.get("trajectory_format")).startswith("mini-swe-agent")
    )


def _is_inspect(record: Record) -> bool:
    return _has(record.get("eval"), "task", "model", "created")


def _is_langfuse(record: Record) -> bool:
    return any(map(_is_of_langfuse, (record, record.get("trace"), _first(record.get("data")))))


def _is_of_langfuse(value: object) -> bool:
    """A trace, an observation or a session. The Python SDK may write the names in snake case."""
    names = {name.replace("_", "").lower() for name in value} if isinstance(value, dict) else set()
    is_a_trace = {"id", "timestamp"} <= names and bool(names & {"observations", "htmlpath", "bookmarked"})
    is_an_observation = {"id", "traceid", "type", "starttime"} <= names and "spanid" not in names
    return is_a_trace or is_an_observation or {"id", "projectid", "traces"} <= names


def _is_otel(record: Record) -> bool:
    if record.keys() & {"resourceSpans", "resource_spans", "resourceLogs"}:
        return True
    inner = (_first(record.get(name)) for name in ("data", "spans", "batches"))
    return any(map(_is_of_otel, (record, *inner))) or any(
        isinstance(wrapped := record.get(name), dict) and _is_otel(wrapped) for name in ("trace", "result")
    )


def _is_of_otel(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    names = {name.replace("_", "").lower().removeprefix("context.") for name in value}
    has_ids = {"traceid", "spanid"} <= names or _has(value.get("context"), "trace_id", "span_id")
    is_a_span = has_ids and any(name.startswith(("attributes", "starttime", "operationname")) for name in names)
    return is_a_span or {"traceid", "spans"} <= names or bool(names & {"scopespans", "instrumentationlibraryspans"})


def _is_an_exchange(record: Record) -> bool:
    request = record.get("request")
    for _ in range(2):
        if isinstance(request, str):
            with suppress(ValueError):
                request = from_json(request.encode(errors="replace"), allow_partial=True)
        request = request.get("body", request) if isinstance(request, dict) else request
    return any(_has(request, name) for name in ("messages", "input", "contents", "prompt"))


_SIGNS: dict[str, Callable[[Record], bool]] = {
    "atif": _is_atif,
    "claude-code": _is_claude_code,
    "codex": _is_codex,
    "swe-agent": _is_swe_agent,
    "inspect": _is_inspect,
    "langfuse": _is_langfuse,
    "exchanges": _is_an_exchange,
    "otel": _is_otel,
}
