import json
import re
from collections import Counter

import pytest

from tests.support.cli import rubric
from tests.support.traces import Call, genai, imported, in_turn, lines, otlp
from tools.paths import ROOT

ASK = ("user", "Cancel order 7.")
CANCELS = in_turn(genai([ASK], [("assistant", Call("c", "cancel_order", {"order": 7}))]), trace="cancels")
TALKS = in_turn(genai([ASK], [("assistant", "Done!")]), trace="talks")
BROKEN = in_turn({"attributes": {"gen_ai.input.messages": '[{"role'}}, trace="broken")
BARE = in_turn({"attributes": {"gen_ai.operation.name": "chat"}}, trace="bare")


def run_import(folder, spans, *options, out="s.jsonl"):
    (folder / "t.jsonl").write_text(lines(otlp([each]) for each in spans))
    return rubric("import", "t.jsonl", "--format", "otel", "--out", out, *options, cwd=folder)


def test_what_is_written_beside_a_broken_trace_is_judged_unchanged(tmp_path):
    done = run_import(tmp_path, CANCELS + BROKEN + TALKS)
    assert done.returncode == 2
    assert "Error: t.jsonl, trace broken: span s10: gen_ai.input.messages" in done.stderr
    assert "Wrote s.jsonl: 2 subjects" in done.stderr

    criterion = {"Key": "cancels", "Rule": {"Path": "Messages", "Contains": '{"order": 7}'}}
    (tmp_path / "r.json").write_text(json.dumps({"Name": "R", "Criteria": [criterion]}))
    judged = rubric("evaluate", "r.json", "s.jsonl", "--out", "run", "--evaluator", "Deterministic", cwd=tmp_path)
    assert judged.returncode == 0, judged.stderr
    evaluations = map(json.loads, (tmp_path / "run" / "evaluations.jsonl").read_text().splitlines())
    assert {each["SubjectID"]: each["NormalizedScore"] for each in evaluations} == {"cancels": 1, "talks": 0}


def test_no_content_is_a_note_unless_nothing_is_left(tmp_path):
    assert run_import(tmp_path, BARE + TALKS).returncode == 0
    before = (tmp_path / "s.jsonl").read_text()
    done = run_import(tmp_path, BARE)
    assert (done.returncode, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in done.stderr) == (2, True)
    assert (tmp_path / "s.jsonl").read_text() == before


