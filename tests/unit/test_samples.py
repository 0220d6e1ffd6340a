import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rubric_engine import Rubric
from rubric_engine.evaluators.replies.reader import Answer
from rubric_engine.evaluators.sampling import median, next_wave, reduce_samples

SCALES = {
    "Steps": {"Min": 0, "Max": 4, "Step": 1, "HigherIsBetter": False},
    "Tied": {"Levels": {"A": 0, "B": 0, "C": 1}},
}
CRITERIA = [
    {"Key": "l", "Scale": "MeetsPartialMiss"},
    {"Key": "n", "Scale": "Steps"},
    {"Key": "t", "Scale": "Tied"},
    {"Key": "p", "Weight": -1},
]
LEAVES = Rubric(name="r", scales=SCALES, criteria=CRITERIA).leaves


@pytest.mark.parametrize(
    ("key", "choices", "expected"),
    [
        ("l", ["Meets", "Miss", "Partial"], "Partial"),
        ("l", ["Meets", "Miss"], "Miss"),
        ("n", [1.0, 3.0], 3.0),
        ("l", ["N/A", "N/A", "Meets"], "N/A"),
        ("l", ["N/A", "N/A", "Meets", "Partial"], "Partial"),
        ("l", ["Meets", None, "Meets"], "Meets"),
        ("l", ["Meets", "Meets", None, None], None),
        ("p", ["Met", None, "Not met"], "Met"),
        ("p", ["Met", "Not met"], "Not met"),
    ],
)
def test_the_median(key, choices, expected):
    assert median(LEAVES[key], choices, len(choices)) == expected


def test_the_first_sample_at_the_median_explains_it_and_the_expected_score_is_the_mean():
    answers = [
        Answer("Miss", "0"),
        Answer("Meets", "1", probabilities={"Meets": 0.6, "Partial": 0.4}),
        Answer("Meets", "2"),
    ]
    candidate = reduce_samples(LEAVES["l"], answers, 3)
    assert (candidate.level, candidate.rationale, candidate.sample_levels) == ("Meets", "1", ["Miss", "Meets", "Meets"])
    assert candidate.expected_score == pytest.approx((0 + 0.8 + 1) / 3)


def taken(leaf, choices):
    count = 0
    while size := next_wave(leaf, choices[:count], len(choices)):
        count += size
    return choices[:count]


@settings(max_examples=1500)
@given(st.data(), st.sampled_from(list(LEAVES.values())))
def test_stopping_early_gives_the_level_of_the_full_run(data, leaf):
    answers = st.sampled_from([*(leaf.scale.labels or leaf.scale.steps), "N/A", None])
    choices = data.draw(st.lists(answers, min_size=1, max_size=11))
    assert median(leaf, taken(leaf, choices), len(choices)) == median(leaf, choices, len(choices))


@pytest.mark.parametrize("level", ["Miss", "Partial", "Meets", "N/A"])
def test_three_of_five_are_enough_when_they_agree(level):
    assert len(taken(LEAVES["l"], [level] * 5)) == 3


@settings(max_examples=500)
@given(st.data(), st.sampled_from(list(LEAVES.values())))
def test_losing_samples_never_gives_a_better_answer_that_could_pass(data, leaf):
    levels = leaf.scale.labels or leaf.scale.steps
    answers = data.draw(st.lists(st.sampled_from(levels).map(Answer), min_size=1, max_size=9))
    kept = [data.draw(st.sampled_from([each, each, None])) for each in answers]
    whole, partial = (reduce_samples(leaf, each, len(answers)) for each in (answers, kept))
    if partial.answers and not partial.unseen:
        gain = leaf.scale.normalize(partial.answers[0]) - leaf.scale.normalize(whole.answers[0])
        assert gain * leaf.criterion.weight <= 0
