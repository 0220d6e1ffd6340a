"""The summary of a run, counted as its evaluations finish."""

from collections import Counter
from collections.abc import Sequence
from math import fsum

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.prompt_run import Error, PromptRun, Usage
from rubric_engine.records import Record
from rubric_engine.rubrics.scoring import rounded
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.stats.incomplete import Cause, Causes, incomplete_codes, incomplete_message
from rubric_engine.stats.invented_quotes import QuoteCount
from rubric_engine.stats.outcomes import outcome_of
from rubric_engine.stats.slices import Slice, Slices

_FIRST_KEPT = 20
_MOST_WARNINGS = 10
_MOST_WARNINGS_COUNTED = 1_000


class Summary(Record):
    """Failed and Incomplete evaluations enter no mean, and never pass. Retired ones are left out of `PassRate`.

    `PassRate` is null if no evaluation has a verdict. `Spent` is what this run paid for, not what it reused.
    `MeanUnflooredScore` is below `MeanScore` if penalties took a score below zero. `Fallbacks` counts the
    evaluations in which each fallback answered.

    `Failed` counts every failure of the judge. In `Outcomes`, one that had also failed a gate is `GateFailed`.
    `UnreliableJudge` is null unless most of the judge's `Quotes` were dropped as invented, and then says so.
    `Unread` counts the evaluations of subjects with unread material. `Slices` are by the names of `Meta` asked for.
    """

    unreliable_judge: str | None = None
    evaluations: int
    scored: int
    failed: int
    incomplete: int
    mean_score: float | None
    mean_unfloored_score: float | None
    passed: int
    pass_rate: float | None
    outcomes: dict[str, int]
    causes: list[Cause]
    incomplete_causes: list[Cause]
    spent: Usage | None
    stopped: Error | None
    batch_id: str | None
    warnings: list[str]
    fallbacks: dict[str, int] = {}
    quotes: int = 0
    dropped_quotes: int = 0
    unread: int = 0
    slices: list[Slice] = []


class Tally:
    """`first` holds the first few evaluations, by position. `spent` is None for a command that makes no calls."""

    def __init__(self, spent: Usage | None = None, batch_id: str | None = None, by: Sequence[str] = ()) -> None:
        self.total = 0
        self.standing = 0
        self.failed = 0
        self.first: dict[int, Evaluation] = {}
        self.spent = spent
        self.stopped: Error | None = None
        self._batch_id = batch_id
        self._slices = Slices(by)
        self._unread = 0
        self._passed = 0
        self._has_verdicts = False
        self._scores: Counter[float] = Counter()
        self._below_zero = 0.0
        self._outcomes: Counter[str] = Counter()
        self._causes = Causes()
        self._incomplete_causes = Causes()
        self._quotes = QuoteCount()
        self._fallbacks: Counter[str] = Counter()
        self._warnings: Counter[str] = Counter()
        self._mixed_prompts: dict[str, None] = {}
        self._prompts: dict[str, str] = {}

    def pay(self, run: PromptRun) -> None:
        self.spent = Usage.of([self.spent or Usage(), run])

    def add(self, position: int, evaluation: Evaluation, version: RubricVersion | None = None) -> None:
        self.total += 1
        self.standing += not evaluation.is_retired
        self.failed += evaluation.status == "Failed"
        self._unread += bool(evaluation.unread)
        self._slices.add(evaluation)
        self._quotes.add(evaluation)
        self._passed += evaluation.status == "Submitted" and evaluation.passed is True
        self._has_verdicts |= evaluation.passed is not None
        self._outcomes[outcome_of(evaluation)] += 1
        if evaluation.score is not None:
            self._scores[evaluation.score] += 1
            self._below_zero += min(0.0, evaluation.unfloored_score or 0.0)
        rubric = version.rubric if version else None
        why_incomplete = incomplete_message(evaluation, rubric)
        if evaluation.error:
            self._causes.add((evaluation.error.code,), evaluation.error.message, evaluation.subject_id, position)
        elif why_incomplete:
            codes = incomplete_codes(evaluation, rubric)
            self._incomplete_causes.add(codes, why_incomplete, evaluation.subject_id, position)
        self._fallbacks.update(evaluation.fallbacks.keys())
        if position < _FIRST_KEPT:
            self.first[position] = evaluation
        if len(self._warnings) < _MOST_WARNINGS_COUNTED:
            self._warnings.update(each for each in evaluation.warnings if each != why_incomplete)
        self._watch_prompts(evaluation)

    def summary(self) -> Summary:
        scored = self._scores.total()
        total_score = fsum(score * count for score, count in self._scores.items())
        has_pass_rate = self._has_verdicts and self.standing > 0
        return Summary(
            unreliable_judge=self._quotes.verdict,
            evaluations=self.total,
            scored=scored,
            failed=self.failed,
            incomplete=self._outcomes["Incomplete"],
            mean_score=rounded(total_score / scored) if scored else None,
            mean_unfloored_score=rounded((total_score + self._below_zero) / scored) if scored else None,
            passed=self._passed,
            pass_rate=rounded(self._passed / self.standing) if has_pass_rate else None,
            outcomes=dict(self._outcomes.most_common()),
            causes=self._causes.listed(),
            incomplete_causes=self._incomplete_causes.listed(),
            spent=self.spent,
            stopped=self.stopped,
            batch_id=self._batch_id,
            warnings=self._commonest_warnings(),
            fallbacks=dict(self._fallbacks),
            quotes=self._quotes.given,
            dropped_quotes=self._quotes.invented,
            unread=self._unread,
            slices=self._slices.listed(),
        )

    def _watch_prompts(self, evaluation: Evaluation) -> None:
        """A stack from before prompts were pinned, or an export, can mix revisions."""
        for prompt in evaluation.prompts:
            if self._prompts.setdefault(prompt.name, prompt.content_hash) != prompt.content_hash:
                self._mixed_prompts[prompt.name] = None

    def _commonest_warnings(self) -> list[str]:
        warnings = [warning for warning, _ in self._warnings.most_common(_MOST_WARNINGS)]
        if len(self._warnings) > _MOST_WARNINGS:
            warnings.append("There are more warnings, which each evaluation lists under Warnings.")
        mixed = "These evaluations used more than one revision of the prompt {!r}."
        return [*map(mixed.format, self._mixed_prompts), *warnings]
