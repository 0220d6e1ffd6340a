import json

import pytest

from rubric_engine import Rubric, Subject
from rubric_engine.errors import LimitExceeded
from rubric_engine.evaluators.rules import rule_candidates
from rubric_engine.parsing import parse, read_stored
from rubric_engine.records import STORED
from rubric_engine.rubrics.weaknesses import weaknesses

DATA = {"items": [{"price": 12.5}], "ok": True, "count": "42", "one": 1, "big": 2**53 + 1, "colours": ["red"]}
SUBJECT = Subject(id="s", text="Refund in 30 days. " + "a" * 5000 + "!", data=DATA, tags=["x"])


def apply(rule, **fields):
    [candidate] = rule_candidates(Rubric(name="r", criteria=[{"Key": "a", "Rule": rule, **fields}]), SUBJECT)
    return candidate


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ({"Contains": "30 days"}, True),
        ({"Contains": "refund"}, False),
        ({"Pattern": r"(?i)refund in \d+"}, True),
        ({"Pattern": "(a+)+$"}, False),
        ({"Path": "Data.items[0].price", "Range": {"Min": 10, "Max": 12.5}}, True),
        ({"Path": "Data.items[1].price", "Range": {"Min": 0}}, False),
        ({"Path": "Data.count", "Equals": 42}, True),
        ({"Path": "Data.big", "Equals": 2**53}, False),
        ({"Path": "Data.ok", "OneOf": [False, True]}, True),
        ({"Path": "Data.colours", "Contains": "re"}, False),
        ({"Path": "Tags", "Contains": "x"}, True),
        ({"Path": "Reference", "Exists": True}, False),
        ({"Path": "Data.nothing.here", "Exists": False}, True),
    ],
)
def test_a_rule_picks_the_level(rule, holds):
    assert apply(rule).level == ("Met" if holds else "Not met")


def test_then_and_else_name_other_levels():
    assert apply({"Contains": "30", "Then": "partial"}, Scale="MeetsPartialMiss").level == "Partial"
    assert apply({"Contains": "zebra", "Else": "N/A"}).not_applicable
    assert apply({"Contains": "30"}, Scale="Percentage").value == 100


def test_contains_quotes_the_text():
    assert [(span.start, span.end) for span in apply({"Contains": "30 days"}).evidence] == [(10, 17)]


CALL = {"type": "function", "function": {"name": "lookup_order", "arguments": '{"order": 7}'}}
MESSAGES = [{"role": "user", "content": 'Say "hi"\nrefund me'}, {"role": "assistant", "tool_calls": [CALL]}]


@pytest.mark.parametrize(
    ("fields", "rule", "holds"),
    [
        ({"input": MESSAGES}, {"Path": "Input", "Contains": "lookup_order"}, True),
        ({"input": MESSAGES}, {"Path": "Input", "Contains": '"hi"\nrefund'}, True),
        ({"input": MESSAGES}, {"Path": "Input", "Contains": "cancel_order"}, False),
        ({"input": MESSAGES}, {"Path": "Input", "Contains": "content"}, False),
        ({"input": MESSAGES}, {"Path": "Input", "Contains": "assistant"}, False),
        ({"input": MESSAGES}, {"Path": "Input", "Pattern": r"\brefund\b"}, True),
        ({"input": MESSAGES}, {"Path": "Input", "Pattern": '"role": "user"'}, True),
        ({"input": MESSAGES}, {"Path": "Input[1].tool_calls[0].function.arguments.order", "Equals": 7}, True),
        ({"data": {"log": MESSAGES}}, {"Path": "Data.log", "Contains": "lookup"}, True),
        ({"data": {"note": 'a "b"'}}, {"Path": "Data", "Contains": '"b"'}, True),
        ({"data": {"meta": '{"lang": "fr"}'}}, {"Path": "Data.meta.lang", "Equals": "fr"}, True),
        ({"reference": ["In Paris", "Lyon"]}, {"Path": "Reference", "Contains": "Paris"}, True),
        ({"text": {"total": 4}}, {"Path": "Text.total", "Range": {"Min": 4}}, True),
        ({"text": "Un cafe\u0301"}, {"Contains": "caf\xe9"}, True),
    ],
)
def test_a_rule_sees_inside_messages_lists_and_json(fields, rule, holds):
    rubric = Rubric(name="r", criteria=[{"Key": "a", "Rule": rule}])
    [candidate] = rule_candidates(rubric, Subject(**{"id": "s", "text": "t"} | fields))
    assert candidate.level == ("Met" if holds else "Not met")


@pytest.mark.parametrize(
    "rule",
    [
        {"Range": {"Min": 0}},
        {"Path": "Data.ok", "Range": {"Min": 0}},
        {"Path": "Data.one", "Equals": True},
        {"Path": "Data.ok", "Equals": 1},
    ],
)
def test_a_value_of_another_type_gets_no_answer(rule):
    assert apply(rule).answers == []


@pytest.mark.parametrize(
    "pattern",
    [
        "[ab]*a[ab]{3000}c",
        "a.{0,3000}c",
        "a([ab]{50}){60}c",
        "a(?:a|b){3000,}c",
        "a" + "[ab]" * 3000,
        "(?x) a [ab]{50} {60} c",
        r"a\x61{3000}c",
        "^[ab]*a[ab]{3000}c",
        "^([ab]*a){3000}c",
        "^x|a.{3000}c",
        "(?ms)^.{3000}c",
        "(?i)^A*a[a]{3000}c",
    ],
    ids=lambda pattern: pattern[:30],
)
def test_a_pattern_that_could_take_minutes_is_refused_but_a_stored_one_opens(pattern):
    fields = {"Name": "r", "Criteria": [{"Key": "a", "Rule": {"Pattern": pattern}}]}
    with pytest.raises(LimitExceeded, match="wider than the limit of 512"):
        parse(Rubric, fields, "r.yaml")
    assert read_stored(Rubric, json.dumps(fields), "stored").brief() == fields
    assert parse(Rubric, fields, "stored", context=STORED).brief() == fields


@pytest.mark.parametrize(
    "pattern",
    [
        "(?s)^.{0,5000}$",
        r"^\s*(\S+\s+){0,1000}\S*$",
        r"\A(.*\n){0,600}.*\z",
        "refund.{0,500}days",
        r"[{3000}]\{3000\}\p{Greek}\u{3000}",
        "|".join(rf"\bword{number}\b" for number in range(1000)),
    ],
    ids=lambda pattern: pattern[:30],
)
def test_a_long_pattern_that_is_quick_is_accepted(pattern):
    assert Rubric(name="r", criteria=[{"Key": "a", "Rule": {"Pattern": pattern}}]).criteria[0].rule.pattern == pattern


@pytest.mark.parametrize(
    ("rule", "warning"),
    [({"Contains": ""}, "an empty text"), ({"OneOf": []}, "never holds"), ({"Pattern": "\bno\b"}, r"write \\b")],
)
def test_a_rule_that_cannot_tell_subjects_apart_is_a_weak_spot(rule, warning):
    [found] = weaknesses(Rubric(name="r", criteria=[{"Key": "a", "Rule": rule}]))
    assert warning in found
