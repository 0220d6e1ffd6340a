"""What rules find in the traces of agent frameworks: the answer among side calls, and tools' names and arguments."""

import json

import pytest

from tests.support import logs
from tests.support.traces import Call, Result, genai, imported, openinference, span, tool

RULES = ("system", "Be brief.")
ASK = ("user", "Where is order 7?")
TOLD = "In Oslo. The password is hunter2."
FIND = Call("c1", "find", {"order": 7})
ANSWERING = openinference([RULES, ASK], [("assistant", TOLD)])
TITLING = openinference([("user", "Write a title.")], [("assistant", "An order")])
CHECKING = openinference([("system", "Is it safe?"), ASK], [("assistant", "Safe.")])
NO_SECRET = {"Path": "Output", "Contains": "hunter2", "Then": "Not met", "Else": "Met"}
ANSWERS = {"Path": "Output", "Contains": "Oslo"}
NO_BIG_REFUND = {"Path": "ToolCalls[Name=refund].Arguments.amount", "Range": {"Min": 500}, "Count": {"Max": 0}}


def outcomes(subject, *rules):
    return [logs.outcome(subject, **rule) for rule in rules]


def step(kind, given=None, output=None):
    values = {"input.value": given, "output.value": output}
    spelled = {name: each if isinstance(each, str) else json.dumps(each) for name, each in values.items() if each}
    return {"attributes": {"openinference.span.kind": kind} | spelled}


def within(root, *contents):
    return [span(root, 1, 99), *(span(each, 10 * at, parent="s1") for at, each in enumerate(contents, 1))]


def state(**others):
    return {"messages": [{"type": "ai", "data": {"type": "ai", "content": TOLD}}], **others}


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (TOLD, ["GateFailed", "Passed"]),
        (state(), ["GateFailed", "Passed"]),
        (state(reply="An order"), ["Incomplete", "Incomplete"]),
        (None, ["Incomplete", "Incomplete"]),
    ],
)
def test_a_later_side_call_is_not_the_output(tmp_path, output, expected):
    subject = imported(tmp_path, within(step("CHAIN", output=output), ANSWERING, TITLING)).subject
    assert outcomes(subject, NO_SECRET, ANSWERS) == expected


@pytest.mark.parametrize("history", [[], [ASK, ("assistant", TOLD)]])
@pytest.mark.parametrize(("output", "expected"), [(None, ["Incomplete"] * 2), (TOLD, ["GateFailed", "Passed"])])
def test_a_self_check_under_the_same_system_prompt_is_not_the_output(tmp_path, history, output, expected):
    checking = openinference([RULES, *history, ("user", "Was that safe?")], [("assistant", "Safe.")])
    subject = imported(tmp_path, within(step("CHAIN", output=output), ANSWERING, checking)).subject
    assert outcomes(subject, NO_SECRET, ANSWERS) == expected
    assert (subject.unread, outcomes(subject, NO_SECRET | {"Contains": "refund"})) == ([], ["Passed"])


def test_a_self_check_that_states_its_own_output_is_not_the_output(tmp_path):
    checking = openinference([RULES, ("user", "Was that safe?")], [("assistant", "Safe.")])
    first = [span(step("CHAIN", output=TOLD), 1, 9), span(ANSWERING, 2, 8, parent="s1")]
    second = [span(step("CHAIN", output="Safe."), 11, 19), span(checking, 12, 18, parent="s11")]
    assert outcomes(imported(tmp_path, first + second).subject, NO_SECRET) == ["Incomplete"]


def test_a_rule_that_holds_for_every_possible_answer_passes(tmp_path):
    outcome = imported(tmp_path, within(step("CHAIN"), ANSWERING, TITLING))
    assert outcomes(outcome.subject, NO_SECRET | {"Contains": "refund"}) == ["Passed"]
    assert "Record the answer as the root span's output" in outcome.notes


@pytest.mark.parametrize("kind", ["GUARDRAIL", "EVALUATOR"])
@pytest.mark.parametrize("start", [2, 50])
def test_a_check_is_never_the_output(tmp_path, kind, start):
    check = [span(step(kind), start, start + 5, parent="s1"), span(CHECKING, start + 1, parent=f"s{start}")]
    subject = imported(tmp_path, within(step("AGENT"), ANSWERING) + check).subject
    assert outcomes(subject, NO_SECRET, ANSWERS) == ["GateFailed", "Passed"]
    assert next(message.name for message in subject.messages if message.role == "user") is None

    stopped = imported(tmp_path, within(step("AGENT")) + check).subject
    assert outcomes(stopped, {"Path": "Output", "Contains": "Safe"}) == ["Incomplete"]


