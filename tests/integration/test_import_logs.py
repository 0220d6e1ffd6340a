"""`rubric import` on agents' logs: telling the format, folders, limits, and logs given to the wrong command."""

import gzip
import json

import pytest
import zstandard

from rubric_engine import RubricEngine, limits
from rubric_engine.errors import InvalidInput
from rubric_engine.files.log_formats import format_of_file
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.rows import SubjectColumns
from tests.support import logs
from tests.support.cli import rubric
from tests.support.logs import atif, calls, claude, imported, lines, outcome, reasons, step, story, write

RUBRIC = {"Name": "r", "Criteria": [{"Key": "a", "Description": "Says hi.", "Rule": {"Contains": "Hi"}}]}
SESSION = lines(claude("user", "Hello?"), claude("assistant", "Hi."))
EXCHANGE = {
    "request": {"messages": [{"role": "user", "content": "Hello?"}]},
    "response": {"choices": [{"message": {"role": "assistant", "content": "Hi."}}]},
}
ATTRIBUTES = {
    "gen_ai.operation.name": "chat",
    "gen_ai.completion.0.role": "assistant",
    "gen_ai.completion.0.content": "Hi.",
}
LOGS = {
    "atif": atif(step("agent", "Hi.")),
    "claude-code": SESSION,
    "codex": lines(logs.codex("session_meta", id="c1"), logs.said("assistant", "Hi.")),
    "exchanges": lines(EXCHANGE),
    "inspect": logs.inspect_log({"id": 1, "messages": [logs.chat("assistant", "Hi.")]}),
    "langfuse": [logs.observation("g", "GENERATION", 1, input="Hello?", output="Hi.")],
    "otel": lines({"trace_id": "ab" * 16, "span_id": "cd" * 8, "start_time": 1, "attributes": ATTRIBUTES}),
    "swe-agent": {"trajectory": [{"action": "", "observation": "", "response": "Hi."}]},
}


