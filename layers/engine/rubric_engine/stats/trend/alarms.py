"""The stack's own test, over all of a history."""

from collections.abc import Iterator, Sequence
from itertools import islice

from rubric_engine.monitoring.baseline import Alarm, Baseline
from rubric_engine.monitoring.examples import worst_examples
from rubric_engine.stats.trend.figures import TrendAlarm
from rubric_engine.stats.trend.timeline import Entry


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
            yield _in_hindsight(alarm, entries, index)


def _in_hindsight(alarm: Alarm, entries: Sequence[Entry], raised_at: int) -> TrendAlarm:
    """Its evaluations are counted back from the last, since many others may share their times."""

    def values_among(indexes: range) -> Iterator[tuple[int, float]]:
        alike = (index for index in indexes if entries[index].layout is entries[raised_at].layout)
        values = ((index, dict(entries[index].values()).get(alarm.series)) for index in alike)
        return ((index, value) for index, value in values if value is not None)

    behind_it = sorted(index for index, _ in islice(values_among(range(raised_at, -1, -1)), alarm.evaluations))
    following = (value for _, value in values_among(range(raised_at + 1, len(entries))))
    return TrendAlarm(
        **dict(alarm.followed_by(following)),
        first=behind_it[0] + 1,
        last=raised_at + 1,
        examples=worst_examples(alarm, (entries[index].observation() for index in behind_it)),
    )