@pytest.mark.parametrize(
    ("out", "options", "words"),
    [("link.jsonl", [], "overwrite"), ("s.yaml", [], ".jsonl"), ("s.jsonl", ["--name", "N"], "no option but --out")],
)
def test_bad_usage_writes_nothing(tmp_path, out, options, words):
    (tmp_path / "link.jsonl").symlink_to("t.jsonl")
    done = run_import(tmp_path, TALKS, *options, out=out)
    assert (done.returncode, words in done.stderr) == (2, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link.jsonl", "t.jsonl"]
    assert (tmp_path / "t.jsonl").read_text() == lines([otlp(TALKS)])


def test_the_manuals_example_gives_the_subject_that_it_shows(tmp_path):
    page = (ROOT / "docs" / "reference" / "traces.md").read_text()
    [shown] = re.findall(r"```json\n(\{\"ID\".*?)```", page, re.DOTALL)
    assert imported(tmp_path, (ROOT / "examples" / "trace.jsonl").read_text()).errors == []
    assert json.loads((tmp_path / "out.jsonl").read_text()) == json.loads(shown)


def objects_in(value):
    """Every object at any depth, within JSON that is held as text too."""
    if isinstance(value, str) and value.startswith(('[{"', '{"')):
        value = json.loads(value)
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from objects_in(item)


def calls_and_results_in(objects):
    """By call id, in the order first met."""
    calls, results = {}, {}
    for each in objects:
        named = each.get("function", each)
        call_id = each.get("call_id") or each.get("toolUseId") or each.get("id")
        arguments = named.get("arguments", named.get("input"))
        if call_id and "name" in named and arguments is not None:
            calls[call_id] = (named["name"], json.loads(arguments) if isinstance(arguments, str) else arguments)
        elif each.get("type") == "tool_call_response":
            results[call_id] = each["response"]
        elif answered := each.get("tool_call_id") or each.get("tool_use_id"):
            results[answered] = each["content"]
        elif "toolUseId" in each:
            results[call_id] = json.dumps(each["content"][0]["json"])
    return calls, results


def counted_in_spans(raw):
    """Calls count only in a model's output, in order of time. History's copies of them may have other ids."""
    if "batches" in raw:
        spans = [each for each in objects_in(raw["batches"]) if "spanId" in each]
        attributes = [{a["key"]: a["value"].get("stringValue") for a in each["attributes"]} for each in spans]
    else:
        spans = sorted(raw, key=lambda each: each["start_time"])
        attributes = [part["attributes"] for each in spans for part in (each, *each["span_events"])]

    calls, _ = calls_and_results_in(objects_in([each.get("gen_ai.output.messages") for each in attributes]))
    _, results = calls_and_results_in(
        objects_in([each.get(name) for each in attributes for name in ("gen_ai.input.messages", "output.value")])
    )
    for each in attributes:
        for name, value in each.items():
            if re.fullmatch(r"(gen_ai.completion|llm.output_messages).*\.id", name):
                stem = name.removesuffix("id") + ("function." if name.startswith("llm") else "")
                calls[value] = (each[f"{stem}name"], json.loads(each[f"{stem}arguments"]))
            if name.endswith(".tool_call_id"):
                results[value] = each[name.replace("tool_call_id", "content")]
    return calls, results


@pytest.mark.parametrize(
    ("name", "call_count", "result_count", "questions"),
    [
        ("spans-genai", 2, 2, 1),
        ("spans-genai-handoff", 5, 5, 3),
        ("spans-openinference", 2, 1, 2),
        ("tempo-export", 1, 1, 1),
        ("exchange-anthropic", 2, 2, 1),
        ("exchange-bedrock-converse", 2, 2, 1),
        ("exchange-openai-chat", 2, 2, 1),
        ("exchange-openai-responses", 1, 0, 1),
    ],
)
def test_public_recordings_agree_with_a_direct_count(outside_data, tmp_path, name, call_count, result_count, questions):
    text = (outside_data / "transcripts" / f"{name}.json").read_text()
    is_log = name.startswith("exchange")
    raw = json.loads(text)
    calls, results = calls_and_results_in(objects_in(raw)) if is_log else counted_in_spans(raw)
    assert (len(calls), len(results)) == (call_count, result_count)

    outcome = imported(tmp_path, text, "exchanges" if is_log else "otel")

    [subject] = outcome.subjects.values()
    assert (outcome.errors, subject.tags, subject.unread) == ([], (), [])
    parts = [part for message in subject.messages for part in message.parts]
    made = [part for part in parts if part.type == "ToolCall"]
    assert [(call.name, json.loads(call.text)) for call in made] == list(calls.values())
    answers = [part for part in parts if part.type == "ToolResult"]
    assert sorted((list(calls)[each.call - 1], each.text) for each in answers) == sorted(results.items())
    assert all(parts.index(made[each.call - 1]) < parts.index(each) for each in answers)
    assert sum(message.role == "user" for message in subject.messages) == questions
    assert max(Counter(outcome.said).values()) == 1


@pytest.mark.parametrize(
    ("name", "roles", "tools", "answer"),
    [
        ("logs/jaeger", {"system", "user", "assistant"}, [], "helm list"),
        ("logs/spans-google-adk", {"system", "user", "assistant", "tool"}, ["calculator"], "555"),
        (
            "logs/spans-claude-agent-sdk",
            {"user", "assistant", "tool"},
            ["Agent", "Agent", "Bash", "Bash", "Agent", "Bash"],
            "17°F",
        ),
        ("transcripts/spans-pydantic-ai", {"system", "user", "assistant", "tool"}, ["get_weather"], "62°F"),
    ],
)
def test_public_traces_are_read_whole_with_nothing_beside(outside_data, tmp_path, name, roles, tools, answer):
    outcome = imported(tmp_path, (outside_data / f"{name}.json").read_text())
    messages = outcome.subject.messages
    assert (outcome.notes, outcome.subject.unread, {message.role for message in messages}) == ("", [], roles)
    assert [part.name for message in messages for part in message.parts if part.type == "ToolCall"] == tools
    assert (messages[-1].role, answer in messages[-1].parts[-1].text) == ("assistant", True)
    assert outcome.subject.group
