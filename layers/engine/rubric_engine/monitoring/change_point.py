"""The sequential test: a generalised likelihood ratio (GLR) for one change in a mean, with neither mean known.

Each way of splitting the values into a before and an after has a likelihood ratio against no change at all. The
highest is always at a corner of the convex hull of the running totals, so only those corners are kept, as in the FOCuS
algorithm. There are about as many as the logarithm of the count.

The likelihood is Bernoulli's. Values between 0 and 1 vary less than that, so for them the test errs towards silence.
"""

from dataclasses import dataclass, field
from datetime import datetime
from math import log
from typing import NamedTuple

# Totals are whole numbers, so that the error of floating point makes no corners.
_ONE = 1_000_000
_MOST_CORNERS = 40
_LEAST_DISPERSION = 0.02


class Split(NamedTuple):
    """The count and total of the values before it, and the place and time of the first one after it."""

    before: int
    total: int
    position: int
    time: datetime


class Change(NamedTuple):
    """`evidence` is the logarithm of the likelihood ratio. `values_since` counts those that `after` is the mean of."""

    evidence: float
    split: Split
    before: float
    after: float
    values_since: int


@dataclass
class ChangePointTest:
    count: int = 0
    total: int = 0
    squares: float = 0.0
    before_a_fall: list[Split] = field(default_factory=list)
    before_a_rise: list[Split] = field(default_factory=list)

    def add(self, value: float, position: int, time: datetime) -> None:
        if self.count:
            split = Split(self.count, self.total, position, time)
            self.before_a_fall.append(split)
            self.before_a_rise.append(split)
        self.count += 1
        self.total += round(value * _ONE)
        self.squares += value * value
        self._keep_corners(self.before_a_fall, side=1)
        self._keep_corners(self.before_a_rise, side=-1)

    @property
    def mean(self) -> float:
        return self.total / self.count / _ONE

    @property
    def dispersion(self) -> float:
        """The variance, as a share of the most that values with this mean can have."""
        most = self.mean * (1 - self.mean)
        return max(_LEAST_DISPERSION, (self.squares / self.count - self.mean**2) / most) if most else 1.0

    def likeliest_fall(self, least: float) -> Change | None:
        changes = (each for each in map(self._change_at, self.before_a_fall) if each.before - each.after >= least)
        return max(changes, default=None)

    def likeliest_rise(self, least: float) -> Change | None:
        changes = (each for each in map(self._change_at, self.before_a_rise) if each.after - each.before >= least)
        return max(changes, default=None)

    def _keep_corners(self, splits: list[Split], side: int) -> None:
        """A split is a corner while the mean just before it is above (or below) the mean of all since."""
        while splits:
            last = splits[-1]
            count, total = splits[-2][:2] if len(splits) > 1 else (0, 0)
            bend = (last.total - total) * (self.count - last.before) - (self.total - last.total) * (last.before - count)
            if bend * side > 0:
                break
            splits.pop()
        del splits[:-_MOST_CORNERS]

    def _change_at(self, split: Split) -> Change:
        since = self.count - split.before
        before = split.total / split.before / _ONE
        after = (self.total - split.total) / since / _ONE
        evidence = self.count * _entropy(self.mean) - split.before * _entropy(before) - since * _entropy(after)
        return Change(evidence, split, before, after, since)


def _entropy(mean: float) -> float:
    return -mean * log(mean) - (1 - mean) * log(1 - mean) if 0 < mean < 1 else 0.0
