import random
from datetime import timedelta
from itertools import chain, islice
from math import log

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from rubric_engine.monitoring.baseline import Baseline, worst_examples
from rubric_engine.monitoring.change_point import ChangePointTest
from rubric_engine.monitoring.observation import Conditions, Observation
from rubric_engine.prompts.prompt import shipped_prompts
from tests.support.made_runs import MadeRun, version
from tools.bench import drift
from tools.bench.drift import RATES, START, traffic


def stages(*lengths_and_changes, seed=0):
    chance, first, parts = random.Random(seed), 0, []
    for length, changes in lengths_and_changes:
        parts.append(islice(traffic(RATES | changes, chance, first), length))
        first += length
    return list(chain(*parts))


def alarms_of(observations, baseline=None, **options):
    baseline = baseline or Baseline("b")
    return [alarm for each in observations for alarm in baseline.add(each, **options)]


def named(alarms):
    return [(alarm.key, alarm.episode) for alarm in alarms]


def one_series(values, **fields):
    return [
        Observation(evaluation_id=str(n), time=START + timedelta(seconds=n), criteria={"a": value}, **fields)
        for n, value in enumerate(values)
    ]


def likelihood(values):
    mean = sum(values) / len(values)
    return sum(x * log(mean) + (1 - x) * log(1 - mean) for x in values) if 0 < mean < 1 else 0


@given(st.lists(st.sampled_from([0, 0.25, 0.5, 1]), min_size=2, max_size=60))
def test_the_corners_hold_the_best_of_all_splits(values):
    test = ChangePointTest()
    for position, value in enumerate(values):
        test.add(value, position, START)
    splits = [(values[:k], values[k:]) for k in range(1, len(values))]
    for found, sign in ((test.likeliest_fall(0), 1), (test.likeliest_rise(0), -1)):
        ratios = [
            likelihood(before) + likelihood(after) - likelihood(values)
            for before, after in splits
            if sign * (sum(before) / len(before) - sum(after) / len(after)) > 0
        ]
        assert (found.evidence if found else 0) == pytest.approx(max(ratios, default=0), abs=1e-9)


def test_steady_traffic_raises_nothing_and_its_state_stays_small():
    baseline = Baseline("b")
    assert alarms_of(stages((10_000, {})), baseline) == []
    assert len(TypeAdapter(Baseline).dump_json(baseline)) < 15_000


def test_a_fall_from_85_to_70_is_named_in_time_and_alone():
    outcomes = [drift.fall(seed, before=1_000) for seed in range(7)]
    assert sorted(each.delay for each in outcomes)[3] <= 300
    assert [(each.others, each.episodes) for each in outcomes] == [([], 1)] * 7


def test_an_alarm_says_when_and_how_far():
    [alarm] = alarms_of(one_series([1] * 100 + [0] * 50))
    assert (alarm.since, alarm.before, alarm.after, alarm.drop) == (START + timedelta(seconds=100), 1, 0, 1)
    assert alarm.at == alarm.since + timedelta(seconds=alarm.evaluations - 1)


def test_criteria_that_fall_together_are_one_episode_and_a_later_fall_is_another():
    both = {"g": 0.3, "f": 0.55}
    found = alarms_of(stages((600, {}), (500, both), (200, both | {"h": 0.5})))
    assert named(found) == [("g", 1), ("f", 1), ("h", 2)]


def test_a_recovery_ends_the_episode():
    found = alarms_of(one_series([1] * 200 + [0] * 30 + [1] * 50 + [0] * 30))
    assert named(found) == [("a", 1), ("a", 2)]


def test_a_level_that_stays_low_raises_nothing_more_until_it_falls_again():
    found = alarms_of(stages((500, {}), (1_500, {"g": 0.6}), (300, {"g": 0.1})))
    assert named(found) == [("g", 1), ("g", 2)]


def test_late_evaluations_from_before_the_alarm_raise_no_second():
    observations = one_series([1] * 400 + [0] * 400)
    assert len(alarms_of(observations[:200] + observations[400:420] + observations[200:400] + observations[420:])) == 1


