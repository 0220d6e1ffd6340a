"""The drift test's false alarms and delay, by seeded simulation through the baseline that the stack uses."""

import random
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import chain, count, islice
from statistics import fmean, median, quantiles
from typing import NamedTuple

from rubric_engine.monitoring.baseline import Alarm, Baseline
from rubric_engine.monitoring.observation import Observation

RATES = {"a": 0.5, "b": 0.6, "c": 0.7, "d": 0.8, "e": 0.85, "f": 0.9, "g": 0.95, "h": 0.98}
FALLEN = "e"
FALLEN_TO = 0.7
PASS_THRESHOLD = 0.7
START = datetime(2026, 1, 1, tzinfo=UTC)

STEADY_RUNS, STEADY_LENGTH = 10, 100_000
FALL_TRIALS = 100
BASELINE_LENGTHS = (300, 500, 1_000)
LONGEST_WAIT = 3_000


class Outcome(NamedTuple):
    """`delay` counts the evaluations from the fall until its criterion was named."""

    delay: int
    others: list[Alarm]
    episodes: int


def traffic(rates: Mapping[str, float], chance: random.Random, first: int = 0) -> Iterator[Observation]:
    """Independent criteria of equal weight, one evaluation a second."""
    for number in count(first):
        criteria = {key: float(chance.random() < rate) for key, rate in rates.items()}
        score = fmean(criteria.values())
        yield Observation(
            evaluation_id=str(number),
            time=START + timedelta(seconds=number),
            score=score,
            passed=score >= PASS_THRESHOLD,
            criteria=criteria,
        )


def false_alarms(seed: int, length: int) -> list[Alarm]:
    baseline = Baseline("steady")
    return [alarm for each in islice(traffic(RATES, random.Random(seed)), length) for alarm in baseline.add(each)]


def fall(seed: int, before: int) -> Outcome:
    """The traffic goes on for 300 evaluations after the alarm, so that a second one would be seen."""
    chance, baseline = random.Random(f"{seed} {before}"), Baseline("fall")
    steady, worse = traffic(RATES, chance), traffic(RATES | {FALLEN: FALLEN_TO}, chance, before)
    delay, others = LONGEST_WAIT, []
    for since_the_fall, each in enumerate(chain(islice(steady, before), islice(worse, LONGEST_WAIT)), 1 - before):
        for alarm in baseline.add(each):
            if alarm.key == FALLEN and 0 < since_the_fall < delay:
                delay = since_the_fall
            else:
                others.append(alarm)
        if since_the_fall > delay + 300:
            break
    return Outcome(delay, others, baseline.episodes)


def run() -> None:
    alarms = sum(len(false_alarms(seed, STEADY_LENGTH)) for seed in range(STEADY_RUNS))
    total = STEADY_RUNS * STEADY_LENGTH
    print(f"{alarms} false alarms in {total:,} evaluations: {alarms / total * 1e5:.2f} in 100,000 (target 1)")
    print(f"A fall from {RATES[FALLEN]} to {FALLEN_TO}, {FALL_TRIALS} trials (target: a median of 300)")
    for before in BASELINE_LENGTHS:
        outcomes = [fall(seed, before) for seed in range(FALL_TRIALS)]
        delays = [each.delay for each in outcomes]
        wrong = sum(any(alarm.key in RATES.keys() - {FALLEN} for alarm in each.others) for each in outcomes)
        print(
            f"  after {before:5,} steady: median {median(delays):,.0f}, 90% within {quantiles(delays, n=10)[-1]:,.0f};"
            f" missed in {delays.count(LONGEST_WAIT)}, a steady criterion named in {wrong},"
            f" a second notice in {sum(each.episodes > 1 for each in outcomes)}",
            flush=True,
        )
