import pytest

from rubric_engine.errors import InvalidInput
from rubric_engine.stats.comparison.changes import compare
from tests.support.made_runs import LIKERT, PERCENT, MadeRun, version


def compared(base, new, **options):
    return compare(base.facts("base"), new.facts("new"), **options)


@pytest.mark.parametrize("pairs", range(1, 8))
def test_equal_drops_raise_an_alarm_only_when_a_sign_test_would(pairs):
    found = compared(MadeRun.of("5" * pairs), MadeRun.of("4" * pairs))
    assert found.overall.difference == -0.25
    assert found.worse == (0.5**pairs < 0.025)
    assert bool(found.warnings) != found.worse


def test_no_change_is_not_certainty():
    found = compared(MadeRun.of("345" * 10), MadeRun.of("345" * 10))
    assert found.overall.low < found.overall.difference == 0 < found.overall.high
    assert not found.moved_most


def test_the_interval_depends_on_the_seed_and_not_on_the_order():
    base, new = MadeRun.of("1234512345"), MadeRun.of("2135544321")
    first = compared(base, new).overall
    new.entries.reverse()
    base.entries.reverse()
    assert compared(base, new).overall == first != compared(base, new, seed=1).overall


def test_the_largest_moves_come_first():
    moved = compared(MadeRun.of("3335"), MadeRun.of("3451")).moved_most
    assert [(move.subject_id, move.difference) for move in moved] == [("s3", -1), ("s2", 0.5), ("s1", 0.25)]


def test_failures_are_unpaired_and_never_low_scores():
    base = MadeRun.of("5555").add("gone").add("retired", {"quality": "5"})
    new = MadeRun.of("5").add("s1").add("s2", {}).add("s3", {}, status="Running")
    found = compared(base, new.add("retired", {"quality": "1"}, status="Withdrawn"))
    assert (found.overall.pairs, found.overall.difference, found.criteria["quality"].pairs) == (1, 0, 1)
    assert {each.subject_id: (each.base, each.new) for each in found.unpaired} == {
        "s1": ("Scored", "Failed"),
        "s2": ("Scored", "Incomplete"),
        "s3": ("Scored", "Running"),
        "gone": ("Failed", "Missing"),
        "retired": ("Scored", "Missing"),
    }
    assert (found.judge_failures, found.retired) == (2, 1)


def test_a_subject_with_several_evaluations_is_one_pair():
    found = compared(MadeRun.of("5").rate("3").add("s0"), MadeRun.of("3"))
    assert (found.overall.pairs, found.overall.base, found.judge_failures) == (1, 0.75, 0)


def test_rubrics_are_checked_subject_by_subject():
    def run(first, second):
        return MadeRun().add("a", {"quality": "5"}, first).add("b", {"quality": "5"}, second)

    assert compared(run(LIKERT, PERCENT), run(LIKERT, PERCENT)).overall.pairs == 2
    with pytest.raises(InvalidInput, match="'a' has rubrics that score differently"):
        compared(run(LIKERT, PERCENT), run(PERCENT, LIKERT))


def test_new_wording_can_be_compared():
    reworded = version({"Key": "quality", "Scale": "Likert5", "Description": "Is good."}, PassThreshold=0.9)
    assert compared(MadeRun.of("55"), MadeRun.of("54", reworded)).overall.difference == -0.125


def test_other_examples_in_the_prompt_are_a_change_of_judge():
    def taught(*levels):
        examples = [{"Text": "Fine.", "Level": level} for level in levels]
        return MadeRun.of("345" * 2, version({"Key": "quality", "Scale": "Likert5", "Examples": examples}))

    said = "The judge changed: the rubrics differ in the Examples of quality, which are part of the judge's prompt."
    assert compared(taught("2"), taught("5")).warnings == compared(taught(), taught("5")).warnings == [said]
    assert not compared(taught("5"), taught("5")).judge_changed


def test_groups_and_penalties_are_compared_and_not_applicable_is_not():
    rubric = version({"Key": "style", "Criteria": [{"Key": "a"}, {"Key": "b"}]}, {"Key": "rude", "Weight": -1})
    base = MadeRun(rubric).add("s", {"a": "Met", "b": "Met", "rude": "Not met"})
    found = compared(base, MadeRun(rubric).add("s", {"a": "Not met", "b": "N/A", "rude": "Met"}))
    assert {key: each.difference for key, each in found.criteria.items()} == {
        "style": -1,
        "a": -1,
        "b": None,
        "rude": 1,
    }
    assert found.penalties == ["rude"]