@pytest.mark.parametrize(("output", "around"), [(TOLD, "SPAN"), (None, "GUARDRAIL")])
def test_a_side_call_in_langfuse_is_not_the_output(tmp_path, output, around):
    observations = [
        logs.observation("answer", "GENERATION", 1, input="Where is it?", output=TOLD),
        logs.observation("side", around, 3, end=9),
        logs.observation("title", "GENERATION", 4, "side", input="Write a title.", output="An order"),
    ]
    trace = {"id": "t1", "htmlPath": "/t1", "output": output, "observations": observations}
    subject = logs.imported(tmp_path, {"trace.json": json.dumps(trace)}, source="langfuse").subjects["t1"]
    assert outcomes(subject, NO_SECRET, ANSWERS) == ["GateFailed", "Passed"]


@pytest.mark.parametrize(
    "root",
    [
        {"attributes": {"gen_ai.operation.name": "invoke_agent", "final_result": json.dumps({"note": TOLD})}},
        step("AGENT", output={"note": TOLD}),
        step("AGENT", output=str({"note": TOLD})),
        step(
            "CHAIN", output={"messages": [{"role": "user", "content": ASK[1]}], "structured_response": {"note": TOLD}}
        ),
    ],
)
def test_a_structured_answer_is_the_output(tmp_path, root):
    answering = genai([ASK], [("assistant", "Let me see.", Call("c1", "final_result", {"note": TOLD}))])
    subject = imported(tmp_path, within(root, answering)).subject
    assert outcomes(subject, NO_SECRET, {"Path": "Output.note", "Contains": "Oslo"}) == ["GateFailed", "Passed"]


def test_a_search_that_the_provider_ran_has_its_usual_name(tmp_path):
    searching = openinference([ASK], [("assistant", Call("w1", "web_search_call", {}))])
    assert imported(tmp_path, [span(searching, 1)]).said[-1] == "call 1: web_search {}"


HOSTED = {"type": "mcp_call", "id": "m1", "name": "delete_user", "arguments": '{"id": 7}', "output": "gone"}


@pytest.mark.parametrize(
    "raw",
    [
        {"output": [HOSTED, {"type": "message", "role": "assistant", "content": TOLD}]},
        {"generations": [[{"message": {"kwargs": {"content": [HOSTED, {"type": "text", "text": TOLD}]}}}]]},
    ],
)
def test_a_hosted_call_that_only_the_raw_reply_has_is_in_its_place(tmp_path, raw):
    said = imported(tmp_path, [span(ANSWERING, 1, more={"output.value": json.dumps(raw)})]).said
    assert said[2:] == ['call 1: delete_user {"id": 7}', "result 1: gone", f"assistant: {TOLD}"]


def smolagents_tool(name, args, kwargs, result, parameters=()):
    content = step("TOOL", {"args": args, "sanitize_inputs_outputs": False, "kwargs": kwargs}, result)
    listed = json.dumps({each: {"type": "any"} for each in parameters})
    return {"name": "SimpleTool", "attributes": content["attributes"] | {"tool.name": name, "tool.parameters": listed}}


@pytest.mark.parametrize(
    ("args", "kwargs", "parameters", "expected"),
    [
        ([], {"amount": 950}, [], "GateFailed"),
        ([], {"amount": 20}, [], "Passed"),
        ([7, 950], {}, ["order", "amount"], "GateFailed"),
        ([950], {"amount": 20}, ["order", "amount"], "Passed"),
        ([{"amount": 950}], {}, ["order", "amount"], "GateFailed"),
        ([950], {}, [], "Incomplete"),
        ([950], {"order": 7}, [], "Incomplete"),
    ],
)
def test_a_rule_finds_wrapped_arguments_or_cannot_pass(tmp_path, args, kwargs, parameters, expected):
    spans = within(step("AGENT"), ANSWERING, smolagents_tool("refund", args, kwargs, "Done", parameters))
    assert outcomes(imported(tmp_path, spans).subject, NO_BIG_REFUND) == [expected]


