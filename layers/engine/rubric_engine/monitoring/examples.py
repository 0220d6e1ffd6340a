"""The evaluations that best show what an alarm is about."""

from collections.abc import Iterable
from datetime import datetime
from heapq import nsmallest

from rubric_engine.monitoring.baseline import Alarm
from rubric_engine.monitoring.observation import Observation
from rubric_engine.records import Record

MOST_EXAMPLES = 5


class Example(Record):
    """`Value` is its score on the series that fell."""

    evaluation_id: str
    subject_id: str | None
    time: datetime
    value: float
    score: float | None


def worst_examples(alarm: Alarm, observations: Iterable[Observation]) -> list[Example]:
    """From `Since` to `At`: the worst on that series, then the lowest scores, then the latest."""
    series = alarm.series

    def shows_it(each: Observation) -> bool:
        is_alike = each.conditions is not None and each.conditions.key == alarm.baseline
        if not is_alike or not alarm.since <= each.time <= alarm.at or (value := each.values().get(series)) is None:
            return False
        return value > alarm.before if each.is_penalty(series) else value < alarm.before

    def worst_first(each: Observation) -> tuple[float, float, float]:
        return each.qualities()[series], 1.0 if each.score is None else each.score, -each.time.timestamp()

    return [
        Example(
            evaluation_id=each.evaluation_id,
            subject_id=each.subject_id,
            time=each.time,
            value=each.values()[series],
            score=each.score,
        )
        for each in nsmallest(MOST_EXAMPLES, filter(shows_it, observations), worst_first)
    ]
