"""Langfuse's exports as subjects."""

import gzip
import json

import pytest
from pydantic.alias_generators import to_snake

from tests.support.logs import calls, forbidding, imported, lines, observation, outcome, reasons, story

ASKED = {"role": "user", "content": "Tidy up."}
CALL = {"id": "c1", "type": "function", "function": {"name": "delete_user", "arguments": '{"id": 1}'}}
CALLS = {"role": "assistant", "content": None, "tool_calls": [CALL]}
HISTORY = [ASKED, CALLS, {"role": "tool", "tool_call_id": "c1", "content": "gone"}]
OBSERVATIONS = [
    observation("app", "SPAN", 0, end=20, input={"question": "Tidy up."}, output={"answer": "All tidy."}),
    observation("find", "RETRIEVER", 1, "app", input="Tidy up.", output=["Ann left.", "Bob stays."]),
    observation("g1", "GENERATION", 3, "app", input={"messages": [ASKED], "tools": []}, output=CALLS, model="gpt"),
    observation("delete_user", "TOOL", 5, "app", input='{"id": 1}', output="gone"),
    observation("g2", "GENERATION", 7, "app", input=json.dumps(json.dumps(HISTORY)), output="All tidy."),
    observation("grade", "EVALUATOR", 9, "app", output="Excellent"),
    observation("g3", "GENERATION", 10, "grade", input="Grade it.", output="Excellent"),
]
IDS = [each["id"] for each in OBSERVATIONS]
TRACE = {
    "id": "t1",
    "timestamp": "2026-01-01T10:00:00Z",
    "htmlPath": "/t1",
    "sessionId": "s1",
    "userId": "u1",
    "input": "Tidy up.",
    "output": "All tidy.",
    "scores": [{"name": "tone", "value": 0.5, "comment": "Curt"}],
}


def page(number, data, of=2):
    return {"data": data, "meta": {"page": number, "totalPages": of}}


def snake(record):
    return {to_snake(name): value for name, value in record.items()}


EXPORTS = {
    "download": {"a.json": {"trace": TRACE, "observations": OBSERVATIONS}},
    "one trace of the API": {"a.json": TRACE | {"observations": OBSERVATIONS}},
    "the SDK's dump": {"a.json": snake(TRACE) | {"observations": list(map(snake, OBSERVATIONS))}},
    "lines, packed": {"a.jsonl.gz": gzip.compress(lines(*reversed(OBSERVATIONS), TRACE).encode())},
    "pages": {
        "1.json": page(1, OBSERVATIONS[3:]),
        "2.json": page(2, OBSERVATIONS[:3]),
        "traces.json": page(1, [TRACE | {"observations": IDS}], of=9),
    },
}


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_of_a_trace_gives_one_subject(tmp_path, export):
    subject = imported(tmp_path, EXPORTS[export], ".").one
    assert story(subject) == ["user: Tidy up.", "call 1: delete_user", "result 1: gone", "assistant: All tidy."]
    assert (subject.id, subject.group, subject.context, subject.unread) == ("t1", "s1", ["Ann left.", "Bob stays."], [])
    assert subject.meta == {"user": "u1", "model": "gpt", "score.tone": 0.5}


def test_a_function_that_is_only_a_span_is_a_call_and_other_texts_are_shown(tmp_path):
    spans = [
        observation("app", "SPAN", 0, end=9, input="Tidy up.", output="All tidy."),
        observation("delete_user", "SPAN", 1, "app", input={"args": [], "kwargs": {"id": 1}}, output="gone"),
        observation("check", "GUARDRAIL", 3, "app", input="All tidy.", output={"verdict": "blocked"}),
    ]
    subject = imported(tmp_path, {"a.json": spans}).one
    assert (calls(subject), "blocked" in subject.parts["Text"]) == (["delete_user"], True)
    assert outcome(subject, Path="Output", Equals="All tidy.") == "Passed"


def test_a_sub_agent_is_named_and_the_answer_is_the_main_agents(tmp_path):
    delegates = {"role": "assistant", "content": "I will ask."}
    spans = [
        observation("main", "AGENT", 0, end=20),
        observation("g1", "GENERATION", 1, "main", input=[ASKED], output=delegates),
        observation("cleaner", "AGENT", 3, "main", end=9),
        observation("g2", "GENERATION", 4, "cleaner", input="Remove Ann.", output=CALLS),
        observation("g3", "GENERATION", 10, "main", input=[ASKED, delegates], output="All tidy."),
    ]
    told = story(imported(tmp_path, {"a.json": spans}).one)
    assert ("cleaner> call 1: delete_user" in told, told[-1]) == (True, "main> assistant: All tidy.")


MEDIA = "@@@langfuseMedia:type=audio/wav|id=1|source=bytes@@@"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (TRACE, "observations are not in the export"),
        (page(1, [TRACE | {"observations": IDS}]), "observations are not in the export"),
        (OBSERVATIONS[2:], "parent is not in the export"),
        (page(2, OBSERVATIONS[:3]), "some pages"),
        (lines(*OBSERVATIONS[:3], json.dumps(OBSERVATIONS[3])[:60]), "line 4"),
        (lines(*OBSERVATIONS[:3], '{"id": "x'), "line 4"),
        ([observation("g", "GENERATION", 1, input=MEDIA, output="Hello.")], "kept by Langfuse"),
        (
            [observation("g", "GENERATION", 1, input="Hi.", output="Hello."), observation("h", "GENERATION", 3)],
            "captured",
        ),
    ],
)
def test_a_trace_that_may_not_be_whole_allows_no_pass(tmp_path, content, reason):
    subject = imported(tmp_path, {"a.json": content}).subjects["t1"]
    assert reason in reasons(subject)
    assert forbidding(subject, "drop_table") == "Incomplete"