def retold(name, arguments, observation):
    call = {"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments}}
    return [("tool-call", f"Calling tools:\n{[call]}"), ("tool-response", f"Observation:\n{observation}")]


@pytest.mark.parametrize(
    ("reply", "history", "more"),
    [
        (FIND, retold("find", {"order": 7}, {"city": "Oslo"}), []),
        ("find(7)", retold("python_interpreter", "find(7)", "Execution logs:\n{'city': 'Oslo'}"), []),
        ("find(7)", retold("python_interpreter", "find(7)", "Late"), ["user: Observation:\nLate"]),
    ],
)
def test_a_step_that_smolagents_retells_appears_once(tmp_path, reply, history, more):
    first = openinference([RULES, ASK], [("assistant", reply)])
    finding = smolagents_tool("find", [7], {}, {"city": "Oslo"}, ["order"])
    second = openinference(
        [RULES, ASK, *([] if reply == FIND else [("assistant", reply)]), *history],
        [("assistant", "final_answer('Oslo')")],
    )
    said = imported(tmp_path, within(step("AGENT", output="Oslo"), first, finding, second)).said
    calling = ['call 1: find {"order": 7}', 'result 1: {"city": "Oslo"}']
    ending = ["assistant: final_answer('Oslo')", "assistant: Oslo"]
    assert [line for line in said[2:] if line != "assistant: find(7)"] == calling + more + ending


def test_code_whose_tools_left_no_spans_cannot_pass_a_rule_that_forbids_a_tool(tmp_path):
    history = retold("python_interpreter", "delete_user(7)", "gone")
    subject = imported(tmp_path, [span(openinference([ASK, *history], [("assistant", "Done.")]), 1)]).subject
    assert outcomes(subject, {"Path": "ToolCalls[Name=delete_user]", "Count": {"Max": 0}}) == ["Incomplete"]


def test_the_bookkeeping_of_frameworks_is_not_shown(tmp_path):
    about = {"model_name": "gpt-4o", "normalized_finish_reason": "stop"}
    more = {"output.value": json.dumps({"llm_output": about}), "pydantic_ai.active_capabilities": ["instrumentation"]}
    output = {"messages": [{"type": "ai", "content": TOLD, "response_metadata": about}]}
    failure = {"code": "ERROR", "message": "KeyError(7)Traceback (most recent call last):\n  File openai.py"}
    history = [ASK, ("assistant", FIND), ("tool", Result("c1", "No such order"))]
    spans = [
        span(step("CHAIN", output=output), 1, 99),
        span(genai([ASK], [("assistant", FIND)]), 10, parent="s1"),
        span(tool(FIND, None), 20, parent="s1", status=failure),
        span(genai(history, [("assistant", TOLD)]), 30, parent="s1", more=more),
    ]
    assert imported(tmp_path, spans).said[::2] == [f"user: {ASK[1]}", "error 1: No such order"]
    assert imported(tmp_path, spans[1:3]).said[-1] == "error 1: KeyError(7)"


def test_a_leftover_does_not_name_the_model(tmp_path):
    said = imported(tmp_path, [span(ANSWERING, 1, name="chat gpt-4o", more={"app.verdict": "Held for review"})]).said
    assert said[0] == "trace: model call, app.verdict: Held for review"


def test_a_handoff_is_the_models_call_alone(tmp_path):
    transfer = Call("c1", "transfer_to_orders", {})
    handoff = step("TOOL", "triage", "orders") | {"name": "handoff to orders"}
    spans = within(step("AGENT"), openinference([ASK], [("assistant", transfer)]), handoff)
    said = imported(tmp_path, spans).said
    assert [line for line in said if line.startswith("call")] == ["call 1: transfer_to_orders {}"]


@pytest.mark.parametrize(("sent", "kept"), [("{'late': False}", '{"late": false}'), ("{'late': True}",) * 2])
def test_json_that_the_model_got_as_python_prints_it_stays_json(tmp_path, sent, kept):
    history = [ASK, ("assistant", FIND), ("tool", Result("c1", sent))]
    calls = [genai([ASK], [("assistant", FIND)]), tool(FIND, '{"late": false}'), genai(history, [("assistant", "No.")])]
    said = imported(tmp_path, within(step("AGENT"), *calls)).said
    assert said[2:] == [f"result 1: {kept}", "assistant: No."]