def test_a_penalty_raises_an_alarm_when_it_rises_and_not_when_it_falls():
    [alarm] = alarms_of(one_series([0] * 100 + [1] * 50, penalties=["a"]))
    assert (alarm.before, alarm.after, alarm.drop) == (0, 1, 1)
    assert alarms_of(one_series([1] * 100 + [0] * 50, penalties=["a"])) == []


def test_a_graded_criterion_takes_the_blame_for_the_pass_rate():
    chance = random.Random(0)
    observations = [
        each.replace(criteria=each.criteria | {"steady": chance.choice([0.5, 1])}, passed=each.criteria["a"] > 0.7)
        for each in one_series([0.75] * 300 + [0.5] * 50)
    ]
    assert [(each.kind, each.key, each.drop) for each in alarms_of(observations)] == [("Criterion", "a", 0.25)]


def test_a_fall_that_no_criterion_explains_is_the_pass_rates():
    observations = [each.replace(passed=int(each.evaluation_id) < 100) for each in one_series([1] * 150)]
    assert [each.kind for each in alarms_of(observations)] == ["PassRate"]


def test_a_fall_below_min_drop_is_let_be():
    observations = one_series([1] * 1_000 + [0.9] * 1_000)
    assert (len(alarms_of(observations)), alarms_of(observations, min_drop=0.2)) == (1, [])


def test_state_that_was_stored_goes_on_as_if_it_never_was():
    observations, adapter = stages((300, {}), (300, {"g": 0.3, "f": 0.5})), TypeAdapter(Baseline)
    baseline, found = Baseline("b"), []
    for first in range(0, 600, 7):
        found += alarms_of(observations[first : first + 7], baseline)
        baseline = adapter.validate_json(adapter.dump_json(baseline))
    assert found == alarms_of(observations) != []


def test_the_worst_examples_are_from_the_fall_and_fail_its_criterion():
    conditions = Conditions(rubric="b", prompts="", model="", settings="")
    observations = [each.replace(conditions=conditions) for each in stages((300, {}), (100, {"g": 0.3}))]
    [alarm] = alarms_of(observations)
    examples = worst_examples(alarm, observations)
    assert [(each.value, alarm.since <= each.time <= alarm.at) for each in examples] == [(0, True)] * 5
    assert [each.score for each in examples] == sorted(each.score for each in examples)


TWO = version({"Key": "a"}, {"Key": "b"}, PassThreshold=0.5, MinimumCompleteness=0.5)
GATED = version({"Key": "a"}, {"Key": "b", "Gate": 1}, MinimumCompleteness=0.5)


def observed(rubric, answers, **fields):
    [(evaluation, *_)] = MadeRun(rubric).add("s", answers, **fields).entries
    return Observation.of(evaluation, rubric.rubric)


@pytest.mark.parametrize(("rubric", "answers"), [(TWO, None), (TWO, {}), (GATED, {"a": "Met"})])
def test_a_judges_failure_enters_no_series(rubric, answers):
    failure = observed(rubric, answers)
    assert (failure.is_failure, failure.values()) == (True, {})


def test_an_unanswered_leaf_keeps_the_score_and_the_verdict_out():
    assert [series.key for series in observed(TWO, {"a": "Not met"}).values()] == ["a"]


def test_conditions_change_with_the_judge_and_not_with_the_kind_of_subject():
    answers, prompts = {"a": "Met", "b": "Met"}, shipped_prompts()
    plain = observed(TWO, answers).conditions
    assert observed(TWO, answers, prompts=[prompts["Parts"].ref]).conditions == plain
    assert observed(TWO, answers, prompts=[prompts["Judge"].ref]).conditions.changed_from(plain) == ["prompts"]
    assert observed(TWO, answers, models_hash="other").conditions.changed_from(plain) == ["model"]
    assert observed(GATED, answers).conditions.changed_from(plain) == ["rubric"]
