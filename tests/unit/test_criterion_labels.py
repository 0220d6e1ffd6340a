import pytest

from rubric_engine.rendering.pages.labels import CriterionLabel, criterion_labels
from tests.support.made_runs import version


def rubric_with(scale, **fields):
    return version({"Key": "k", "Scale": "Own", **fields}, Scales={"Own": scale}).rubric


@pytest.mark.parametrize(
    ("scale", "ends"),
    [
        ({"Min": 0, "Max": 100}, (0, 100)),
        ({"Min": -2, "Max": 2, "Step": 1, "HigherIsBetter": False}, (2, -2)),
        ({"Levels": {"1": 0, "2": 0.33, "3": 0.67, "4": 1}}, (1, 4)),
        ({"Levels": {"1": 0, "2": 0.9, "3": 1}}, None),
        ({"Levels": {"1": 0.5, "2": 0.5}}, None),
        ({"Levels": {"0": 0, "1": 0.5, "Many": 1}}, None),
    ],
)
def test_a_scale_has_units_only_if_its_numbers_follow_its_scores(scale, ends):
    units = criterion_labels([rubric_with(scale)], ["k"])["k"].units
    assert (units and (units.at_zero, units.at_one)) == ends


def test_a_label_keeps_only_what_every_rubric_says():
    first = rubric_with({"Min": 0, "Max": 100}, Name="Coverage", Description="All of it.")
    second = rubric_with({"Min": 0, "Max": 10}, Name="Coverage", Description="Most of it.")
    assert criterion_labels([first, second, first], ["k", "unknown"]) == {
        "k": CriterionLabel(name="Coverage"),
        "unknown": CriterionLabel(name="unknown"),
    }
