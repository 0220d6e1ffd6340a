import gzip
import json

import pytest
import zstandard
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData

from rubric_engine import limits
from rubric_engine.errors import InvalidInput, LimitExceeded
from tests.support.traces import (
    PROTOBUF_TRACE,
    Call,
    genai,
    imported,
    in_turn,
    jaeger,
    lines,
    otlp,
    protobuf,
    span,
    tool,
    with_lengths,
)

FIRST, SECOND = in_turn(
    genai([("user", "Hi")], [("assistant", "Hello")]), genai([("user", "Bye")], [("assistant", "OK")])
)
SAID = ["user: Hi", "assistant: Hello", "user: Bye", "assistant: OK", "possible_answer: Hello"]


def folder_of(tmp_path, files):
    for name, content in files.items():
        path = tmp_path / "traces" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return imported(tmp_path, None, name="traces")


def test_a_trace_may_be_spread_over_a_folder_of_files_in_several_forms(tmp_path):
    second = gzip.compress(json.dumps(otlp([SECOND | {"trace_id": PROTOBUF_TRACE}])).encode())
    others = {"README.md": "Tuesday's", ".hidden.json": "{", "subjects.jsonl": '{"ID": "1", "Text": "Hi"}'}
    assert folder_of(tmp_path, {"a.json.gz": second, "day/b.pb": protobuf([FIRST])} | others).said == SAID


def test_a_file_that_fails_midway_is_unread_in_its_traces_and_stops_no_other(tmp_path):
    damaged = with_lengths([protobuf([FIRST])]) + b"\xff" * 8
    outcome = folder_of(tmp_path, {"a.pb": damaged, "b.jsonl": lines([SECOND])})
    [error] = outcome.errors
    assert "a.pb, request 2: larger than" in error
    unread = {name: [each.place for each in subject.unread] for name, subject in outcome.subjects.items()}
    assert unread == {PROTOBUF_TRACE: ["Messages: a.pb"], "t": []}


def test_a_request_that_is_cut_short_is_unread_in_the_traces_that_it_names(tmp_path):
    outcome = imported(tmp_path, with_lengths([protobuf([FIRST]), protobuf([SECOND])])[:-20])
    assert outcome.errors == [f"{tmp_path / 'in.json'}, request 2: it is cut short."]
    assert [each.place for each in outcome.subjects[PROTOBUF_TRACE].unread] == ["Messages: request 2"]


def test_events_in_a_request_of_logs_join_their_span(tmp_path):
    logs = LogsData()
    record = logs.resource_logs.add().scope_logs.add().log_records.add(time_unix_nano=1, event_name="gen_ai.choice")
    record.trace_id, record.span_id = b"t".ljust(16), b"s1".ljust(8)
    record.body.kvlist_value.values.add(key="message").value.string_value = "Hello"
    spans = protobuf([span(genai([("user", "Hi")], []), 1)])
    assert imported(tmp_path, with_lengths([logs.SerializeToString(), spans])).said == SAID[:2]


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
def test_a_compressed_file_that_is_cut_short_or_too_large_is_refused(tmp_path, monkeypatch, compress):
    packed = compress(lines([FIRST, SECOND] * 20).encode())
    with pytest.raises(InvalidInput, match="damaged or cut short"):
        imported(tmp_path, packed[:-9])
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2000)
    with pytest.raises(LimitExceeded, match="unpacks to more than"):
        imported(tmp_path, packed)


def test_jaeger_gives_the_time_the_service_and_a_failure(tmp_path):
    start = 1_793_577_600_000_000
    failed = span(tool(Call("c", "find", {}), None), start + 5, more={"otel.status_description": "Timed out"}, status=2)
    outcome = imported(tmp_path, jaeger([FIRST | {"start_time": start, "end_time": start + 1}, failed]))
    assert outcome.said == [*SAID[:2], "call 1: find {}", "error 1: Timed out"]
    assert (str(outcome.subject.time), outcome.subject.meta) == ("2026-11-02 00:00:00+00:00", {"service": "desk"})


def test_jaeger_says_in_a_tag_that_attributes_were_dropped(tmp_path):
    spans = [span(genai([("user", "Hi")], [("assistant", "Hello")]), 1, more={"otel.dropped_attributes_count": 2})]
    [unread] = imported(tmp_path, jaeger(spans)).subject.unread
    assert unread.reason == "the exporter dropped attributes or events"
