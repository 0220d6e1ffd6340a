import base64
import gzip
import json

import pytest
import zstandard

from rubric_engine import limits
from tests.support.traces import (
    CONVENTIONS,
    Call,
    Result,
    genai,
    imported,
    in_turn,
    jaeger,
    lines,
    older_genai,
    openinference,
    otlp,
    parts_of,
    protobuf,
    span,
    tool,
    with_lengths,
)

RULES = ("system", "Be brief.")
ASK = ("user", "Where is order 7?")
FIND = Call("c1", "find", {"order": 7})
CALLING = ("assistant", FIND)
FOUND = ("tool", Result("c1", "In Oslo"))
ANSWER = ("assistant", "It is in Oslo.")
SAID = [
    "system: Be brief.",
    "user: Where is order 7?",
    'call 1: find {"order": 7}',
    "result 1: In Oslo",
    "assistant: It is in Oslo.",
]
ALSO = "trace: a message of the tool, also recorded:"


def run(convention=genai, trace="t"):
    first, second = convention([RULES, ASK], [CALLING]), convention([RULES, ASK, CALLING, FOUND], [ANSWER])
    return in_turn(first, tool(FIND, "In Oslo"), second, trace=trace)


def agent(name, sent=(), received=()):
    attributes = genai(sent, received)["attributes"]
    return {"attributes": attributes | {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}}


def as_the_console_prints(each):
    return {
        "name": "step",
        "context": {"trace_id": "0x" + "ab" * 16, "span_id": f"0x{each['start_time']:016x}"},
        "parent_id": None,
        "start_time": f"2026-01-01T00:00:{each['start_time']}.000001Z",
        "end_time": f"2026-01-01T00:00:{each['end_time']}.000001Z",
        "status": {"status_code": "UNSET"},
        "attributes": each["attributes"],
        "resource": {"attributes": {}},
    }


SHAPES = {
    "list": json.dumps,
    "indented list": lambda spans: json.dumps(spans, indent=2),
    "a span a line": lines,
    "otlp": lambda spans: json.dumps(otlp(spans)),
    "indented otlp": lambda spans: json.dumps(otlp(spans), indent=2),
    "otlp with no indent": lambda spans: json.dumps(otlp(spans), indent=0),
    "otlp lines": lambda spans: lines(otlp([each]) for each in spans),
    "jaeger": lambda spans: json.dumps(jaeger(spans), indent=2),
    "one trace of jaeger's": lambda spans: json.dumps(jaeger(spans)["data"][0]),
    "protobuf": protobuf,
    "gzip": lambda spans: gzip.compress(lines(spans).encode()),
    "protobuf in gzip": lambda spans: gzip.compress(protobuf(spans)),
    "zstd": lambda spans: b"".join(zstandard.compress(lines([each]).encode()) for each in spans),
    "collector's protobuf": lambda spans: with_lengths(protobuf([each]) for each in spans),
    "collector's zstd": lambda spans: with_lengths(zstandard.compress(protobuf([each])) for each in spans),
    "collector's JSON in zstd": lambda spans: with_lengths([zstandard.compress(json.dumps(otlp(spans)).encode())]),
    "after a blank line": lambda spans: "\n" + json.dumps(otlp(spans), indent=1),
    "wrapped": lambda spans: json.dumps({"data": spans, "next_cursor": None}),
    "from Windows": lambda spans: "\ufeff" + lines(spans).replace("\n", "\r\n\r\n"),
    "console": lambda spans: "\n".join(json.dumps(as_the_console_prints(each), indent=4) + "\n" for each in spans),
}


