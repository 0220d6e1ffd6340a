"""An empty answer earns nothing, even where a rubric gives credit for the absence of faults."""

import pytest

from tests.support.numbered import engine_for

PENALTIES = [{"Key": "rude", "Weight": -1}, {"Key": "false", "Weight": -2}]


@pytest.mark.parametrize(
    ("criteria", "level"),
    [
        (PENALTIES, "Met"),
        ([{"Key": "right"}, {"Key": "faults", "Criteria": PENALTIES}], "Met"),
        ([{"Key": "right", "Advisory": True}, *PENALTIES], "Met"),
        ([{"Key": "right"}, *PENALTIES], "Not met"),
    ],
)
def test_penalties_by_themselves_give_it_no_credit(model, criteria, level):
    rubric = {"Name": "r", "PassThreshold": 0.5, "Criteria": criteria}
    evaluation = engine_for(model).evaluate(rubric, "")
    assert (evaluation.unfloored_score, evaluation.outcome) == (0, "BelowThreshold")
    assert evaluation.criteria[-1].level == level
