"""The words that the page and the terminal share."""

from datetime import datetime
from typing import NamedTuple

from rubric_engine.monitoring.notices import alarm_in_words
from rubric_engine.monitoring.observation import Kind
from rubric_engine.rendering.text.markdown import Document, inert
from rubric_engine.stats.trend.figures import Trend, TrendAlarm, TrendSeries
from rubric_engine.stats.trend.measure import DAY, ENOUGH_EVALUATIONS, HOUR, MINUTE
from rubric_engine.texts import plural

_NAMES = {"Score": "Score", "PassRate": "Pass rate"}
_UNITS = {"day": DAY, "hour": HOUR, "minute": MINUTE, "second": 1}


class Headline(NamedTuple):
    words: str
    tone: str


def headline(trend: Trend) -> Headline:
    if trend.alarms:
        return Headline(f"Quality dropped: {plural(len(trend.alarms), 'alarm')}", "bad")
    if not trend.series:
        return Headline("No evaluation has a score", "warn")
    newest = max(trend.baselines, key=lambda each: each.last)
    if newest.count < ENOUGH_EVALUATIONS:
        return Headline("No alarm, but too few evaluations to be sure", "warn")
    return Headline("No alarm", "good")


def trend_markdown(trend: Trend) -> str:
    document = Document()
    document.heading(headline(trend).words)
    failed = f", and the judge failed on {trend.failures:,}" if trend.failures else ""
    document.paragraph(f"{inert(trend.name)} has {plural(trend.evaluations, 'evaluation')}{failed}.")
    alarms = [alarm_in_full(each, trend) for each in reversed(trend.alarms)]
    document.remarks("Alarms, the latest first", alarms)
    document.remarks("Warnings", trend.warnings)
    return document.render()


def name(kind: Kind, key: str) -> str:
    return _NAMES.get(kind, key)


def series_name(series: TrendSeries) -> str:
    return name(series.kind, series.key) + (" (lower is better)" if series.lower_is_better else "")


def alarm_in_full(alarm: TrendAlarm, trend: Trend) -> str:
    place = "" if trend.bucket_seconds else f", at evaluation {alarm.last:,} in order"
    return f"{alarm_in_words(alarm)} The alarm came at {moment(alarm.at)} UTC{place}."


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"


def bucket_size(trend: Trend) -> str:
    seconds = trend.bucket_seconds
    if seconds is None:
        return f"about {plural(round(trend.evaluations / len(trend.buckets)), 'evaluation')}"
    return next(plural(seconds // length, unit) for unit, length in _UNITS.items() if seconds % length == 0)
