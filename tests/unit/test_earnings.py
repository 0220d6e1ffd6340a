"""What a completion cannot gain by, on random rubrics and answers."""

import random

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import Error
from rubric_engine.records import now
from rubric_engine.rewards.earnings import earnings
from rubric_engine.rubrics.results import Candidate, answer_fields
from rubric_engine.rubrics.scoring import RubricScoring
from rubric_engine.subjects.subject import Subject
from tests.support.made_runs import version

LEVELS = ["Miss", "Partial", "Meets"]
TRIALS = 150
SUBJECT = Subject(id="s", text="An answer.")


class Judging:
    """All of a job that `Job.failed` needs."""

    pair = None

    def __init__(self, rubric):
        self.version = rubric

    def evaluation(self, status, **fields):
        return Evaluation(evaluation_id="e", status=status, created_at=now(), **fields)

    def score(self, candidates):
        return RubricScoring.score(self.version, candidates)

    def of(self, answers, fails=False):
        candidates = [Candidate(key=key, **answer_fields(choice)) for key, choice in answers.items()]
        if fails:
            return Job.failed(self, Error(code="Refused", message="No."), candidates)
        return self.evaluation("Submitted", **dict(self.score(candidates)))


def random_rubric(draw):
    def leaf(key, may_be_a_penalty):
        roles = [{}, {"Weight": 3}, {"Gate": 0.5}, {"Gate": 1, "NotApplicablePolicy": "ExcludeAndRedistribute"}]
        roles += [{"NotApplicablePolicy": "FailEvaluation"}, *[{"Weight": -1}] * may_be_a_penalty]
        return {"Key": key, "Scale": "MeetsPartialMiss"} | draw.choice(roles)

    rollup = draw.choice(["WeightedMean", "Minimum", "Maximum"])
    inner = [leaf(key, rollup == "WeightedMean") for key in "cd"]
    group = {"Key": "group", "Rollup": rollup, "Gate": draw.choice([None, 0.5]), "Criteria": inner}
    limits = {"PassThreshold": draw.choice([None, 0.5, 0.9]), "MinimumCompleteness": draw.choice([1, 0.5])}
    return version(leaf("a", True), leaf("b", True), group, **limits)


def trials():
    draw = random.Random(21)
    for _ in range(TRIALS):
        judging = Judging(random_rubric(draw))
        own, other = ({key: draw.choice(LEVELS) for key in "abcd"} for _ in range(2))
        yield draw, judging, own, judging.of(other)


def reward(judging, evaluation, other):
    """Beside another completion, as TRL asks."""
    return earnings([evaluation, other], [SUBJECT] * 2, judging.version, are_all=True)[0].reward


def test_no_failed_call_dropped_answer_or_na_turns_a_known_failed_gate_into_a_reward():
    checked = 0
    for draw, judging, own, other in trials():
        for gate in (each.key for each in judging.of(own).criteria if each.gate_failed):
            known = "cd" if gate == "group" else gate
            spoiled = {key: own[key] if key in known else draw.choice([own[key], None, "N/A"]) for key in own}
            for fails in (False, True):
                evaluation = judging.of(spoiled, fails)
                assert reward(judging, evaluation, other) == 0
                assert earnings([evaluation], [SUBJECT], judging.version, are_all=False)[0].reward == 0
            assert reward(judging, judging.of(own | dict.fromkeys(known, "N/A")), other) == 0
            assert not reward(judging, judging.of(own | dict.fromkeys(known)), other)
            checked += 1
    assert checked > TRIALS / 2


def test_na_never_gains_over_the_worst_level():
    would_have_gained = 0
    for draw, judging, own, other in trials():
        leaves = [judging.version.rubric.leaves[key] for key in draw.sample("abcd", draw.randint(1, 4))]
        evasive = judging.of(own | {leaf.key: "N/A" for leaf in leaves})
        worst = judging.of(own | {leaf.key: "Meets" if leaf.criterion.weight < 0 else "Miss" for leaf in leaves})
        most = reward(judging, worst, other)
        assert reward(judging, evasive, other) <= most
        if not any(leaf.has_written_policy for leaf in leaves):
            assert earnings([evasive], [SUBJECT], judging.version, are_all=False)[0].reward <= most
        would_have_gained += (evasive.score or 0) > most
    assert would_have_gained > TRIALS / 4
