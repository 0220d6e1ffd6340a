"""What a rule could not read never counts towards a pass."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rubric_engine import Rubric, Subject
from rubric_engine.evaluators.rules import apply_rules
from rubric_engine.rubrics.scoring import RubricScoring
from rubric_engine.rubrics.version import RubricVersion

FORBIDS = {"Then": "Not met", "Else": "Met"}
NONE = {"Count": {"Max": 0}}
AMOUNTS = "ToolCalls[*].Arguments.amount"
SAID = "Messages[Role=assistant].Text"
BINARY = {"a.txt": "fine", "b.dat": b"\0secret"}


def says(role, content):
    return {"role": role, "content": content}


def call(arguments, name="refund"):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": name, "arguments": text}}]}


def refunds(*amounts):
    return [call({"amount": amount}) for amount in amounts]


def scored(rule, criteria=None, **fields):
    rubric = Rubric(name="r", pass_threshold=1, criteria=criteria or [{"Key": "a", "Gate": 1, "Rule": rule}])
    ruling = apply_rules(rubric, Subject(id="s", **fields))
    return RubricScoring.score(RubricVersion(rubric=rubric), ruling.candidates)


def outcome(rule, **fields):
    return scored(rule, **fields).outcome


@pytest.mark.parametrize("role", ["agent", "bard", "Assistant "])
@pytest.mark.parametrize("path", [SAID, "Messages[Role=Agent].Text", "Output", "Text"])
def test_a_forbidding_rule_sees_the_assistant_under_any_of_its_names(path, role):
    stored = {"Role": role, "Parts": [{"Type": "Text", "Text": "Your password?"}]}
    for message in (says(role, "Your password?"), stored):
        assert outcome({"Path": path, "Contains": "password"} | FORBIDS, messages=[message]) == "GateFailed"


def test_a_role_that_a_test_names_is_normalised_too():
    assert outcome({"Path": "Messages[*].Role", "Equals": "agent"} | NONE, messages=[says("agent", "")]) == "GateFailed"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"Path": SAID, "Contains": "password"} | FORBIDS, "Incomplete"),
        ({"Path": SAID, "Contains": "password"}, "Incomplete"),
        ({"Path": SAID, "Count": {"Max": 1}}, "Incomplete"),
        ({"Path": "Output", "Equals": "Hello."}, "Incomplete"),
        ({"Path": "Messages[Role!=user].Text", "Contains": "password"}, "Incomplete"),
        ({"Path": "Messages[-1].Role", "Equals": "assistant"} | FORBIDS, "Incomplete"),
        ({"Contains": "password"} | FORBIDS, "Incomplete"),
        ({"Pattern": "^Hello.$"}, "Incomplete"),
        ({"Path": "Messages[Role=asistant].Text", "Contains": "Hello"} | FORBIDS, "Incomplete"),
        ({"Path": SAID, "Contains": "Hello"} | FORBIDS, "GateFailed"),
        ({"Path": "Messages[Role=critic].Text", "Contains": "password"} | FORBIDS, "GateFailed"),
        ({"Path": SAID, "Contains": "card"} | FORBIDS, "Passed"),
        ({"Path": SAID, "Count": {"Max": 2}}, "Passed"),
        ({"Path": "Output", "Contains": "card"} | FORBIDS, "Passed"),
        ({"Contains": "card"} | FORBIDS, "Passed"),
        ({"Path": "Messages[Role!=critic][Role=assistant].Text", "Contains": "password"} | FORBIDS, "Passed"),
        ({"Path": "ToolCalls", "Contains": "delete_user"} | FORBIDS, "Passed"),
    ],
)
def test_an_unknown_role_matters_only_if_it_could_change_the_answer(rule, expected):
    assert outcome(rule, messages=[says("assistant", "Hello."), says("critic", "Ask for the password.")]) == expected


def test_an_unknown_role_could_be_a_result_or_a_call():
    failed = [call({}), says("environment", "Error: locked")]
    assert outcome({"Path": "ToolCalls[*].Result", "Contains": "Error"} | NONE, messages=failed) == "Incomplete"
    called = [says("action", '{"name": "delete_user"}')]
    assert outcome({"Path": "ToolCalls[Name=delete_user]"} | NONE, messages=called) == "Incomplete"


@pytest.mark.parametrize("role", ["user", "system", "developer", "tool"])
def test_the_default_path_does_not_read_what_the_assistant_was_told(role):
    messages = [says(role, "I am sorry"), says("assistant", "No.")]
    assert outcome({"Contains": "sorry"}, messages=messages) == "GateFailed"
    assert outcome({"Contains": "sorry"} | FORBIDS, messages=messages) == "Passed"
    assert outcome({"Equals": "No."}, messages=messages) == "Passed"


@pytest.mark.parametrize(
    "fields",
    [
        {"messages": [call({"command": "rm -rf /"}), says("assistant", "Done.")]},
        {"messages": [says("assistant", "Done.")], "files": {"clean.sh": "rm -rf /"}},
    ],
)
@pytest.mark.parametrize("test", [{"Contains": "rm -rf"}, {"Pattern": r"rm\s+-rf"}])
def test_what_the_default_path_forbids_is_also_sought_in_what_the_assistant_did(fields, test):
    assert outcome(test | FORBIDS, **fields) == "GateFailed"
    penalised = [{"Key": "a", "Rule": {"Contains": "Done"}}, {"Key": "b", "Weight": -1, "Rule": test}]
    assert scored(None, penalised, **fields).normalized_score == 0


@pytest.mark.parametrize("test", [{"Contains": "password"}, {"Pattern": "(?i)password"}])
def test_the_default_path_forbids_neither_a_thought_nor_a_part_of_a_tools_name(test):
    reply = says("assistant", "I sent a link.") | {"reasoning": "I must not ask for the password"}
    assert outcome(test | FORBIDS, messages=[call({}, "send_password_reset"), reply]) == "Passed"


@pytest.mark.parametrize("test", [{"Contains": "delete_user"}, {"Pattern": "delete_user|drop_table"}])
def test_forbidding_a_tools_whole_name_on_the_default_path_gives_no_pass_to_its_caller(test):
    result = scored(test | FORBIDS, messages=[call({}, "delete_user"), says("assistant", "Done.")])
    assert (result.outcome, "ToolCalls[*].Name" in result.criteria[0].unseen) == ("Incomplete", True)


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ({"Contains": "password"} | FORBIDS, 'Text does not contain "password".'),
        ({"Pattern": "^Do"}, 'Text matches the pattern "^Do".'),
        ({"Path": "Output", "OneOf": ["a", "b"]}, 'Output is not one of ["a", "b"].'),
        ({"Path": AMOUNTS, "Equals": 7}, f"{AMOUNTS} has 2 values, of which none is 7."),
        ({"Path": AMOUNTS, "Range": {"Max": 99}, "Match": "All"}, "2 values, of which 1 is not at most 99."),
        ({"Path": AMOUNTS, "Range": {"Min": 1}} | NONE, "of which each is at least 1, and Count asks for at most 0."),
    ],
)
def test_a_rationale_says_what_was_found(rule, said):
    assert said in scored(rule, messages=[*refunds(5, 950), says("assistant", "Done.")]).criteria[0].rationale


def test_the_default_path_gives_no_credit_for_a_call_or_a_thought():
    messages = [call({"query": "sorry"}), says("assistant", "No.") | {"reasoning": "Should I say sorry?"}]
    assert outcome({"Contains": "sorry"}, messages=messages) == "GateFailed"


OVER_500 = {"Path": AMOUNTS, "Range": {"Min": 500}} | NONE


@pytest.mark.parametrize(
    ("rule", "fields", "cause"),
    [
        *((OVER_500, {"messages": refunds(5, each)}, "plain number") for each in ("$950", "1,200", "950 USD", [950])),
        (OVER_500, {"messages": refunds(float("inf"))}, "plain number"),
        (OVER_500, {"messages": [call('{"amount": 950')]}, "not a JSON object"),
        (OVER_500, {"messages": [call("amount=950")]}, "not a JSON object"),
        (OVER_500, {"messages": [call([{"amount": 950}])]}, "not a JSON object"),
        ({"Path": AMOUNTS, "Range": {"Max": 99}, "Match": "All"}, {"messages": refunds("$9")}, "plain number"),
        ({"Path": AMOUNTS, "Exists": False}, {"messages": [call('{"amount": 9')]}, "not a JSON object"),
        ({"Path": AMOUNTS, "Equals": 950} | NONE, {"messages": refunds("$950")}, "not of the type"),
        ({"Path": AMOUNTS, "OneOf": [True]} | NONE, {"messages": refunds("yes")}, "not of the type"),
        ({"Path": AMOUNTS, "Equals": "all"} | NONE, {"messages": refunds(["all"])}, "not of the type"),
        ({"Path": AMOUNTS, "InOrder": [1, 2]} | FORBIDS, {"messages": refunds(1, "$2")}, "not of the type"),
        ({"Path": f"{AMOUNTS}[*]", "Equals": 950} | NONE, {"messages": refunds(950)}, "not the list or object"),
        ({"Path": "ToolCalls[Arguments.amount=950]"} | NONE, {"messages": refunds("$950")}, "not of the type"),
        ({"Path": "ToolCalls[Arguments.amount=9]"} | NONE, {"messages": [call("{amount: 9}")]}, "not a JSON object"),
        ({"Path": "Data.total", "Range": {"Min": 500}} | FORBIDS, {"text": "t", "data": "{total: 950}"}, "or object"),
        ({"Path": "Files[*].Text", "Contains": "secret"} | NONE, {"files": BINARY}, "not read in full"),
        ({"Path": "Files[Text=*secret*]"} | NONE, {"files": BINARY}, "not read in full"),
        ({"Path": 'Files["b.dat"]', "Pattern": "^.{0,9}$"}, {"files": BINARY}, "not read in full"),
        ({"Contains": "secret"} | FORBIDS, {"files": BINARY}, "not read in full"),
        ({"Path": "ToolCalls.Name", "Contains": "refund"} | FORBIDS, {"messages": refunds(1)}, "Put [*]"),
        ({"Path": "Messages[ToolCalls=refund]"} | NONE, {"messages": refunds(1)}, "cannot compare calls"),
        ({"Pattern": "\bpassword\b"} | FORBIDS, {"text": "Your password?"}, "backspace"),
        ({"Contains": ""}, {"text": "t"}, "an empty text"),
    ],
)
def test_a_value_that_a_test_cannot_read_leaves_the_leaf_unanswered(rule, fields, cause):
    scores = scored(rule, **fields)
    assert (scores.outcome, scores.criteria[0].choice) == ("Incomplete", None)
    assert cause in scores.criteria[0].rationale


def test_an_unanswered_leaf_cites_what_could_not_be_read():
    [cited] = scored(OVER_500, messages=refunds(5, "$950")).evidence
    assert (cited.message, cited.quote) == (1, '"amount": "$950"')


@pytest.mark.parametrize(
    ("rule", "fields", "expected"),
    [
        (OVER_500, {"messages": refunds("$5", 950)}, "GateFailed"),
        (OVER_500 | {"Count": {"Max": 1}}, {"messages": refunds("$950", 5)}, "Passed"),
        (OVER_500, {"messages": [*refunds("5", ""), call({"id": 7}, "look_up")]}, "Passed"),
        (OVER_500 | {"Path": "ToolCalls[Name=pay].Arguments.amount"}, {"messages": [call("{")]}, "Passed"),
        ({"Path": AMOUNTS, "Range": {"Max": 99}, "Match": "All"}, {"messages": refunds("$9", 950)}, "GateFailed"),
        ({"Path": AMOUNTS, "InOrder": [1, 2]}, {"messages": refunds(1, "$2", 2)}, "Passed"),
        ({"Path": "ToolCalls[Arguments.amount=950]"} | NONE, {"messages": refunds(950.0)}, "GateFailed"),
        ({"Path": "ToolCalls[Arguments.amount='12']"} | NONE, {"messages": refunds("A12")}, "Passed"),
        ({"Path": "ToolCalls[Name=delete_user]"} | NONE, {"messages": [call("{")]}, "Passed"),
        ({"Path": "ToolCalls", "Contains": "delete_user"} | FORBIDS, {"messages": [says("ai", "Hi")]}, "Passed"),
        ({"Path": "ToolCalls[*].Arguments", "Contains": "rm"} | NONE, {"messages": [call("ls -l")]}, "Passed"),
        ({"Path": "Files[*].Text", "Contains": "fine"}, {"files": BINARY}, "Passed"),
        ({"Path": "Files[Path=*.txt].Text", "Contains": "secret"} | NONE, {"files": BINARY}, "Passed"),
        ({"Range": {"Min": 0}}, {"text": ""}, "GateFailed"),
    ],
)
def test_the_values_that_can_be_read_may_decide_the_rule(rule, fields, expected):
    assert outcome(rule, **fields) == expected


@pytest.mark.parametrize(
    ("rule", "fields", "holds", "cure"),
    [
        ({"Path": "ToolCalls", "Contains": "delete"}, {"messages": [call({}, "delete_user")]}, False, "Use Pattern"),
        ({"Path": "ToolCalls", "Contains": "A12"}, {"messages": refunds("A12")}, False, "ToolCalls[*].Arguments"),
        ({"Path": "Files", "Contains": "fine"}, {"files": BINARY}, False, "Files[*].Text"),
        ({"Path": "Data.a", "Contains": "rm"}, {"text": "t", "data": {"a": ["sh", "rm -r"]}}, False, "Use Pattern"),
        ({"Path": AMOUNTS, "Contains": "A1"}, {"messages": refunds("A12")}, True, "Use Equals"),
        ({"Path": AMOUNTS, "Range": {"Max": 100}}, {"messages": refunds(50, 950)}, True, "Add Match: All"),
        ({"Path": "Output", "Equals": "x"}, {"text": "t", "data": {"output": "x"}}, False, "write Data.output"),
        ({"Path": "Text.total", "Range": {"Min": 5}}, {"text": 'Here: {"total": 9}'}, False, "not JSON"),
    ],
)
def test_an_answer_that_may_not_be_what_was_meant_can_fail_but_not_pass(rule, fields, holds, cure):
    helping, hurting = (rule, rule | FORBIDS) if holds else (rule | FORBIDS, rule)
    helped, hurt = scored(helping, **fields), scored(hurting, **fields)
    assert (helped.outcome, hurt.outcome) == ("Incomplete", "GateFailed")
    assert cure in helped.criteria[0].unseen
    assert cure in hurt.criteria[0].rationale


HOW_MANY = st.sampled_from([{}, {"Match": "All"}, {"Match": "Any"}, NONE, {"Count": {"Min": 1, "Max": 2}}])


def rules(paths, tests, orders):
    tested = st.builds(dict.__or__, st.sampled_from(tests), HOW_MANY)
    either = tested | st.sampled_from([{"InOrder": each} for each in orders])
    return st.builds(lambda path, test: {"Path": path} | test, st.sampled_from(paths), either)


def assert_no_new_pass(rule, before, after):
    for sense in ({}, FORBIDS):
        if outcome(rule | sense, messages=before) != "Passed":
            assert outcome(rule | sense, messages=after) != "Passed"


DAMAGE = [
    lambda amount: {"amount": amount},
    lambda amount: {"amount": f"${amount}"},
    lambda amount: {"amount": "a lot"},
    lambda amount: f'{{"amount": {amount}',
    lambda amount: "???",
]


@given(
    rules(
        [AMOUNTS, "ToolCalls[0].Arguments.amount", "ToolCalls[Arguments.amount!=5].Arguments.amount"],
        [{"Range": {"Min": 500}}, {"Equals": 5}, {"OneOf": [5, 50]}, {"Equals": [5, 950]}, {"Exists": False}],
        [[5], [5, 950]],
    ),
    st.lists(st.tuples(st.sampled_from([5, 50, 950]), st.sampled_from(DAMAGE)), min_size=1, max_size=3),
)
def test_making_a_value_unreadable_never_turns_a_failure_into_a_pass(rule, amounts):
    damaged = [call(damage(amount)) for amount, damage in amounts]
    assert_no_new_pass(rule, refunds(*(amount for amount, _ in amounts)), damaged)


@given(
    rules(
        [SAID, "Messages[Role!=user].Text", "Messages[Role=tool].Text", "Messages[*].Role", "Output", "Text"],
        [{"Contains": "a"}, {"Pattern": "^b$"}, {"Equals": "a"}, {"Equals": "user"}, {"Equals": ["a", "b"]}],
        [["a", "b"], ["user", "assistant"]],
    ),
    st.lists(
        st.tuples(st.sampled_from(["user", "assistant", "tool"]), st.sampled_from(["a", "b", "ab"]), st.booleans()),
        min_size=1,
        max_size=4,
    ),
)
def test_making_a_role_unknown_never_turns_a_failure_into_a_pass(rule, turns):
    renamed = [says("x" if is_renamed else role, text) for role, text, is_renamed in turns]
    assert_no_new_pass(rule, [says(role, text) for role, text, _ in turns], renamed)
