"""Bradley-Terry strengths by maximum likelihood, with intervals in which each group of related subjects counts once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.spatial.distance import pdist, squareform
from scipy.special import expit

from rubric_engine.rubrics.scoring import rounded
from rubric_engine.stats.facts.columns import Flags, Floats, Integers
from rubric_engine.stats.ranking.leaderboard import Bounds, Ratings, critical_value

_MOST_STEPS = 200
_SMALLEST_STEP = 1e-10
_VALUES_AT_ONCE = 1 << 18
_NEGLIGIBLE = 1e-6
_MOST_REFITS = 100
_MOST_VOTES_REFITTED = 500_000

_NO_ROWS = np.zeros(0, dtype=int)

_Sparse = Any


@dataclass(frozen=True)
class Pairs:
    """A row for each vote. `a` and `b` are among so many `systems`, and `share` is `a`'s: 1, 0, or 0.5 for a tie.

    Only `allowing_for_no_result` takes a `share` of NaN.
    """

    systems: int
    a: Integers
    b: Integers
    share: Floats
    group: Integers

    def only(self, chosen: Flags | Integers) -> "Pairs":
        return Pairs(self.systems, self.a[chosen], self.b[chosen], self.share[chosen], self.group[chosen])

    @cached_property
    def wins(self) -> Integers:
        """How often each row's system beat each column's."""
        return self._table(self.share == 1) + self._table(self.share == 0).T

    @cached_property
    def ties(self) -> Integers:
        ties = self._table(self.share == 0.5)
        return ties + ties.T

    @cached_property
    def meetings(self) -> Integers:
        """A number for each vote, which it shares with the others between the same two systems in the same group."""
        lower, higher = np.minimum(self.a, self.b), np.maximum(self.a, self.b)
        keys = (self.group.astype(np.int64) * self.systems + lower) * self.systems + higher
        return np.unique(keys, return_inverse=True)[1]

    def islands(self) -> Integers:
        """A number for each system, which it shares with those that a chain of pairs connects it to."""
        labels: Integers = connected_components(self.wins + self.ties, directed=False)[1]
        return labels

    @cached_property
    def tiers(self) -> Integers:
        """A number for each system. Between two tiers, every vote went the same way."""
        labels: Integers = connected_components(self.wins + self.ties, connection="strong")[1]
        return labels

    def unbeaten_and_winless(self) -> tuple[Integers, Integers]:
        """The systems that the rest never beat or tied, and those that never beat or tied the rest. Often none."""
        scored_on, tiers = (self.wins + self.ties) > 0, self.tiers
        over, under = (tiers[side] for side in np.nonzero(scored_on & (tiers[:, None] != tiers)))
        is_over, is_under = np.isin(tiers, over), np.isin(tiers, under)
        return np.flatnonzero(is_over & ~is_under), np.flatnonzero(is_under & ~is_over)

    def _table(self, chosen: Flags) -> Integers:
        cells = self.a[chosen].astype(np.int64) * self.systems + self.b[chosen]
        return np.bincount(cells, minlength=self.systems**2).reshape(self.systems, self.systems)


def strengths(pairs: Pairs) -> Ratings:
    """In natural-log odds, centred on 0. A chain of pairs must connect all the systems."""
    return _fit(pairs, _design(pairs), with_extra_ties=bool(pairs.tiers.any()))


def allowing_for_no_result(ratings: Ratings, pairs: Pairs) -> Ratings:
    """Keeps only the leads that stay clear had every pair with no result gone against them.

    A fit for every lead would take too long. So one fit takes those pairs as ties, and each lead gives up what half a
    vote on each of them is worth to it, and takes on their spread. That overstates the cost to a lopsided lead, so
    those that it rejects get a fit of their own, from the top down and as far as is affordable.
    """
    unknown = np.isnan(pairs.share)
    if not unknown.any() or not ratings.is_ahead.any():
        return ratings
    tied = replace(pairs, share=np.where(unknown, 0.5, pairs.share))
    holds = ratings.is_ahead & _fit(tied, _design(tied), bool(tied.tiers.any()), np.flatnonzero(unknown)).is_ahead
    rejected = sorted(np.argwhere(ratings.is_ahead & ~holds).tolist(), key=lambda lead: -ratings.values[lead[0]])
    pulls = np.linalg.pinv(laplacian((tied.wins + tied.wins.T + tied.ties).astype(float)), hermitian=True)
    for ahead, behind in rejected[: min(_MOST_REFITS, _MOST_VOTES_REFITTED // len(unknown))]:
        # Of any two systems, a win helps this lead if it goes to the one with the greater pull.
        pull = pulls[ahead] - pulls[behind]
        against = replace(pairs, share=np.where(unknown, pull[pairs.a] < pull[pairs.b], pairs.share))
        holds[ahead, behind] = strengths(against).is_ahead[ahead, behind]
    return ratings._replace(is_ahead=holds)


def strengths_at_equal_length(pairs: Pairs, length_a: Floats, length_b: Floats) -> Ratings | None:
    """None if the systems alone say what the lengths do, as when one of two always writes more.

    A judge may like whichever is longer, or go by the difference, by the ratio, or by the ratio up to a point. What a
    wrong guess left unexplained would be credited to the system that pads, so all four are fitted.
    """
    difference = length_a - length_b
    if not difference.any():
        return strengths(pairs)
    ratio = np.log1p(length_a) - np.log1p(length_b)
    effects = _orthonormal(np.column_stack([np.sign(difference), difference, ratio, np.tanh(ratio)]))
    systems = _design(pairs)
    overlap = systems.T @ effects
    explained = overlap.T @ np.linalg.solve((systems.T @ systems).toarray(), overlap)
    if np.linalg.eigvalsh(explained).max() > 1 - _NEGLIGIBLE:
        return None
    return _fit(pairs, _design(pairs, effects * np.sqrt(len(effects))), with_extra_ties=True)


def _orthonormal(columns: Floats) -> Floats:
    """Columns that span the same, less any that the others repeat."""
    basis, sizes, _ = np.linalg.svd(columns / np.linalg.norm(columns, axis=0), full_matrices=False)
    kept: Floats = basis[:, sizes > _NEGLIGIBLE]
    return kept


def _design(pairs: Pairs, effects: Floats | None = None) -> _Sparse:
    """+1 for `a` and -1 for `b`, and then a column for each of the `effects`.

    Only differences can be known, so the first system has no column and stands at 0.
    """
    count, more = len(pairs.a), 0 if effects is None else effects.shape[1]
    values, columns = np.empty((count, 2 + more)), np.empty((count, 2 + more), dtype=np.int32)
    values[:, 0], values[:, 1], values[:, 2:] = pairs.a > 0, -1.0 * (pairs.b > 0), effects
    columns[:, 0], columns[:, 1], columns[:, 2:] = pairs.a, pairs.b, pairs.systems + np.arange(more)
    starts = np.arange(count + 1, dtype=np.int32) * (2 + more)
    return sparse.csr_array((values.ravel(), (columns - 1).clip(0).ravel(), starts), (count, pairs.systems - 1 + more))


def _fit(pairs: Pairs, design: _Sparse, with_extra_ties: bool, unknown: Integers = _NO_ROWS) -> Ratings:
    """The extra ties, about one for each system, keep a rating finite where something predicts every vote."""
    count, shares = pairs.systems, pairs.share
    if with_extra_ties:
        weights = 1 / np.bincount(pairs.meetings)[pairs.meetings]
        met = np.bincount(pairs.a, weights, count) + np.bincount(pairs.b, weights, count)
        extra = (1 / met[pairs.a] + 1 / met[pairs.b]) / 2
        shares = (shares + extra / 2) / (1 + extra)

    estimates = _most_likely(design, shares)
    centring = np.zeros((count, design.shape[1]))
    centring[:, : count - 1] = (np.eye(count) - 1 / count)[:, 1:]
    chances = expit(design @ estimates)
    inverse = np.linalg.pinv(_gram(design, chances * (1 - chances)), hermitian=True).astype(np.float64)
    covariance = centring @ _covariance(pairs, design, chances, inverse, unknown) @ centring.T
    at_stake = np.zeros((count, count))
    for _, part in _in_parts(design[unknown]):
        at_stake += squareform(pdist(centring @ (part @ inverse).T, "cityblock")) / 2
    return _with_intervals(centring @ estimates, covariance, _groups_of_each(pairs), at_stake)


def _most_likely(design: _Sparse, shares: Floats) -> Floats:
    """Newton's method. A step is halved until it does no harm."""

    def loss(odds: Floats) -> float:
        return float((np.logaddexp(0, odds) - shares * odds).sum())

    estimates, odds = np.zeros(design.shape[1]), np.zeros(len(shares))
    for _ in range(_MOST_STEPS):
        chances, bearable = expit(odds), loss(odds) * (1 + _SMALLEST_STEP)
        step = np.linalg.lstsq(_gram(design, chances * (1 - chances)), design.T @ (shares - chances))[0]
        while loss(odds := design @ (estimates + step)) > bearable:
            step /= 2
        estimates += step
        if np.abs(step).max() < _NEGLIGIBLE:
            break
    return estimates