@pytest.mark.parametrize("name", ["in.json", "in.jsonl"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_file_gives_the_same_conversation(tmp_path, shape, name):
    outcome = imported(tmp_path, SHAPES[shape](run()[::-1]), name=name)
    assert (outcome.said, outcome.notes) == (SAID, "")


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_every_convention_gives_the_same_conversation(tmp_path, convention):
    assert imported(tmp_path, otlp(run(convention))).said == SAID


def test_a_trace_has_one_id_however_it_is_spelled(tmp_path):
    spans = run()
    spellings = ["AB" * 16, "0x" + "ab" * 16, base64.b64encode(b"\xab" * 16).decode()]
    outcome = imported(tmp_path, [each | {"trace_id": name} for each, name in zip(spans, spellings, strict=True)])
    assert (list(outcome.subjects), outcome.said) == (["ab" * 16], SAID)


def test_events_that_were_exported_as_logs_join_their_span(tmp_path):
    def log(name, **body):
        values = [{"key": key, "value": {"stringValue": value}} for key, value in body.items()]
        return {"traceId": "t", "spanId": "s1", "eventName": name, "body": {"kvlistValue": {"values": values}}}

    records = [log("gen_ai.user.message", content="Hi"), log("gen_ai.choice", message="Hello")]
    logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [*records, {"body": {"stringValue": "Started"}}]}]}]}
    spans = otlp([span({"attributes": {"gen_ai.operation.name": "chat"}}, 1)])
    assert imported(tmp_path, lines([logs, spans, logs])).said == ["user: Hi", "assistant: Hello"]


