import pytest

from rubric_engine import Rubric, Subject
from rubric_engine.evaluators.rules import rule_candidates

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
        ({"Path": "Data.ok", "Range": {"Min": 0}}, False),
        ({"Path": "Data.count", "Equals": 42}, True),
        ({"Path": "Data.one", "Equals": True}, False),
        ({"Path": "Data.ok", "Equals": 1}, False),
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
