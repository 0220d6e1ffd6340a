"""What the figures of one criterion come to, and the two yardsticks for that: a constant judge and an interval."""

from math import sqrt
from statistics import NormalDist
from typing import Literal

import numpy as np

from rubric_engine.records import Record
from rubric_engine.rubrics.rubric import Choice
from rubric_engine.rubrics.scoring import rounded
from rubric_engine.stats.constant_judge import commonest_level
from rubric_engine.stats.facts.axis import Axis
from rubric_engine.stats.facts.columns import Floats, Integers
from rubric_engine.stats.intervals import t_quantile

Verdict = Literal["OneLevel", "NoBetterThanConstant", "Weak", "Fair", "TooFew", "Untested", "Good"]
"""Worst first."""

FEWEST_SUBJECTS = 20
FEWEST_FOR_A_FAULT = 5
GOOD_KAPPA, FAIR_KAPPA = 0.6, 0.4
GOOD_ALPHA, FAIR_ALPHA = 0.8, 0.667

_DRAWS = 2000
_MOST_GROUPS = 400


class ConstantJudge(Record):
    """The figures of giving every subject `Level`. Its kappa is 0, or null if people gave only that level too."""

    level: Choice
    kappa_quadratic: float | None
    mean_error: float


class KappaInterval(Record):
    """With 95% confidence."""

    low: float
    high: float


def mean_error(given: Floats | float, people: Floats) -> float:
    return rounded(float(np.abs(given - people).mean()))


def constant_judge(axis: Axis, scores: Floats, steps: Integers) -> ConstantJudge:
    """`scores` and `steps` are of people's consensus."""
    level: Choice
    if axis.levels:
        step = commonest_level(dict(enumerate(np.bincount(steps).tolist())), axis.scores.__getitem__)
        level, score = axis.levels[step], axis.scores[step]
    else:
        level = score = rounded(np.median(scores))
    kappa = 0.0 if np.ptp(steps) else None
    return ConstantJudge(level=level, kappa_quadratic=kappa, mean_error=mean_error(score, scores))


def kappa_interval(first: Integers, second: Integers) -> KappaInterval:
    """A Bayesian bootstrap of a kappa that is defined. Each end allows for one more subject.

    At the low end, the sides differ on that subject as far as they have on any. So nineteen passes and one
    failure, all agreed, do not make a certain kappa of 1.
    """
    generator = np.random.default_rng(0)
    squared_gaps = (first - second) ** 2
    # Past `_MOST_GROUPS`, subjects are weighted in random groups, which keeps the spread and bounds the work.
    groups = generator.permutation(len(first)) % _MOST_GROUPS
    weights = generator.exponential(size=(_DRAWS, groups.max() + 1))

    def totals(values: Integers) -> Floats:
        weighted: Floats = np.einsum("dg,g->d", weights, np.bincount(groups, values))
        return weighted

    count, extra = totals(np.ones_like(first)), generator.exponential(size=_DRAWS)
    by_chance = totals(first**2 + second**2) / count - 2 * totals(first) * totals(second) / count**2

    def kappas(extra_squared_gap: int) -> Floats:
        observed = (totals(squared_gaps) + extra * extra_squared_gap) / (count + extra)
        return 1 - observed / by_chance

    tail = _widened_tail(len(first))
    low = np.quantile(kappas(max(1, squared_gaps.max())), tail)
    high = np.quantile(kappas(0), 1 - tail)
    return KappaInterval(low=rounded(max(-1.0, float(low))), high=rounded(high))


def _widened_tail(subjects: int) -> float:
    """A bootstrap of few subjects is too narrow. This tail makes it as wide as Student's interval."""
    return NormalDist().cdf(-t_quantile(subjects - 1) * sqrt((subjects + 1) / (subjects - 1)))


def verdict_on_judge(
    judge_steps: Integers, error: float, constant: ConstantJudge, kappa: float | None, interval: KappaInterval | None
) -> Verdict:
    """A fault shows on few subjects, but trust needs the `interval`, which only enough of them give."""
    if len(judge_steps) < FEWEST_FOR_A_FAULT:
        return "TooFew"
    if kappa is None or error == constant.mean_error == 0:
        return "Untested"
    if not np.ptp(judge_steps):
        return "OneLevel"
    if error >= constant.mean_error or kappa <= 0:
        return "NoBetterThanConstant"
    if interval is None:
        return "TooFew"
    if kappa >= GOOD_KAPPA and interval.low >= FAIR_KAPPA:
        return "Good"
    if kappa < FAIR_KAPPA:
        return "Weak"
    return "Fair" if interval.low > 0 else "TooFew"


def verdict_on_raters(subjects: int, alpha: float | None) -> Verdict:
    if subjects < FEWEST_SUBJECTS:
        return "TooFew"
    if alpha is None:
        return "Untested"
    if alpha >= GOOD_ALPHA:
        return "Good"
    return "Fair" if alpha >= FAIR_ALPHA else "Weak"
