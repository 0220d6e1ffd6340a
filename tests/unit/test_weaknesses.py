import pytest

from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.rubrics.weaknesses import weaknesses

SCALES = {"S": {"Levels": {"Low": 0.2, "High": 0.6}}}


def leaf(key, **fields):
    return {"Key": key, "Description": f"About {key}.", **fields}


def test_a_sound_rubric_has_none():
    rubric = Rubric(
        name="Support reply",
        pass_threshold=0.7,
        scales={"Steps": {"Min": 0, "Max": 10, "Step": 1, "HigherIsBetter": False}},
        bands={"Weak": 0, "Strong": 0.8},
        criteria=[
            leaf("accuracy", Scale="MeetsPartialMiss", Weight=2, Gate=0.6),
            {"Key": "style", "Rollup": "Minimum", "Criteria": [leaf("tone"), leaf("effort", Scale="Steps")]},
            leaf("asks-password", Weight=-2),
            leaf("upsell", Advisory=True),
            leaf("safe", Weight=0, Gate=1),
            {"Key": "signed", "Rule": {"Contains": "Regards"}},
        ],
    )
    assert weaknesses(rubric) == []


@pytest.mark.parametrize(
    ("criteria", "fields", "expected"),
    [
        ([leaf("a", Scale="S")], {"pass_threshold": 0.7}, "PassThreshold 0.7 cannot be reached: the best score is 0.6"),
        ([leaf("a", Scale="S")], {"pass_threshold": 0.2}, "PassThreshold 0.2 cannot be missed"),
        ([leaf("a"), leaf("b", Scale="S", Weight=-1)], {"pass_threshold": 0.9}, "the best score is 0.8"),
        ([leaf("a", Scale="S", Gate=0.7)], {}, "a: Gate 0.7 cannot be reached"),
        ([leaf("g", Gate=0.9, Criteria=[leaf("a", Scale="S"), leaf("b")])], {}, "g: Gate 0.9 cannot be reached"),
        ([leaf("a", Scale="S"), leaf("b", Gate=1, Advisory=True)], {}, "b: its Gate has no effect"),
        ([leaf("a", Scale="S")], {"bands": {"Low": 0, "Top": 0.9}}, "'Top' cannot be reached"),
        ([leaf("a", Scale="S")], {"bands": {"Low": 0, "Mid": 0.1}}, "'Low' is never given"),
        ([leaf("a", Scale="S")], {"bands": {"A": 0.5, "B": 0.5}}, "'A' and 'B' both start at 0.5"),
        ([leaf("a", Scale="S", Advisory=True)], {}, "No criterion counts"),
        ([leaf("a", Scale="S", Rule={"Contains": "x", "Then": "Low"})], {}, "Every subject scores 0.2"),
        ([{"Key": "a", "Scale": "S"}], {}, "a: there is no Description"),
        ([leaf("a", Scale="S"), leaf("b", Description="about  A.")], {}, "a: its Description is also that of b"),
        ([leaf("a", Scale="S"), leaf("b", Weight=0)], {}, "b: with Weight 0"),
        ([leaf("g", Rollup="Maximum", Criteria=[leaf("a", Scale="S"), leaf("b", Weight=2)])], {}, "Maximum ignores"),
        ([leaf("a")], {}, "The scale 'S' is not used"),
    ],
)
def test_each_weak_spot_gets_one_warning(criteria, fields, expected):
    [warning] = weaknesses(Rubric(name="r", scales=SCALES, criteria=criteria, **fields))
    assert expected in warning