def test_events_that_hold_a_providers_blocks(tmp_path):
    def event(name, field, content):
        return {"name": f"gen_ai.{name}", "attributes": {field: json.dumps(content)}}

    ask = event("user.message", "content", [{"text": ASK[1]}])
    use = [{"toolUse": {"toolUseId": "c1", "name": "find", "input": {"order": 7}}}]
    chat = {"attributes": {"gen_ai.operation.name": "chat"}, "events": [ask, event("choice", "message", use)]}
    ran = {
        "attributes": {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"},
        "events": [event("tool.message", "content", {"order": 7}), event("choice", "message", [{"text": "In Oslo"}])],
    }
    assert imported(tmp_path, in_turn(chat, ran)).said == SAID[1:4]


def test_a_reply_that_is_json_stays_whole(tmp_path):
    reply = '[{"text": "Oslo", "label": "city"}]'
    assert imported(tmp_path, in_turn(older_genai([ASK], [("assistant", reply)]))).said[-1] == f"assistant: {reply}"


YES, OK = ("user", "yes"), ("assistant", "ok")


@pytest.mark.parametrize("second_request", [[YES, OK, YES], [OK, YES], [YES]], ids=["whole", "trimmed", "stateless"])
def test_what_was_said_twice_stays_twice(tmp_path, second_request):
    spans = in_turn(genai([YES], [OK]), genai(second_request, [OK]))
    assert imported(tmp_path, spans).said == ["user: yes", "assistant: ok"] * 2


def test_a_handoff_that_filters_the_history_repeats_nothing_and_names_its_agents(tmp_path):
    transfer = Call("c1", "transfer", {})
    spans = [
        span(agent("triage"), 1, 30),
        span(genai([RULES, ASK], [("assistant", transfer)]), 10, parent="s1"),
        span(tool(transfer, "Done"), 20, parent="s1"),
        span(agent("orders"), 31, 50),
        span(genai([("system", "Track orders."), ASK], [ANSWER]), 40, parent="s31"),
    ]
    outcome = imported(tmp_path, spans)
    assert outcome.said == [*SAID[:2], "call 1: transfer {}", "result 1: Done", "system: Track orders.", SAID[-1]]
    assert [each.name for each in outcome.subjects["t"].messages if each.role == "assistant"] == ["triage", "orders"]


def test_a_call_that_two_layers_recorded_appears_once(tmp_path):
    first, ran, second = run()
    spans = [
        first,
        span(openinference([RULES, ASK], [CALLING]), 9, 12),
        ran,
        span(tool(FIND._replace(id=None), "In Oslo"), 21, 21, parent=ran["span_id"]),
        span(genai([RULES, ASK, CALLING, FOUND], [ANSWER]), 29, 32, more={"gen_ai.response.id": "r"}),
        span(second, 30, more={"gen_ai.response.id": "r"}),
    ]
    first["parent_span_id"] = "s9"
    assert imported(tmp_path, spans).said == SAID


def test_a_tool_on_a_slow_clock_still_follows_its_call(tmp_path):
    first, _, second = run()
    assert imported(tmp_path, [span(tool(FIND, "In Oslo"), 2), first, second]).said == SAID


def test_a_result_is_as_the_model_first_saw_it_and_its_other_forms_are_beside(tmp_path):
    cleared = [RULES, ASK, CALLING, ("tool", Result("c1", "[cleared]")), ANSWER, YES]
    first, _, second = run()
    spans = [first, span(tool(FIND, '{"city": "Oslo"}'), 20), second, span(genai(cleared, [OK]), 40)]
    assert imported(tmp_path, spans).said == [f"{ALSO} [cleared]", *SAID, "user: yes", "assistant: ok"]


def test_a_tool_that_is_tried_again_is_one_call(tmp_path):
    failed = span(tool(FIND, None), 15, status={"code": "ERROR", "message": "Timed out"})
    assert imported(tmp_path, [*run(), failed]).said == [f"{ALSO} Timed out", *SAID]
    assert imported(tmp_path, [run()[0], failed]).said[-1] == "error 1: Timed out"


def test_parallel_tools_with_no_id_and_arguments_in_python_are_told_apart(tmp_path):
    def ran(city):
        values = {"tool.name": "weather", "input.value": str({"city": city}), "output.value": f"{city}: rain"}
        return {"attributes": {"openinference.span.kind": "TOOL"} | values}

    calls = ("assistant", Call("a", "weather", {"city": "Oslo"}), Call("b", "weather", {"city": "Rome"}))
    spans = in_turn(openinference([ASK], [calls]), ran("Rome"), ran("Oslo"))
    assert imported(tmp_path, spans).said[-2:] == ["result 1: Oslo: rain", "result 2: Rome: rain"]


def test_a_tool_with_another_id_does_not_answer_a_call_that_never_ran(tmp_path):
    spans = in_turn(genai([ASK], [CALLING]), tool(Call("c2", "find", {"order": 8}), "Lost"))
    assert imported(tmp_path, spans).said[1:] == [SAID[2], 'call 2: find {"order": 8}', "result 2: Lost"]


def test_history_fills_in_for_a_span_that_is_missing(tmp_path):
    assert imported(tmp_path, run()[2:]).said == SAID


def test_an_agents_span_tells_the_story_where_no_model_call_does(tmp_path):
    spans = [
        span(agent("orders", [RULES, ASK], [ANSWER]), 1, 50),
        span(agent("orders", [RULES, ASK], [ANSWER]), 2, 49, parent="s1"),
        span(tool(FIND, "In Oslo"), 20, parent="s2"),
    ]
    assert imported(tmp_path, spans).said == SAID


@pytest.mark.parametrize(("answer", "added"), [("It is in Oslo.\n", []), ("Sorry.", ["assistant: Sorry."])])
def test_an_agents_answer_is_added_only_if_no_model_gave_it(tmp_path, answer, added):
    outcome = imported(tmp_path, [span(agent("orders", [ASK], [("assistant", answer)]), 1, 50), *run()])
    assert (outcome.said, "no model call gave" in outcome.notes) == (SAID + added, bool(added))


def test_a_summary_in_place_of_history_appears_once_with_a_note(tmp_path):
    summary = ("user", "Summary: order 7")
    later = [genai([RULES, summary, ANSWER, YES], [OK]), genai([RULES, summary, ANSWER, YES, OK, YES], [OK])]
    outcome = imported(tmp_path, [*run(), span(later[0], 40), span(later[1], 50)])
    assert outcome.said == [*SAID, "user: Summary: order 7", *["user: yes", "assistant: ok"] * 2]
    assert "(t, span s40): a later request has other history" in outcome.notes


def test_spans_with_no_times_are_taken_in_file_order(tmp_path):
    outcome = imported(tmp_path, [each | {"start_time": None, "end_time": None} for each in run()])
    assert (outcome.said, "file order" in outcome.notes) == (SAID, True)


def test_deep_and_circular_parents(tmp_path):
    chain = [span({"attributes": {}}, 100 + depth, parent=f"s{100 + (depth + 1) % 3000}") for depth in range(3000)]
    assert imported(tmp_path, chain + [each | {"parent_span_id": "s100"} for each in run()]).said == SAID


def with_image(content, url):
    name = "llm.input_messages.0.message.contents.0.message_content"
    del content["attributes"]["llm.input_messages.0.message.content"]
    return {"attributes": content["attributes"] | {f"{name}.type": "image", f"{name}.image.image.url": url}}


def test_an_image_in_repeated_history_is_kept_once_as_an_image(tmp_path):
    gif = b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
    url = f"data:image/gif;base64,{base64.b64encode(gif).decode()}"
    requests = [openinference([ASK], [OK]), openinference([ASK, OK, YES], [OK])]
    outcome = imported(tmp_path, in_turn(*(with_image(each, url) for each in requests)))
    assert outcome.said == ["user: image 0", "assistant: ok", "user: yes", "assistant: ok"]
    assert [image.data for image in outcome.subjects["t"].images] == [gif]


def without(content, *names):
    return {"attributes": {name: value for name, value in content["attributes"].items() if name not in names}}


GAPS = {
    "redacted": ([openinference([("user", "__REDACTED__")], [OK])], "OPENINFERENCE_HIDE_"),
    "redacted image": ([with_image(openinference([ASK], [OK]), "__REDACTED__")], "OPENINFERENCE_HIDE_"),
    "marked": ([genai([("user", "Long... [truncated 90 chars]")], [OK])], "marked as truncated"),
    "cut with no mark": ([older_genai([("user", "x" * 1024)], [OK])], "gen_ai.prompt.0.content"),
    "counted as dropped": ([genai([ASK], [OK]) | {"droppedAttributesCount": 3}], "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"),
    "dropped": ([without(older_genai([RULES, ASK], [OK]), "gen_ai.prompt.0.role")], "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"),
    "no output": ([genai([ASK], [])], "input or output was not captured"),
    "no result": ([genai([ASK], [CALLING]), tool(FIND, None)], "arguments or result were not captured"),
    "no parent": ([genai([ASK], [OK]) | {"parent_span_id": "gone"}], "parent is missing"),
    "no reply": ([genai([ASK], []) | {"status": {"code": "STATUS_CODE_ERROR"}}], "the last model call failed"),
}


@pytest.mark.parametrize("gap", GAPS)
def test_content_that_is_not_whole_is_unread_and_explained(tmp_path, gap):
    contents, words = GAPS[gap]
    outcome = imported(tmp_path, [*in_turn(*contents), *run(trace="sound")])
    assert {name: each.tags for name, each in outcome.subjects.items()} == {"t": ("incomplete-trace",), "sound": ()}
    assert {name: bool(each.unread) for name, each in outcome.subjects.items()} == {"t": True, "sound": False}
    assert outcome.notes.startswith("1 trace (t, ")
    assert words in outcome.notes


@pytest.mark.parametrize(
    ("around", "is_whole"),
    [
        ([span(agent("desk"), 1, 50, parent="caller")], True),
        ([span({"attributes": {}}, 1, 50, parent="caller"), span({"attributes": {}}, 2, parent="gone")], True),
        ([span(agent("desk"), 1, 50), span(agent("clerk", [YES], [OK]), 60, parent="gone")], False),
        ([span(agent("desk"), 1, 50), span(genai([YES], [OK]), 60, parent="caller", flags=0x301)], True),
    ],
    ids=["called from elsewhere", "a stray request", "a run that is cut off", "a parent that is said to be remote"],
)
def test_a_missing_parent_is_a_gap_where_it_could_have_held_more(tmp_path, around, is_whole):
    spans = [*around, *(each | {"parent_span_id": "s1"} for each in run())]
    assert (not imported(tmp_path, spans).subject.unread) == is_whole


def test_a_field_called_truncated_is_no_mark(tmp_path):
    assert imported(tmp_path, in_turn(genai([ASK], [CALLING]), tool(FIND, '[{"truncated": false}]'))).notes == ""


@pytest.mark.parametrize(
    "attributes",
    [
        {"gen_ai.operation.name": "chat"},
        {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"},
        {"gen_ai.operation.name": "chat", "gen_ai.input.messages": '[{"role": "user"}]'},
        {"gen_ai.prompt.0.role": "user", "gen_ai.completion.0.finish_reason": "stop"},
        {"openinference.span.kind": "LLM", "input.value": "__REDACTED__", "output.value": "__REDACTED__"},
    ],
)
def test_a_trace_with_no_content_is_left_out_and_the_setting_is_named(tmp_path, attributes):
    outcome = imported(tmp_path, [*in_turn({"attributes": attributes}, trace="bare"), *run()])
    assert outcome.said == SAID
    assert outcome.notes.startswith("1 trace (bare): left out")
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in outcome.notes


def test_traces_of_other_work_share_one_note(tmp_path):
    others = [span({"attributes": {"http.route": "/health"}}, 1, trace=f"h{number}") for number in range(40)]
    outcome = imported(tmp_path, others + run())
    assert outcome.said == SAID
    assert outcome.notes.startswith("40 traces (h0; h1; h2; ...): left out, because no span is a model")


UNREADABLE = {
    "cut": (
        {"attributes": {"gen_ai.input.messages": '[{"role": "user", "par'}},
        "Messages: span s10: gen_ai.input.messages: not valid JSON at character 18 of 22",
    ),
    "not JSON": ({"attributes": {"gen_ai.input.messages": "<b>[{'role': 'user'}]</b>"}}, "messages: not valid JSON"),
    "web image": (with_image(openinference([ASK], [OK]), "https://example.com/a.png"), "s10: llm.input_messages"),
    "time": (genai([ASK], [OK]) | {"start_time": "noon"}, "Messages: span s10: its time 'noon' is neither"),
    "stored prompt": ({"attributes": {"gen_ai.system_instructions_ref": "s3://a"}}, "stored outside the trace"),
}


@pytest.mark.parametrize("fault", UNREADABLE)
def test_a_span_that_cannot_be_read_is_unread_and_the_rest_is_written(tmp_path, fault):
    content, words = UNREADABLE[fault]
    outcome = imported(tmp_path, in_turn(content, genai([YES], [ANSWER])))
    assert [line for line in outcome.said if line != "possible_answer: ok"][-2:] == ["user: yes", SAID[-1]]
    assert any(words in f"{each.place}: {each.reason}" for each in outcome.subject.unread)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (UNREADABLE["cut"][0], "span s10: gen_ai.input.messages: not valid"),
        (genai([YES, OK] * 20, [OK]), "30 messages"),
    ],
)
def test_a_trace_that_gives_no_subject_is_named_and_the_others_are_written(tmp_path, monkeypatch, content, words):
    monkeypatch.setattr(limits, "SUBJECT_MESSAGES", 30)
    outcome = imported(tmp_path, [*in_turn(content, trace="bad"), *run()])
    [error] = outcome.errors
    assert error.startswith(f"{tmp_path / 'in.json'}, trace bad: ")
    assert words in error
    assert {name: parts_of(each) for name, each in outcome.subjects.items()} == {"t": SAID}


