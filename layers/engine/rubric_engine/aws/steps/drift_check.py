"""One link's drift check: it reads what is new in the log, and posts a notice for each new episode or baseline."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.live.baselines import Baselines, Bookmark
from rubric_engine.aws.tables.live.log import ObservationLog
from rubric_engine.judging.monitor import Drift
from rubric_engine.monitoring.baseline import Alarm, Baseline
from rubric_engine.monitoring.examples import worst_examples
from rubric_engine.monitoring.notices import Notice
from rubric_engine.monitoring.observation import Conditions, Observation, Series
from rubric_engine.records import digest, now

# What one step finds has to fit in the 100 items of a transaction.
OBSERVATIONS_IN_A_STEP = 500
_BASELINES_IN_A_STEP = 10
_EARLIER_SEARCHED_FOR_EXAMPLES = 500


class DriftCheck:
    def __init__(self, stack: Stack, link: str, drift: Drift) -> None:
        self._link = link
        self._drift = drift
        self._log = ObservationLog(stack, link)
        self._baselines = Baselines(stack, link)

    def step(self) -> bool:
        """Whether there may be more to read. Of two checks that read the same, only one leaves any trace."""
        bookmark = self._baselines.bookmark()
        new = _of_few_baselines(self._log.some_after(bookmark.read, OBSERVATIONS_IN_A_STEP))
        if not new:
            return False

        newest, baselines, notices = bookmark.newest, [], []
        for conditions, observations in _in_order_by_conditions(new).items():
            baseline = self._baselines.get(conditions.key)
            if baseline is None:
                baseline = Baseline(conditions.key)
                notices += [self._change_notice(conditions, newest)] if newest else []
                newest = conditions
            episodes = self._new_episodes(baseline, observations)
            notices += [self._drop_notice(alarms, bookmark, new) for alarms in episodes]
            baselines.append(baseline)
        return self._baselines.advance(
            bookmark, Bookmark(read=bookmark.read + len(new), newest=newest), baselines, notices
        )

    def _new_episodes(self, baseline: Baseline, observations: Sequence[Observation]) -> Iterator[list[Alarm]]:
        noticed = baseline.episodes
        alarms = [
            alarm.followed_by(_values_of(alarm.series, observations[position:]))
            for position, each in enumerate(observations, 1)
            for alarm in baseline.add(each, self._drift.min_drop)
        ]
        # A sender whose clock is ahead must not make all that follows count as late.
        baseline.changed_at = baseline.changed_at and min(baseline.changed_at, now())
        return (list(its) for episode, its in groupby(alarms, lambda alarm: alarm.episode) if episode > noticed)

    def _drop_notice(self, alarms: list[Alarm], bookmark: Bookmark, new: Sequence[Observation]) -> Notice:
        first = alarms[0]
        earlier = min(bookmark.read, _EARLIER_SEARCHED_FOR_EXAMPLES)
        recent = self._log.some_after(bookmark.read - earlier, earlier) if earlier else []
        return Notice(
            id=digest(self._link, first.baseline, first.episode),
            kind="Quality Dropped",
            link=self._link,
            found_at=now(),
            alarms=alarms,
            examples=worst_examples(first, [*recent, *new]),
        )

    def _change_notice(self, conditions: Conditions, earlier: Conditions) -> Notice:
        return Notice(
            id=digest(self._link, conditions.key),
            kind="Baseline Changed",
            link=self._link,
            found_at=now(),
            changed=conditions.changed_from(earlier),
        )


def _values_of(series: Series, observations: Sequence[Observation]) -> Iterator[float]:
    return (values[series] for values in map(Observation.values, observations) if series in values)


def _of_few_baselines(observations: list[Observation]) -> list[Observation]:
    """As many of the first as one step can take."""
    seen = set()
    for position, each in enumerate(observations):
        seen.add(each.conditions)
        if len(seen) > _BASELINES_IN_A_STEP:
            return observations[:position]
    return observations


def _in_order_by_conditions(observations: Sequence[Observation]) -> dict[Conditions, list[Observation]]:
    """Evaluations finish in any order, so they are put back in that of their `Time`. Failures are left out."""
    grouped: dict[Conditions, list[Observation]] = {}
    for each in sorted(observations, key=lambda each: each.time):
        if each.conditions:
            grouped.setdefault(each.conditions, []).append(each)
    return grouped