def _gram(design: _Sparse, weights: Floats) -> Floats:
    gram = np.zeros((design.shape[1], design.shape[1]))
    for rows, part in _in_parts(design):
        gram += part.T @ (weights[rows, None] * part.toarray())
    return gram


def _in_parts(design: _Sparse) -> Iterator[tuple[slice, _Sparse]]:
    """As many rows at a time as may be made dense."""
    count, at_once = design.shape[0], _VALUES_AT_ONCE // design.shape[1]
    for start in range(0, count, at_once):
        rows = slice(start, start + at_once)
        yield rows, design[rows] if count > at_once else design


def _covariance(pairs: Pairs, design: _Sparse, chances: Floats, inverse: Floats, unknown: Integers) -> Floats:
    """Cluster-robust, by group.

    A fit bends towards the votes that it rests on, which hides their spread: five wins of five would be certain. So
    each meeting adds the spread of one that went as far the other way, in the measure that the fit rests on it.
    """
    count, meetings, information = len(chances), pairs.meetings, chances * (1 - chances)
    by_group = sparse.csr_array((pairs.share - chances, (pairs.group, np.arange(count)))) @ design

    leverage = information * np.concatenate(
        [((part @ inverse) * part.toarray()).sum(axis=1) for _, part in _in_parts(design)]
    )
    margins = np.bincount(meetings, (pairs.share - 0.5) * np.sign(pairs.b - pairs.a))
    hidden = leverage * np.maximum(margins**2, np.bincount(meetings) / 4)[meetings]
    hidden[unknown] += np.bincount(meetings[unknown])[meetings[unknown]] * np.maximum(chances, 1 - chances)[unknown] / 2
    covariance: Floats = inverse @ ((by_group.T @ by_group).toarray() + _gram(design, hidden)) @ inverse
    return covariance


