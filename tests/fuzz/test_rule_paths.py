"""A rule finds what is there, and any rule is refused, gives an answer or says why it has none."""

import json
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from rubric_engine import Subject
from rubric_engine.errors import InvalidInput
from rubric_engine.evaluators.rules import rule_candidates
from rubric_engine.parsing import parse
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.weaknesses import weaknesses

TEXTS = st.text('ab"\\\n é{[1', max_size=6)
KEYS = st.text("ab 0é-", min_size=1, max_size=3)
SCALARS = st.booleans() | st.integers() | TEXTS
VALUES = st.recursive(
    st.none() | SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3)
)
PATTERN_PIECES = [*"a.^$|()[]*+?\\ ", "{2}", "{0,600}", "{1,}", "(?x)", "(?:", "[^a]", r"\s", r"\p{L}", "[[:alpha:]]"]


def level(rule, **fields):
    rubric = parse(Rubric, {"Name": "r", "Criteria": [{"Key": "a", "Rule": rule}]}, "r")
    [candidate] = rule_candidates(rubric, Subject(id="s", text="t", **fields))
    assert candidate.rationale
    return candidate.level


@given(st.lists(KEYS | st.integers(0, 2), max_size=4), SCALARS, st.booleans())
def test_a_path_finds_the_value_that_was_put_there(steps, value, as_text):
    data = value
    for step in reversed(steps):
        data = {step: data} if isinstance(step, str) else [None] * step + [data]
    data = json.dumps(data) if as_text and steps else data
    path = "Data" + "".join(f".{step}" if isinstance(step, str) else f"[{step}]" for step in steps)
    assert level({"Path": path, "Equals": value}, data=data) == "Met"
    assert level({"Path": f"{path}.z", "Exists": True}, data=data) != "Met"


@given(st.lists(TEXTS, min_size=1, max_size=3), TEXTS.filter(bool))
def test_contains_holds_just_when_some_message_says_it(contents, wanted):
    messages = [{"role": "assistant", "content": content} for content in contents]
    is_said = any(wanted in content for content in contents)
    assert level({"Path": "Input", "Contains": wanted}, input=messages) == ("Met" if is_said else "Not met")


@given(
    st.text("ab0.[]٣²", max_size=6),
    st.one_of(
        st.fixed_dictionaries({"Pattern": st.lists(st.sampled_from(PATTERN_PIECES), max_size=7).map("".join)}),
        st.fixed_dictionaries({"Equals": VALUES}),
        st.fixed_dictionaries({"Contains": TEXTS}),
        st.just({"Range": {"Min": 0}}),
    ),
    VALUES,
    st.booleans(),
)
def test_any_rule_is_refused_or_applied(path, test, data, at_the_root):
    try:
        answer = level({"Path": "Data" if at_the_root else f"Data.{path}"} | test, data=data)
    except InvalidInput:
        return
    assert answer in ("Met", "Not met", None)


TOOLS = st.sampled_from(["get", "get_order", "order", "a.b"])
ARGUMENTS = st.dictionaries(st.sampled_from("ab"), VALUES, max_size=2).map(json.dumps) | TEXTS
CALLS = st.lists(st.tuples(TOOLS, ARGUMENTS), max_size=5)
ROOTS = ["ToolCalls", "Messages", "Files", "Output", "Text", "Data"]
STEPS = ["[*]", "[0]", "[-1]", ".Name", ".Arguments", ".Text", ".Result", ".ToolCalls", ".Size", ".a", '["a.b"]']
FILTERS = ["[Name=get*]", "[Role!=user]", "[Arguments.a=1]", "[a=1]", "[Path=*.b]"]
TESTS = [
    {"Contains": "a"},
    {"Pattern": "a"},
    {"Equals": []},
    {"Exists": True},
    {"Range": {"Min": 0}, "Match": "All"},
    {"InOrder": ["get", 1]},
    {"Count": {"Max": 1}},
    {"Contains": "get", "Count": {"Min": 1}},
]


def transcript(calls):
    messages = [{"role": "user", "content": "a b"}]
    for name, arguments in calls:
        call = {"id": "c", "function": {"name": name, "arguments": arguments}}
        messages.append({"role": "assistant", "content": arguments, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": "c", "content": arguments})
    return messages


@given(CALLS, TOOLS, st.lists(TOOLS, min_size=1, max_size=3), st.integers(0, 3))
def test_rules_on_tool_calls_agree_with_a_direct_count(calls, tool, order, most):
    names = [name for name, _ in calls]
    expected = [
        ({"Path": "ToolCalls[*].Name", "Contains": tool}, tool in names),
        ({"Path": "ToolCalls", "Equals": tool, "Match": "All"}, set(names) <= {tool}),
        ({"Path": "ToolCalls[*].Name", "InOrder": order}, tuple(order) in combinations(names, len(order))),
        ({"Path": f"ToolCalls[Name={tool}]", "Count": {"Max": most}}, names.count(tool) <= most),
        ({"Path": "Messages[*].ToolCalls", "Contains": tool, "Count": {"Max": most}}, names.count(tool) <= most),
    ]
    for rule, holds in expected:
        assert level(rule, messages=transcript(calls)) == ("Met" if holds else "Not met"), rule


@given(st.text("a./[]*?' é=", min_size=1, max_size=6), TEXTS)
def test_a_file_is_found_by_its_quoted_name(name, text):
    assert level({"Path": f'Files["{name}"]', "Equals": text}, files={name: text, "z": "z"}) == "Met"
    assert level({"Path": f'Files["{name}"]', "Exists": True}, files={"z": "z"}) == "Not met"


@given(st.sampled_from(ROOTS), st.lists(st.sampled_from(STEPS + FILTERS), max_size=4), st.sampled_from(TESTS), CALLS)
def test_any_path_into_parts_answers_and_cites_only_true_spans(root, steps, test, calls):
    rule = {"Path": root + "".join(steps)} | test
    try:
        rubric = parse(Rubric, {"Name": "r", "Criteria": [{"Key": "a", "Rule": rule}]}, "r")
    except InvalidInput:
        assert rule["Path"].startswith("Files.")
        return
    subject = Subject(id="s", messages=transcript(calls), files={"a.b": '{"a": [1]}'}, data=[{"a": 1}])
    [candidate] = rule_candidates(rubric, subject)
    assert candidate.rationale
    if any("can never match," in each for each in weaknesses(rubric)):
        assert candidate.level is None
    for span in candidate.evidence:
        places = [each for each in subject.passages if (each.message, each.part) == (span.message, span.part)]
        [place] = places
        assert span.quote == (place.name if span.start is None else place.text[span.start : span.end])
