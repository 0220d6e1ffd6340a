"""Two runs, paired by subject: how much the scores changed, and whether the change is more than noise."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from rubric_engine.analysis.intervals import TAIL
from rubric_engine.analysis.run_records import (
    FAILURES,
    RunRecords,
    by_subject,
    key_warnings,
    require_comparable,
    subject_means,
    subject_scores,
    verdict,
)
from rubric_engine.errors import InvalidInput
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.records import Record
from rubric_engine.rubrics.scoring import PLACES, rounded

DRAWS = 4000
FEWEST_FOR_ALARM = 6
MOST_MOVED = 10

_DRAWS_AT_ONCE = 500


class Change(Record):
    """The means over paired subjects. `Difference` is new minus base, from `Low` to `High` with 95% confidence."""

    pairs: int
    base: float | None = None
    new: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None


class Move(Record):
    subject_id: str
    base: float
    new: float
    difference: float


class Unpaired(Record):
    """Each side is `Scored`, `Missing`, or the status or outcome that left it with no score."""

    subject_id: str
    base: str
    new: str

    @property
    def is_judge_failure(self) -> bool:
        sides = {self.base, self.new}
        return "Missing" not in sides and not sides.isdisjoint(FAILURES)


class Comparison(Record):
    """A rise is bad news for the criteria in `Penalties`."""

    worse: bool
    overall: Change
    criteria: dict[str, Change]
    penalties: list[str]
    moved_most: list[Move]
    unpaired: list[Unpaired]
    judge_failures: int
    retired: int
    seed: int
    warnings: list[str]


def compare(base: RunRecords, new: RunRecords, seed: int = 0) -> Comparison:
    require_comparable([base, new])
    before, after = subject_scores(base.evaluations), subject_scores(new.evaluations)
    moves = [
        Move(subject_id=subject, base=round(old, PLACES), new=round(now, PLACES), difference=change)
        for subject, old in before.items()
        if (now := after.get(subject)) is not None and (change := round(now - old, PLACES))
    ]
    in_base, in_new = by_subject(base.evaluations), by_subject(new.evaluations)
    unpaired = [
        Unpaired(subject_id=subject, base=_state(in_base.get(subject, [])), new=_state(in_new.get(subject, [])))
        for subject in in_base | in_new
        if subject not in before or subject not in after
    ]
    failures = sum(each.is_judge_failure for each in unpaired)
    overall = _change(before, after, seed)
    if not overall.pairs and not failures:
        raise InvalidInput(f"{base.name} and {new.name}: no subject has a score in both.")

    old_criteria, new_criteria = _criterion_scores(base), _criterion_scores(new)
    criteria = {key: _change(scores, new_criteria.get(key, {}), seed) for key, scores in old_criteria.items()}
    penalties = {node.key for rubric in base.rubrics.values() for node, _ in rubric.walk() if node.weight < 0}
    warnings = key_warnings(base)
    if overall.pairs < FEWEST_FOR_ALARM:
        warnings.append(f"Fewer than {FEWEST_FOR_ALARM} pairs cannot show a change, however large it is.")
    return Comparison(
        worse=overall.pairs >= FEWEST_FOR_ALARM and overall.high is not None and overall.high < 0,
        overall=overall,
        criteria=criteria,
        penalties=[key for key in criteria if key in penalties],
        moved_most=sorted(moves, key=lambda move: -abs(move.difference))[:MOST_MOVED],
        unpaired=unpaired,
        judge_failures=failures,
        retired=base.retired + new.retired,
        seed=seed,
        warnings=warnings,
    )


def difference_interval(differences: Sequence[float], seed: int = 0) -> tuple[float, float]:
    """A Bayesian bootstrap in which each end allows for one more subject, moved that way as far as any has moved.

    A plain bootstrap knows only the moves that it saw, so three equal drops would be a certain drop. With the
    extra subject, equal moves are judged exactly as by a sign test.
    """
    values, counts = np.unique(np.round(differences, PLACES), return_counts=True)
    reach = np.abs(values).max() or 1.0
    generator, lows, highs = np.random.default_rng(seed), [], []
    for _ in range(DRAWS // _DRAWS_AT_ONCE):
        weights = generator.dirichlet([*counts, 1], _DRAWS_AT_ONCE)
        lows.append(weights @ np.append(values, -reach))
        highs.append(weights @ np.append(values, reach))
    return float(np.quantile(lows, TAIL)), float(np.quantile(highs, 1 - TAIL))


def _change(before: Mapping[str, float], after: Mapping[str, float], seed: int) -> Change:
    paired = [subject for subject in before if subject in after]
    if not paired:
        return Change(pairs=0)
    differences = [after[subject] - before[subject] for subject in paired]
    low, high = difference_interval(differences, seed) if len(paired) > 1 else (None, None)
    return Change(
        pairs=len(paired),
        base=rounded(fmean(before[subject] for subject in paired)),
        new=rounded(fmean(after[subject] for subject in paired)),
        difference=rounded(fmean(differences)),
        low=rounded(low),
        high=rounded(high),
    )


def _criterion_scores(run: RunRecords) -> dict[str, dict[str, float]]:
    scores = defaultdict(list)
    for evaluation in run.evaluations:
        for result in evaluation.criteria if evaluation.is_scored else ():
            scores[result.key].append((evaluation.subject_id, result.normalized_score))
    return {key: subject_means(found) for key, found in scores.items()}


def _state(evaluations: Sequence[Evaluation]) -> str:
    if any(each.is_scored for each in evaluations):
        return "Scored"
    verdicts = [verdict(each) for each in evaluations] or ["Missing"]
    return next((each for each in verdicts if each in FAILURES), verdicts[-1])
