"""The stack's own test, over all of a history."""

from collections.abc import Iterator, Sequence
from itertools import islice

from rubric_engine.analysis.trend.figures import TrendAlarm
from rubric_engine.analysis.trend.timeline import Entry
from rubric_engine.monitoring.baseline import Alarm, Baseline
from rubric_engine.monitoring.examples import worst_examples


def alarms_in(entries: Sequence[Entry], min_drop: float) -> Iterator[TrendAlarm]:
    """Oldest first."""
    baselines: dict[str, Baseline] = {}
    for index, entry in enumerate(entries):
        if entry.layout is None:
            continue
        key = entry.layout.conditions.key
        if key not in baselines:
            baselines[key] = Baseline(key)
        for alarm in baselines[key].add(entry.observation(), min_drop):
            yield _with_examples(alarm, entries, index)


def _with_examples(alarm: Alarm, entries: Sequence[Entry], raised_at: int) -> TrendAlarm:
    """Its evaluations are counted back from the last, since many others may share their times."""

    def has_a_value(index: int) -> bool:
        entry = entries[index]
        return entry.layout is entries[raised_at].layout and alarm.series in dict(entry.values())

    latest_first = list(islice(filter(has_a_value, range(raised_at, -1, -1)), alarm.evaluations))
    examples = worst_examples(alarm, (entries[index].observation() for index in reversed(latest_first)))
    return TrendAlarm(**dict(alarm), first=latest_first[-1] + 1, last=raised_at + 1, examples=examples)