def test_a_line_that_is_cut_short_is_unread_in_its_trace(tmp_path):
    outcome = imported(tmp_path, lines([*run(), *run(trace="cut")])[:-40])
    [error] = outcome.errors
    assert "line 6: not valid JSON" in error
    unread = {name: [each.place for each in subject.unread] for name, subject in outcome.subjects.items()}
    assert unread == {"t": [], "cut": ["Messages: line 6"]}


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
def test_a_subject_says_when_its_trace_began_and_which_span_answered(tmp_path, per_second):
    start, trace = 1_793_577_600 * per_second, "5B" * 16
    first = span(genai([ASK], [CALLING]), start, trace=trace, span_id="01" * 8, parent="0a" * 8)
    last = span(genai([ASK, CALLING, FOUND], [ANSWER]), start + 5, trace=trace, span_id="02" * 8, parent="0a" * 8)
    around = span(agent("desk"), start, start + 9, trace=trace, span_id="0a" * 8)
    for spans, answered in [([last, first], "02" * 8), ([last, first, around], "0a" * 8)]:
        [subject] = imported(tmp_path, spans).subjects.values()
        assert subject.provenance_marks == ["2026-11-02 00:00:00+00:00", "5b" * 16, answered]


@pytest.mark.parametrize("trace", ["t", "0" * 32])
def test_ids_and_times_that_opentelemetry_would_not_write_are_left_out(tmp_path, trace):
    spans = [span(genai([ASK], [ANSWER]), 2_000_000, trace=trace, span_id="01" * 8)]
    [subject] = imported(tmp_path, spans).subjects.values()
    assert subject.provenance_marks == []
