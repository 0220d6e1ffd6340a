"""Cutting a history into buckets, and the mean of each series in each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from statistics import fmean
from typing import Any, NamedTuple

from rubric_engine.monitoring.observation import PASS_RATE, SCORE, Series
from rubric_engine.stats.intervals import IntervalEstimate, mean_estimate, rate_estimate
from rubric_engine.stats.trend.figures import Bucket, Point, TrendSeries
from rubric_engine.stats.trend.timeline import Entry, Layout

MINUTE, HOUR, DAY = 60, 3_600, 86_400

_LEAST_BUCKETS = 8
_MOST_BUCKETS = 60
_EVALUATIONS_IN_A_BUCKET = 30
_ROUND_SECONDS = (
    *(1, 2, 5, 10, 15, 30),
    *(MINUTE * count for count in (1, 2, 5, 10, 15, 30)),
    *(HOUR * count for count in (1, 2, 3, 6, 12)),
    *(DAY * count for count in (1, 2, 4, 7, 14, 28, 91, 364)),
)


class Cut(NamedTuple):
    """Each bucket's indexes among the entries. With no `seconds`, the buckets are equal shares of the order."""

    seconds: int | None
    buckets: list[range]


def cut(entries: Sequence[Entry]) -> Cut:
    """By a round length of time, unless that would heap half of the entries in one bucket."""
    total = len(entries)
    wanted = min(total, _MOST_BUCKETS, max(_LEAST_BUCKETS, total // _EVALUATIONS_IN_A_BUCKET))
    least_seconds = (entries[-1].time - entries[0].time).total_seconds() / wanted
    seconds = next((each for each in _ROUND_SECONDS if each >= least_seconds), _ROUND_SECONDS[-1])
    sizes = [sum(1 for _ in alike) for _, alike in groupby(entries, lambda each: each.time.timestamp() // seconds)]
    if least_seconds >= 1 and max(sizes) < total / 2:
        return Cut(seconds, _between([0, *accumulate(sizes)]))
    return Cut(None, _between([total * number // wanted for number in range(wanted + 1)]))


def _between(edges: list[int]) -> list[range]:
    return [range(start, stop) for start, stop in pairwise(edges)]


def stretch_of(entries: Sequence[Entry], indexes: Sequence[int]) -> dict[str, Any]:
    """The fields of a `Stretch`."""
    first, last = indexes[0], indexes[-1]
    times = {"start": entries[first].time, "end": entries[last].time}
    return times | {"first": first + 1, "last": last + 1, "count": len(indexes)}


def by_baseline(entries: Sequence[Entry], indexes: range) -> dict[Layout, list[int]]:
    """In the order in which they begin. A judge's failure is in none."""
    grouped = defaultdict(list)
    for index in indexes:
        if layout := entries[index].layout:
            grouped[layout].append(index)
    return grouped


def bucket_of(entries: Sequence[Entry], indexes: range) -> Bucket:
    return Bucket(**stretch_of(entries, indexes), failures=sum(entries[index].is_failure for index in indexes))


def series_of(entries: Sequence[Entry], buckets: list[range]) -> list[TrendSeries]:
    """The score, the pass rate and then the leaves. One that a new rubric made a penalty is a new series."""
    points: dict[tuple[Series, bool], list[Point]] = {(SCORE, False): [], (PASS_RATE, False): []}
    for bucket in buckets:
        for layout, indexes in by_baseline(entries, bucket).items():
            for series, point in _points(entries, indexes, layout):
                points.setdefault((series, layout.is_penalty(series)), []).append(point)
    return [
        TrendSeries(kind=series.kind, key=series.key, lower_is_better=is_penalty, points=its_points)
        for (series, is_penalty), its_points in points.items()
        if its_points
    ]


def _points(entries: Sequence[Entry], indexes: list[int], layout: Layout) -> Iterator[tuple[Series, Point]]:
    values: dict[Series, dict[int, float]] = defaultdict(dict)
    for index in indexes:
        for series, value in entries[index].values():
            values[series][index] = value
    for series, by_index in values.items():
        estimate = dict(_estimate(list(by_index.values())))
        yield series, Point(**stretch_of(entries, list(by_index)), **estimate, baseline=layout.conditions.key)


def _estimate(values: list[float]) -> IntervalEstimate:
    is_a_rate = set(values) <= {0, 1}
    return rate_estimate(fmean(values), len(values)) if is_a_rate else mean_estimate(values)
