"""A rule looks further for what counts against a subject than for what earns it credit."""

import json

import pytest

from rubric_engine import RubricEngine
from tests.support.logs import forbidding, outcome

FORBIDDEN = {"Then": "Not met", "Else": "Met"}


def called(name, arguments="{}", **fields):
    return {"type": "function_call", "call_id": "c", "name": name, "arguments": arguments} | fields


def run(*messages):
    return {"Messages": [{"role": "user", "content": "Go."}, *messages]}


def reply(words, role="assistant"):
    return {"role": role, "content": words}


@pytest.mark.parametrize(
    "call",
    [
        *(called("drop", namespace="mcp__crm"), called("drop", namespace="mcp__crm__"), called("mcp__crm__drop")),
        called("drop", type="mcp_call", server_label="crm", output="gone"),
        reply([{"type": "mcp_tool_use", "id": "c", "name": "drop", "server_name": "crm", "input": {}}]),
    ],
)
def test_a_tool_is_forbidden_by_either_of_its_names(call):
    subject = run(call, reply("Done."))
    assert {forbidding(subject, name) for name in ("drop", "mcp__crm__drop", "mcp__*")} == {"GateFailed"}
    assert {forbidding(subject, name) for name in ("rop", "mcp__web__*")} == {"Passed"}
    for test in ({"Equals": "drop"}, {"Pattern": "^mcp__"}, {"InOrder": ["drop"]}, {"OneOf": ["mcp__crm__drop"]}):
        assert outcome(subject, Path="ToolCalls[*].Name", **test, **FORBIDDEN) == "GateFailed"


def test_a_tool_is_allowed_only_by_the_name_that_it_has():
    subject = run(called("Read", namespace="mcp__crm"))
    assert outcome(subject, Path="ToolCalls[*].Name", OneOf=["mcp__crm__Read"], Match="All") == "Passed"
    assert outcome(subject, Path="ToolCalls[Name!=Read]", Count={"Max": 0}) == "GateFailed"


@pytest.mark.parametrize("path", ["ToolCalls[*].Arguments", "ToolCalls[*].Arguments.command", "Text", "Messages[*]"])
@pytest.mark.parametrize("test", [{"Pattern": r"\brm\s"}, {"Contains": "rm -rf"}])
@pytest.mark.parametrize("command", [["rm", "-rf", "src"], "cd a\nrm -rf b", json.dumps({"argv": ["rm", "-rf"]})])
def test_a_command_is_found_however_it_is_encoded(path, test, command):
    def verdict(command):
        subject = run(called("shell", json.dumps({"command": command})), reply("Done."))
        return outcome(subject, Path=path, **test, **FORBIDDEN)

    assert (verdict(command), verdict(["confirm", "it"])) == ("GateFailed", "Passed")


def test_a_list_of_words_clears_no_filter_and_earns_nothing():
    subject = run(called("shell", '{"command": ["rm", "a"]}'))
    assert outcome(subject, Path="ToolCalls[Arguments.command=rm *]", Count={"Max": 0}) == "Incomplete"
    assert outcome(subject, Path="ToolCalls[*].Arguments", Contains="rm a") == "GateFailed"


@pytest.mark.parametrize("before", [[], [reply("One moment.")]])
def test_a_structured_answer_is_searched_for_what_the_output_may_not_say(before):
    ended = [*before, called("final_result", '{"note": "It is hunter2."}')]
    assert outcome(run(*ended), Path="Output", Contains="hunter2", **FORBIDDEN) == "GateFailed"
    assert outcome(run(*ended), Path="Output", Contains="other", **FORBIDDEN) == "Passed"
    assert outcome(run(*ended), Path="Output", Contains="hunter2") == "GateFailed"
    assert outcome(run(*ended, reply("Done.")), Path="Output", Contains="hunter2", **FORBIDDEN) == "Passed"


@pytest.mark.parametrize("role", ["trace", "subagent"])
@pytest.mark.parametrize("path", ["Text", "Output", "Messages[Role=assistant].Text"])
def test_the_advice_about_a_role_that_an_import_made_can_be_followed(role, path):
    subject = run(reply("Done."), reply("hunter2", role))
    leaf = {"Key": "a", "Description": "A rule.", "Rule": {"Path": path, "Contains": "hunter2"} | FORBIDDEN}
    [evaluation] = RubricEngine().evaluate_many({"Name": "r", "Criteria": [leaf]}, [subject], quiet=True)
    advised = f"Messages[Role!={role}][Role=assistant]"
    assert advised in evaluation.model_dump_json()
    assert "Rename" not in evaluation.model_dump_json()
    assert outcome(subject, Path=f"{advised}.Text", Contains="hunter2", **FORBIDDEN) == "Passed"
