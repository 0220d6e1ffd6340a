"""A baseline: the tests of every series under one set of conditions, their alarms, and examples that show them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from heapq import nsmallest
from itertools import islice
from math import log
from statistics import fmean
from typing import Self

from rubric_engine.judging.monitor import DEFAULT_MIN_DROP
from rubric_engine.monitoring.change_point import Change, ChangePointTest
from rubric_engine.monitoring.observation import PASS_RATE, SCORE, Kind, Observation, Series
from rubric_engine.records import Record
from rubric_engine.rubrics.scoring import PLACES

# Shared out among the series (Bonferroni's rule). It is twice the 100,000 that is promised.
EVALUATIONS_TO_A_FALSE_ALARM = 200_000
EVALUATIONS_IN_AN_EPISODE = 100
_EVALUATIONS_AFTERWARDS = 200
# Once the score has fallen, a steady criterion takes the blame about once in this many times.
_ALARMS_TO_A_FALSE_BLAME = 200
# Most values are good ones, and a rise is not urgent.
_VALUES_BETWEEN_LOOKS_FOR_A_RISE = 10

MOST_EXAMPLES = 5


class Alarm(Record):
    """A series got worse by `Drop`, from `Before` to `After`. That began at `Since`, and was certain at `At`.

    `Evaluations` counts those that `After` is the mean of. Alarms of one `Baseline` and `Episode` share a notice.
    An alarm comes on a run of bad values, so `After` overstates the fall. `Afterwards` is the mean of the next ones.
    """

    key: str
    kind: Kind
    since: datetime
    at: datetime
    drop: float
    before: float
    after: float
    evaluations: int
    baseline: str
    episode: int
    afterwards: float | None = None
    evaluations_afterwards: int = 0

    @property
    def series(self) -> Series:
        return Series(self.kind, self.key)

    def followed_by(self, values: Iterable[float]) -> Self:
        """With hindsight from the next values of its series."""
        following = list(islice(values, _EVALUATIONS_AFTERWARDS))
        mean = round(fmean(following), PLACES) if following else None
        return self.replace(afterwards=mean, evaluations_afterwards=len(following))


@dataclass
class _Episode:
    """`position` is that of the evaluation that raised its first alarm."""

    position: int
    series: list[Series] = field(default_factory=list)


@dataclass
class Baseline:
    """A series is held against all its own values since it last changed. It needs no training period.

    `changed_at` is when the latest change was found. An observation from before then is late, and is passed over:
    it belongs to a level that is gone.
    """

    key: str
    seen: int = 0
    episodes: int = 0
    episode: _Episode | None = None
    changed_at: datetime | None = None
    tests: dict[Kind, dict[str, ChangePointTest]] = field(default_factory=dict)

    def add(self, observation: Observation, min_drop: float = DEFAULT_MIN_DROP) -> list[Alarm]:
        """Gives the alarms that this observation raises, which is nearly always none."""
        if self.changed_at and observation.time < self.changed_at:
            return []
        self.seen += 1
        qualities = observation.qualities()
        tests = {series: self._test(series) for series in qualities}
        threshold = log(EVALUATIONS_TO_A_FALSE_ALARM * max(1, sum(map(len, self.tests.values()))))

        falls: dict[Series, Change] = {}
        for series, test in tests.items():
            test.add(qualities[series], self.seen, observation.time)
            if qualities[series] < test.mean:
                if (fall := test.likeliest_fall(min_drop)) and fall.evidence >= threshold:
                    falls[series] = fall
            elif _has_risen(test, min_drop, threshold):
                self._recover(series, observation.time)
        if not falls:
            return []

        named = self._causes(falls, min_drop)
        alarms = [self._alarm(series, fall, observation) for series, fall in named.items()]
        self._start_again([*named, SCORE, PASS_RATE], observation.time)
        return alarms

    def _test(self, series: Series) -> ChangePointTest:
        of_its_kind = self.tests.setdefault(series.kind, {})
        if series.key not in of_its_kind:
            of_its_kind[series.key] = ChangePointTest()
        return of_its_kind[series.key]

    def _causes(self, falls: dict[Series, Change], min_drop: float) -> dict[Series, Change]:
        """The score and the pass rate are named only when no criterion explains their fall."""
        criteria = {series: fall for series, fall in falls.items() if series.kind == "Criterion"}
        return criteria or self._likeliest_criterion(min_drop) or falls

    def _likeliest_criterion(self, min_drop: float) -> dict[Series, Change]:
        """The alarm is already certain, so here a graded criterion may be judged by its own, smaller variance."""
        tests = self.tests.get("Criterion", {})
        suspects = [
            (fall.evidence / test.dispersion, key, fall)
            for key, test in tests.items()
            if (fall := test.likeliest_fall(min_drop))
        ]
        if not suspects:
            return {}
        evidence, key, fall = max(suspects)
        return {Series("Criterion", key): fall} if evidence >= log(_ALARMS_TO_A_FALSE_BLAME * len(tests)) else {}

    def _alarm(self, series: Series, fall: Change, observation: Observation) -> Alarm:
        if self.episode is None or fall.split.position > self.episode.position + EVALUATIONS_IN_AN_EPISODE:
            self.episodes += 1
            self.episode = _Episode(self.seen)
        self.episode.series.append(series)
        before, after = (1 - each if observation.is_penalty(series) else each for each in (fall.before, fall.after))
        return Alarm(
            key=series.key,
            kind=series.kind,
            since=min(fall.split.time, observation.time),
            at=observation.time,
            drop=round(fall.before - fall.after, PLACES),
            before=round(before, PLACES),
            after=round(after, PLACES),
            evaluations=fall.values_since,
            baseline=self.key,
            episode=self.episodes,
        )

    def _recover(self, series: Series, time: datetime) -> None:
        """A better level is the one to keep, and it ends an episode that this series is part of."""
        if self.episode and series in self.episode.series:
            self.episode = None
        self._start_again([series], time)

    def _start_again(self, changed: list[Series], time: datetime) -> None:
        """With no values: those that showed the change were picked for being extreme."""
        for series in changed:
            if series.key in self.tests.get(series.kind, {}):
                self.tests[series.kind][series.key] = ChangePointTest()
        self.changed_at = time


def _has_risen(test: ChangePointTest, least: float, threshold: float) -> bool:
    is_due = test.count % _VALUES_BETWEEN_LOOKS_FOR_A_RISE == 0
    rise = test.likeliest_rise(least) if is_due else None
    return rise is not None and rise.evidence >= threshold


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
