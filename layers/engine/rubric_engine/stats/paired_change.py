"""How far a figure moved between two runs, over the subjects that have it in both."""

import numpy as np
from numpy.typing import ArrayLike

from rubric_engine.records import Record
from rubric_engine.rubrics.scoring import PLACES, rounded
from rubric_engine.stats.facts.columns import Floats, Integers
from rubric_engine.stats.intervals import TAIL

DRAWS = 4000
FEWEST_FOR_ALARM = 6

_DRAWS_IN_A_THIN_TAIL = 250
_MOST_DRAWS = 100_000
_DRAWS_AT_ONCE = 500
_MOST_VALUES = 1000


class Change(Record):
    """The means over paired subjects. `Difference` is new minus base, from `Low` to `High` with `Confidence`.

    A win is a subject that moved the good way. `Worse` means that the whole interval lies the bad way.
    """

    pairs: int
    base: float | None = None
    new: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    confidence: float = 1 - 2 * TAIL
    wins: int = 0
    ties: int = 0
    losses: int = 0
    worse: bool = False


def paired_change(before: Floats, after: Floats, seed: int, tail: float = TAIL, is_penalty: bool = False) -> Change:
    """Each array has a figure or NaN for every subject. `tail` is the chance of a false `Worse`."""
    paired = ~np.isnan(before) & ~np.isnan(after)
    confidence = round(1 - 2 * tail, PLACES)
    if not paired.any():
        return Change(pairs=0, confidence=confidence)

    before, after = before[paired], after[paired]
    differences = after - before
    gains = np.round(-differences if is_penalty else differences, PLACES)
    low, high = map(rounded, difference_interval(differences, seed, tail)) if len(gains) > 1 else (None, None)
    lies_the_bad_way = (low or 0) > 0 if is_penalty else (high or 0) < 0
    return Change(
        pairs=len(gains),
        base=rounded(float(before.mean())),
        new=rounded(float(after.mean())),
        difference=rounded(float(differences.mean())),
        low=low,
        high=high,
        confidence=confidence,
        wins=int((gains > 0).sum()),
        ties=int((gains == 0).sum()),
        losses=int((gains < 0).sum()),
        worse=len(gains) >= FEWEST_FOR_ALARM and lies_the_bad_way,
    )


def difference_interval(differences: ArrayLike, seed: int = 0, tail: float = TAIL) -> tuple[float, float]:
    """A Bayesian bootstrap in which each end allows for one more subject, moved that way as far as any has moved.

    A plain bootstrap knows only the moves that it saw, so three equal drops would be a certain drop. With the
    extra subject, equal moves are judged exactly as by a sign test.
    """
    counts: Integers
    values, counts = np.unique(np.round(np.asarray(differences, dtype=float), PLACES), return_counts=True)
    reach = np.abs(values).max() or 1.0
    if len(values) > _MOST_VALUES:
        values, counts = _binned(values, counts)
    draws = DRAWS if tail >= TAIL else min(round(_DRAWS_IN_A_THIN_TAIL / tail), _MOST_DRAWS)
    generator = np.random.default_rng(seed)
    lows, highs = [], []
    for _ in range(draws // _DRAWS_AT_ONCE):
        weights = generator.dirichlet(np.append(counts, 1), _DRAWS_AT_ONCE)
        lows.append(weights @ np.append(values, -reach))
        highs.append(weights @ np.append(values, reach))
    return float(np.quantile(lows, tail)), float(np.quantile(highs, 1 - tail))


def _binned(values: Floats, counts: Integers) -> tuple[Floats, Integers]:
    """Near values stand together at their mean, which keeps the mean of them all and bounds the work."""
    sizes, edges = np.histogram(values, _MOST_VALUES, weights=counts)
    totals, _ = np.histogram(values, edges, weights=values * counts)
    filled = sizes > 0
    return totals[filled] / sizes[filled], sizes[filled]
