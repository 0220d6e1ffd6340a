"""The figures of a whole run, gathered in one pass over its evaluations."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from heapq import nsmallest
from math import inf

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.prompt_run import Error
from rubric_engine.judging.run_store import RunStore
from rubric_engine.rendering.report.criteria import Criteria
from rubric_engine.rendering.report.tallies import SubjectMean, Totals
from rubric_engine.rubrics.results import CriterionResult
from rubric_engine.stats.incomplete import Causes, incomplete_codes, incomplete_message
from rubric_engine.stats.intervals import IntervalEstimate
from rubric_engine.stats.outcomes import (
    QuoteCount,
    failed_gates,
    outcome_of,
    score_bin,
    subject_name,
    threshold_of,
    value_of,
)
from rubric_engine.stats.summary import NO_VALUE
from rubric_engine.subjects.unread import Unread

SCORE_BINS = 10
LOW_COVERAGE = 0.5
MOST_NAMES_FOUND = 20
MOST_VALUES_FOUND = 50

_MOST_UNREAD_NAMED = 3


@dataclass
class Spending:
    """`known_usd` leaves out the `unpriced` evaluations, whose cost is unknown."""

    calls: int = 0
    tokens: int = 0
    known_usd: float = 0.0
    unpriced: int = 0


class RunSummary:
    """Give `add` each evaluation of the run. Nothing of an evaluation is kept but numbers.

    `slices` has the names in `by`. With `finds_slices`, it also has the first names in `Meta` that have few values.
    """

    def __init__(self, run: RunStore, by: Sequence[str] = (), finds_slices: bool = False) -> None:
        self._by = by
        self._finds_slices = finds_slices
        self.run = run
        self.retired = sum(each.is_retired for each in run.evaluations())
        self.totals = Totals()
        self.tags: dict[str, Totals] = defaultdict(Totals)
        self.slices: dict[str, dict[str, Totals]] = {name: defaultdict(Totals) for name in by}
        self.meta_names: dict[str, None] = {}
        self.first_unread: list[tuple[str, Unread]] = []
        self.criteria = Criteria()
        self.spending = Spending()
        self.bins = [0] * SCORE_BINS
        self.flags: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()
        self.first_errors: dict[str, Error] = {}
        self.incomplete_causes = Causes()
        self.quotes = QuoteCount()
        self.first_warning: str | None = None
        self.coverages = array("d")
        self.thresholds: set[float] = set()
        self.rubric_hashes: set[str] = set()
        self.rubric_names: dict[str, None] = {}
        self.evaluators: dict[str, None] = {}
        self.models: dict[str, None] = {}
        self._subject_numbers: dict[str, int] = {}
        self._unfloored = SubjectMean()
        self._went_below_zero = False

    def add(self, evaluation: Evaluation) -> None:
        subject = self._subject_numbers.setdefault(subject_name(evaluation), len(self._subject_numbers))
        rubric = self.run.rubric(evaluation)
        threshold = threshold_of(evaluation, rubric)
        outcome, score = outcome_of(evaluation), evaluation.score

        if self._finds_slices:
            self._start_slices(evaluation)
        self.totals.add(subject, outcome, score, threshold is not None)
        for tag in dict.fromkeys(self.run.tags(evaluation)):
            self.tags[tag].add(subject, outcome, score, threshold is not None)
        for name, totals in list(self.slices.items()):
            totals[value_of(evaluation, name) or NO_VALUE].add(subject, outcome, score, threshold is not None)
            if len(totals) > MOST_VALUES_FOUND and name not in self._by:
                del self.slices[name]
        if threshold is not None:
            self.thresholds.add(threshold)
        self._add_background(evaluation)
        if why_incomplete := incomplete_message(evaluation, rubric, by_name=True):
            self.incomplete_causes.add(incomplete_codes(evaluation, rubric), why_incomplete, subject_name(evaluation))

        criteria = self.criteria.of(rubric) if rubric else {}
        if score is None:
            for gate in failed_gates(evaluation):
                if gate.key in criteria:
                    criteria[gate.key].add_failed_gate()
            return
        self.bins[score_bin(score, SCORE_BINS)] += 1
        unfloored = score if evaluation.unfloored_score is None else evaluation.unfloored_score
        self._unfloored.add(subject, unfloored)
        self._went_below_zero |= unfloored < 0
        for result in evaluation.criteria:
            if result.key in criteria:
                criteria[result.key].add(subject, result)

    @property
    def title(self) -> str:
        return next(iter(self.rubric_names)) if len(self.rubric_names) == 1 else self.run.name

    @property
    def missing(self) -> int:
        """How many evaluations the run wrote that its file no longer holds."""
        return max(0, self.run.heading.evaluations - self.totals.count - self.retired)

    @property
    def failures_with_a_verdict(self) -> int:
        """How many count as `GateFailed` though the judge failed on them."""
        return max(0, self.errors.total() - self.totals.outcomes["Failed"])

    def unfloored_mean(self) -> IntervalEstimate | None:
        """Penalties may take a subject below zero, and only the mean is clipped. None if that changes nothing."""
        return self._unfloored.estimate() if self._went_below_zero else None

    def _start_slices(self, evaluation: Evaluation) -> None:
        """Every evaluation so far has lacked a name that is new."""
        for name in evaluation.meta:
            if name not in self.meta_names and name not in self.slices and len(self.slices) < MOST_NAMES_FOUND:
                self.slices[name] = defaultdict(Totals, {NO_VALUE: deepcopy(self.totals)} if self.totals.count else {})

    def _add_background(self, evaluation: Evaluation) -> None:
        self.flags.update(flags_of(evaluation))
        self.quotes.add(evaluation)
        self.meta_names |= dict.fromkeys(evaluation.meta)
        if evaluation.unread and len(self.first_unread) < _MOST_UNREAD_NAMED:
            first = (subject_name(evaluation), evaluation.unread[0])
            self.first_unread += [] if first in self.first_unread else [first]
        if evaluation.warnings and self.first_warning is None:
            self.first_warning = evaluation.warnings[0]
        if evaluation.coverage is not None:
            self.coverages.append(evaluation.coverage)
        if evaluation.error:
            self.errors[evaluation.error.code] += 1
            self.first_errors.setdefault(evaluation.error.code, evaluation.error)
        if evaluation.rubric:
            self.rubric_hashes.add(evaluation.rubric.content_hash)
            self.rubric_names[evaluation.rubric.name] = None
        if evaluation.evaluator_name:
            self.evaluators[evaluation.evaluator_name] = None
        self.models |= dict.fromkeys(evaluation.models)

        usage = evaluation.usage
        self.spending.calls += usage.calls
        self.spending.tokens += usage.input_tokens + usage.output_tokens
        self.spending.known_usd += usage.cost_usd or 0.0
        self.spending.unpriced += usage.cost_usd is None


def lowest_slices(slices: Mapping[str, Totals], most: int) -> list[tuple[str, Totals]]:
    """The lowest mean first. One with no score at all comes last."""

    def mean(item: tuple[str, Totals]) -> float:
        estimate = item[1].scores.estimate()
        return estimate.value if estimate else inf

    return nsmallest(most, slices.items(), key=mean)


def flags_of(evaluation: Evaluation) -> list[str]:
    """Reasons to doubt a result. `wording.FLAGS` names them."""
    raised = {
        "split": any(map(is_split, evaluation.criteria)),
        "warning": bool(evaluation.warnings),
        "dropped": evaluation.dropped_quotes > 0,
        "unread": evaluation.coverage is not None and evaluation.coverage < LOW_COVERAGE,
        "unread-material": bool(evaluation.unread),
    }
    return [flag for flag, is_raised in raised.items() if is_raised]


def is_split(result: CriterionResult) -> bool:
    """A sample that gave no answer disagrees with nobody."""
    return len(result.sample_levels) > 1 and len(set(result.sample_levels) - {None}) > 1
