"""Where things go in a chart. Places are percentages of its width and height, from the top left."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from math import ceil, floor
from statistics import median
from typing import NamedTuple

from rubric_engine.rendering.report.wording import interval, percent, places
from rubric_engine.rendering.trend_page.words import moment
from rubric_engine.stats.trend.figures import Bucket, Point, Stretch, Trend, TrendSeries
from rubric_engine.stats.trend.measure import DAY, MINUTE
from rubric_engine.texts import plural

_TENTHS = 10
_LEAST_TENTHS_SHOWN = 2


class Mark(NamedTuple):
    """`reading` says its figures in words."""

    x: float
    y: float
    reading: str


class Line(NamedTuple):
    """One baseline's part of a series. `band` is the outline of its intervals."""

    baseline: int
    marks: list[Mark]
    band: list[tuple[float, float]]


class Chart(NamedTuple):
    """`levels` label the top, middle and bottom. Each of `alarms` is a left edge and a width."""

    levels: list[str]
    lines: list[Line]
    alarms: list[tuple[float, float]]


class Charts:
    """They share one horizontal axis: time, or the order of evaluations if the times are too close."""

    def __init__(self, trend: Trend) -> None:
        self._trend = trend
        self._start, self._end = trend.buckets[0].start, trend.buckets[-1].end
        self.baseline_numbers = {each.key: number for number, each in enumerate(trend.baselines, 1)}

    def ticks(self) -> list[str]:
        """The labels of the left, middle and right."""
        total, seconds = self._trend.evaluations, self._trend.bucket_seconds
        if seconds is None:
            return ["evaluation 1", f"{(total + 1) // 2:,}" if total > 2 else "", f"{total:,}"]
        style = "%Y-%m-%d" if seconds >= DAY else "%b %d %H:%M" if seconds >= MINUTE else "%H:%M:%S"
        middle = self._start + (self._end - self._start) / 2
        return [time.strftime(style) for time in (self._start, middle, self._end)]

    def baseline_changes(self) -> dict[int, float]:
        """Where each baseline but the first began, by its number."""
        later = self._trend.baselines[1:]
        return {self.baseline_numbers[each.key]: self._x(each.start, each.first) for each in later}

    def of(self, series: TrendSeries) -> Chart:
        is_a_share = series.kind == "PassRate"
        bottom, top = _range_shown(series.points)
        by_baseline = defaultdict(list)
        for point in series.points:
            by_baseline[self.baseline_numbers[point.baseline]].append(point)
        edges = [
            (self._x(each.since, each.first), self._x(each.at, each.last))
            for each in self._trend.alarms
            if each.is_about(series)
        ]
        return Chart(
            levels=[f"{each:.0%}" if is_a_share else f"{each:.2f}" for each in (top, (top + bottom) / 2, bottom)],
            lines=[self._line(number, points, bottom, top, is_a_share) for number, points in by_baseline.items()],
            alarms=[(left, round(right - left, 2)) for left, right in edges],
        )

    def of_failures(self) -> Chart:
        top = 2 * ceil(max(1, *(each.failures for each in self._trend.buckets)) / 2)

        def mark(bucket: Bucket) -> Mark:
            reading = f"{self._when(bucket)}: {bucket.failures:,} of {bucket.count:,} failed"
            return Mark(self._middle(bucket), _y(bucket.failures, 0, top), reading)

        marks = [mark(each) for each in self._trend.buckets if each.failures]
        return Chart([f"{top:,}", f"{top // 2:,}", "0"], [Line(1, marks, [])], [])

    def _line(self, baseline: int, points: Sequence[Point], bottom: float, top: float, is_a_share: bool) -> Line:
        marks, highs, lows = [], [], []
        for point in points:
            x = self._middle(point)
            value = percent(point.value) if is_a_share else places(point.value)
            spread = f"{interval(point, is_a_share)}; {plural(point.count, 'evaluation')}"
            marks.append(Mark(x, _y(point.value, bottom, top), f"{self._when(point)}: {value} ({spread})"))
            highs.append((x, _y(1 if point.high is None else point.high, bottom, top)))
            lows.append((x, _y(point.low or 0, bottom, top)))
        return Line(baseline, marks, [*highs, *reversed(lows)])

    def _when(self, stretch: Stretch) -> str:
        if self._trend.bucket_seconds is None:
            return f"Evaluations {stretch.first:,} to {stretch.last:,}"
        return f"From {moment(stretch.start)}"

    def _middle(self, stretch: Stretch) -> float:
        return round((self._x(stretch.start, stretch.first) + self._x(stretch.end, stretch.last)) / 2, 2)

    def _x(self, time: datetime, place: int) -> float:
        if self._trend.bucket_seconds is None:
            return round(100 * (place - 0.5) / self._trend.evaluations, 2)
        return round(100 * ((time - self._start) / (self._end - self._start)), 2)


def _range_shown(points: Sequence[Point]) -> tuple[float, float]:
    """Every mean, with room for a usual interval. The wide one of a nearly empty bucket is cut off."""
    margin = median(1 if each.high is None or each.low is None else (each.high - each.low) / 2 for each in points)
    values = [each.value for each in points]
    bottom = max(0, floor((min(values) - margin) * _TENTHS))
    top = min(_TENTHS, max(bottom + _LEAST_TENTHS_SHOWN, ceil((max(values) + margin) * _TENTHS)))
    return min(bottom, top - _LEAST_TENTHS_SHOWN) / _TENTHS, top / _TENTHS


def _y(value: float, bottom: float, top: float) -> float:
    return round(100 * min(1, max(0, (top - value) / (top - bottom))), 2)