@pytest.mark.parametrize("source", LOGS)
def test_the_format_is_told_from_the_content_and_any_other_use_gets_one_line(tmp_path, source):
    assert story(imported(tmp_path, {"log.txt": LOGS[source]}).one)[-1] == "assistant: Hi."
    path = tmp_path / "logs/log.txt"
    cure = f"^[^\n]*rubric import {path} --format {source} --out subjects.jsonl$"
    with pytest.raises(InvalidInput, match=cure):
        imported(tmp_path, {}, "log.txt", "codex" if source == "atif" else "atif")
    with pytest.raises(InvalidInput, match=cure):
        RubricEngine().evaluate_many(RUBRIC, path)

    path.write_bytes(gzip.compress(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")))
    assert story(imported(tmp_path, {}, "log.txt").one)[-1] == "assistant: Hi."


def test_each_command_names_the_right_one(tmp_path):
    write(tmp_path, {"s.jsonl": SESSION, "r.json": RUBRIC, "t.csv": "ID,Text\n1,Hi\n"})
    for command in (
        ["evaluate", "r.json", "s.jsonl", "--out", "run", "--text-column", "message"],
        ["sheet", "r.json", "s.jsonl", "--out", "sheet.html"],
        ["preview", "r.json", "s.jsonl"],
        ["import", "s.jsonl", "--format", "promptfoo", "--out", "r.yaml"],
    ):
        done = rubric(*command, cwd=tmp_path)
        [line] = done.stderr.splitlines()
        assert (done.returncode, "a Claude Code log" in line) == (2, True)
        assert "rubric import s.jsonl --format claude-code" in line
    assert "1 subject, read as claude-code" in rubric("import", "s.jsonl", "--out", "o.jsonl", cwd=tmp_path).stderr
    assert "cannot be told" in rubric("import", "t.csv", "--out", "o.jsonl", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("row", "columns"),
    [
        ({"ID": "1", "Text": "Hi", "TraceID": "ab" * 16, "SpanID": "cd" * 8}, {}),
        ({"ID": "1", "request": "Hello?", "response": "Hi"}, {"text": "response"}),
        (EXCHANGE, {"text": "response"}),
        (LOGS["langfuse"][0], {"text": "output"}),
        ({"id": "1", "history": [{"role": "assistant", "content": "Hi", "agent": "a"}]}, {"messages": "history"}),
    ],
)
def test_a_table_that_resembles_a_log_is_still_read(tmp_path, row, columns):
    write(tmp_path, {"t.jsonl": lines(row)})
    with checked_subjects(tmp_path / "t.jsonl", SubjectColumns(**columns)) as subjects:
        assert len(subjects) == 1


def test_a_folder_may_mix_formats_and_one_bad_file_loses_no_other(tmp_path):
    files = {f"a/{source}/log.json": content for source, content in LOGS.items()}
    files |= {
        "b/again.json": LOGS["atif"],
        "b/cut.json": json.dumps(LOGS["atif"])[:-5],
        "README.md": "Logs",
        "x.png": b"\xff",
    }
    done = imported(tmp_path, files, ".")
    assert (len(done.subjects), len(done.errors)) == (9, 1)
    assert {"s1", "s1@b/again.json"} <= done.subjects.keys()
    assert "passed over 2 files" in done.notes

    only = imported(tmp_path, {}, ".", "codex")
    assert (list(only.subjects), "passed over 11 files" in only.notes) == (["c1"], True)
    with pytest.raises(InvalidInput, match="Use format='atif'"):
        imported(tmp_path, {}, "b", "codex")


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_a_packed_log_that_is_cut_short_or_too_large_allows_no_pass(tmp_path, monkeypatch, pack):
    packed = pack(SESSION.encode()) + pack(lines(claude("assistant", "Bye.")).encode())
    assert story(imported(tmp_path, {"s.jsonl": packed}).one)[-1] == "assistant: Bye."
    assert "cut short" in reasons(imported(tmp_path, {"s.jsonl": packed[:-12]}, source="claude-code").one)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", len(SESSION) + 5)
    done = imported(tmp_path, {"s.jsonl": packed})
    assert (done.subjects, "more than the limit" in done.errors[0]) == ({}, True)


def test_out_is_never_one_of_the_logs(tmp_path):
    write(tmp_path, {"logs/a.jsonl": SESSION, "logs/b.json": LOGS["atif"]})
    done = rubric("import", "logs", "--out", "logs/a.jsonl", cwd=tmp_path)
    assert (done.returncode, (tmp_path / "logs/a.jsonl").read_text()) == (2, SESSION)


@pytest.mark.parametrize(
    ("name", "count", "answer"),
    [
        ("claude-code.jsonl", 4, "The script executed successfully"),
        ("codex.jsonl", 5, "Ran the script"),
        ("atif.json", 2, "All done"),
        ("inspect.eval", 5, "done"),
        ("swe-agent.traj", 12, "we can now submit"),
        ("langfuse.json", 1, "currently sunny"),
    ],
)
def test_real_logs(tmp_path, outside_data, name, count, answer):
    subject = imported(tmp_path, {name: (outside_data / "logs" / name).read_bytes()}).one
    assert (len(calls(subject)), all(calls(subject)), subject.unread) == (count, True, [])
    assert ("rm" in calls(subject)) == (name == "swe-agent.traj")
    assert outcome(subject, Path="Output", Contains=answer) == "Passed"
    assert not [line for line in story(subject) if line.startswith(("log>", "trace:")) or "other_fields" in line]


def test_real_traces_are_recognised_and_real_tables_are_not(outside_data):
    for pattern, source in (
        ("*/spans-*", "otel"),
        ("*/jaeger.json", "otel"),
        ("*/tempo-*", "otel"),
        ("*/exchange-*", "exchanges"),
    ):
        assert {format_of_file(path) for path in outside_data.glob(pattern)} == {source}
    tables = [*outside_data.glob("*/tau-bench*"), *outside_data.glob("*/sdk-dumps*"), *outside_data.glob("[rdp]*/*")]
    assert set(map(format_of_file, tables)) == {None}