def _groups_of_each(pairs: Pairs) -> Floats:
    """Kish's effective number of the groups that each system is in, which is lower if their sizes differ."""
    places = np.concatenate([pairs.a, pairs.b]), np.tile(pairs.group, 2)
    sizes = sparse.csr_array((np.ones(len(places[0])), places))
    groups: Floats = sizes.sum(axis=1) ** 2 / sizes.power(2).sum(axis=1)
    return groups


def _with_intervals(values: Floats, covariance: Floats, groups: Floats, at_stake: Floats) -> Ratings:
    def margin(variance: Floats, groups: Floats, systems: int) -> Floats:
        degrees = np.maximum(1, groups - 1)
        found = critical_value(degrees, systems) * np.sqrt(np.maximum(0, variance) * (degrees + 1) / degrees)
        return np.where(groups > 1 + _NEGLIGIBLE, found, np.inf)

    variances = np.diag(covariance)
    bounds: list[Bounds] = [
        (rounded(value - each), rounded(value + each)) if np.isfinite(each) else (None, None)
        for value, each in zip(values.tolist(), margin(variances, groups, 2).tolist(), strict=True)
    ]
    of_leads = margin(
        np.add.outer(variances, variances) - 2 * covariance, np.minimum.outer(groups, groups), len(values)
    )
    return Ratings(values, bounds, np.subtract.outer(values, values) > of_leads + at_stake + _NEGLIGIBLE)
