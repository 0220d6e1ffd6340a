"""Counts and means that are kept as evaluations stream by. Subjects are numbered, which keeps them small."""

from array import array
from collections import Counter, defaultdict
from math import fsum

from rubric_engine.stats.intervals import IntervalEstimate, mean_estimate, rate_estimate
from rubric_engine.stats.outcomes import FAILURES, LOW_SCORES, UNFINISHED


class SubjectMean:
    """A mean in which a subject that was evaluated often weighs no more than the others."""

    __slots__ = ("_scores", "_subjects")

    def __init__(self) -> None:
        self._subjects = array("I")
        self._scores = array("d")

    def __len__(self) -> int:
        return len(self._scores)

    def add(self, subject: int, score: float) -> None:
        self._subjects.append(subject)
        self._scores.append(score)

    def estimate(self) -> IntervalEstimate | None:
        if not self._scores:
            return None
        if len(set(self._subjects)) == len(self._scores):
            return mean_estimate(self._scores)
        by_subject = defaultdict(list)
        for subject, score in zip(self._subjects, self._scores, strict=True):
            by_subject[subject].append(score)
        return mean_estimate([fsum(scores) / len(scores) for scores in by_subject.values()])


class Totals:
    """The figures of a run, or of a part of one. The pass rate is over all evaluations, so no failure passes."""

    __slots__ = ("_can_pass", "_subjects", "outcomes", "scores")

    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.scores = SubjectMean()
        self._subjects = array("I")
        self._can_pass = False

    def add(self, subject: int, outcome: str, score: float | None, has_threshold: bool) -> None:
        self.outcomes[outcome] += 1
        self._subjects.append(subject)
        self._can_pass |= has_threshold or outcome == "Passed"
        if score is not None:
            self.scores.add(subject, score)

    @property
    def count(self) -> int:
        return len(self._subjects)

    @property
    def passed(self) -> int:
        return self.outcomes["Passed"]

    @property
    def low(self) -> int:
        """How many were judged and found wanting."""
        return sum(self.outcomes[each] for each in LOW_SCORES)

    @property
    def unjudged(self) -> int:
        """How many have no verdict, because the judge failed or did not finish."""
        return sum(self.outcomes[each] for each in (*FAILURES, *UNFINISHED))

    def pass_rate(self) -> IntervalEstimate | None:
        """None if there is no threshold."""
        if not self._can_pass:
            return None
        return rate_estimate(self.passed / self.count, len(set(self._subjects)))
