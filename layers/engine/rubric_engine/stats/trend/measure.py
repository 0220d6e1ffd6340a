"""From a timeline to its trend, with a warning for each thing that the test could not have seen."""

from collections.abc import Iterator, Sequence

from rubric_engine.monitoring.observation import Conditions
from rubric_engine.rendering.report.wording import percent
from rubric_engine.stats.trend.alarms import alarms_in
from rubric_engine.stats.trend.buckets import bucket_of, by_baseline, cut, series_of, stretch_of
from rubric_engine.stats.trend.figures import Trend, TrendBaseline
from rubric_engine.stats.trend.timeline import Entry, Timeline

ENOUGH_EVALUATIONS = 500

_NOTABLE_SHARE_OF_FAILURES = 0.05


def trend_of(timeline: Timeline, min_drop: float, warnings: Sequence[str] = ()) -> Trend:
    """The timeline holds at least one entry. `warnings` are those of whoever read it."""
    entries = timeline.in_order()
    seconds, buckets = cut(entries)
    baselines = list(_baselines(entries))
    failures = sum(each.is_failure for each in entries)
    return Trend(
        name=timeline.name,
        evaluations=len(entries),
        failures=failures,
        min_drop=min_drop,
        alarms=list(alarms_in(entries, min_drop)),
        warnings=[*warnings, *_on_times(entries), *_on_baselines(baselines), *_on_failures(failures, len(entries))],
        baselines=baselines,
        bucket_seconds=seconds,
        buckets=[bucket_of(entries, each) for each in buckets],
        series=series_of(entries, buckets),
    )


def _baselines(entries: Sequence[Entry]) -> Iterator[TrendBaseline]:
    earlier: Conditions | None = None
    for layout, indexes in by_baseline(entries, range(len(entries))).items():
        conditions = layout.conditions
        changed = conditions.changed_from(earlier) if earlier else []
        yield TrendBaseline(**stretch_of(entries, indexes), key=conditions.key, conditions=conditions, changed=changed)
        earlier = conditions


def _on_times(entries: Sequence[Entry]) -> Iterator[str]:
    if len(entries) > 1 and entries[0].time == entries[-1].time:
        yield (
            "Every evaluation has the same Time, so they are taken in the order in which they are stored. "
            "An alarm then says only that the later ones are worse."
        )


def _on_baselines(baselines: Sequence[TrendBaseline]) -> Iterator[str]:
    small = [each for each in baselines if each.count < ENOUGH_EVALUATIONS]
    if small:
        which = "There are" if len(baselines) == 1 else f"In {len(small)} of the {len(baselines)} baselines there are"
        yield (
            f"{which} fewer than {ENOUGH_EVALUATIONS} judged evaluations. With so few, the test finds only a large "
            "fall, and the lack of an alarm does not show that quality held."
        )
    if len(baselines) > 1:
        yield (
            f"There are {len(baselines)} baselines, because the rubric or the judge changed. Each is tested alone, "
            "so a fall that came with a change raises no alarm."
        )


def _on_failures(failures: int, total: int) -> Iterator[str]:
    if failures / total >= _NOTABLE_SHARE_OF_FAILURES:
        yield (
            f"The judge failed on {failures:,} of {total:,} evaluations ({percent(failures / total)}). "
            "They have no score, so a fall among those subjects could go unseen."
        )
