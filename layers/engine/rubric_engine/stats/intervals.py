"""95% intervals by closed formulas, which need no statistics library."""

from collections.abc import Collection
from math import fsum, sqrt
from statistics import NormalDist, fmean
from typing import Self

from rubric_engine.records import Record
from rubric_engine.rubrics.scoring import PLACES

TAIL = 0.025

_Z = NormalDist().inv_cdf(1 - TAIL)
_T_FOR_FEW = {1: 12.7062, 2: 4.3027, 3: 3.1824, 4: 2.7764, 5: 2.5706}


class IntervalEstimate(Record):
    """A figure from 0 to 1 and its 95% interval. One subject gives no interval for a mean."""

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def between(cls, value: float, low: float, high: float) -> Self:
        value, low, high = (_clipped(each) for each in (value, low, high))
        return cls(value=value, low=low, high=high)


def _clipped(number: float) -> float:
    return round(min(1.0, max(0.0, number)), PLACES)


def t_quantile(degrees: int) -> float:
    """The 97.5th percentile of Student's t, by its Cornish-Fisher series."""
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
    )
    return _T_FOR_FEW.get(degrees) or _Z + sum(term / degrees**power for power, term in enumerate(terms, 1))


def rate_estimate(rate: float, count: int) -> IntervalEstimate:
    """Wilson's interval."""
    pull = _Z**2 / count
    centre = (rate + pull / 2) / (1 + pull)
    margin = sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return IntervalEstimate.between(rate, centre - margin, centre + margin)


def mean_estimate(scores: Collection[float]) -> IntervalEstimate:
    """Student's interval, clipped to 0..1."""
    mean, count = fmean(scores), len(scores)
    if count == 1:
        return IntervalEstimate(value=_clipped(mean))
    if min(scores) == max(scores):
        # Equal scores prove no lack of spread: this share of subjects could lie anywhere and still go unseen.
        unseen = 1 - TAIL ** (1 / count)
        return IntervalEstimate.between(mean, mean * (1 - unseen), mean + (1 - mean) * unseen)
    margin = t_quantile(count - 1) * sqrt(fsum((each - mean) ** 2 for each in scores) / (count - 1) / count)
    return IntervalEstimate.between(mean, mean - margin, mean + margin)
