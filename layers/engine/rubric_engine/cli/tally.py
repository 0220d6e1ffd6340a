"""Counts evaluations as they finish, and prints the closing table."""

from collections import Counter

from rubric_engine.analysis.run_records import score, verdict
from rubric_engine.cli.terminal import note, say, say_table
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.prompt_run import Usage

_ROWS_SHOWN = 20


class Tally:
    """Failed and Incomplete evaluations enter no mean, and never pass."""

    def __init__(self) -> None:
        self.total = self.failed = 0
        self._counted = self._passed = self._with_verdict = self._scored = 0
        self._sum = 0.0
        self._outcomes: Counter[str] = Counter()
        self._causes: dict[str, str] = {}
        self._warnings: list[str] = []
        self._rows: dict[int, tuple[object, ...]] = {}

    def add(self, position: int, evaluation: Evaluation) -> None:
        error, rater = evaluation.error, evaluation.rater
        shown = f"Failed: {error.code}" if error else verdict(evaluation)
        self.total += 1
        self.failed += evaluation.status == "Failed"
        self._counted += not evaluation.is_retired
        self._passed += evaluation.status == "Submitted" and evaluation.passed is True
        self._with_verdict += evaluation.passed is not None
        self._outcomes[shown] += 1
        if evaluation.is_scored:
            self._scored += 1
            self._sum += evaluation.normalized_score or 0.0
        if error:
            self._causes.setdefault(error.code, f"{evaluation.subject_id}: {error.message}")
        self._warnings = self._warnings or evaluation.warnings
        if position < _ROWS_SHOWN:
            name = f"{evaluation.subject_id} ({rater})" if rater else evaluation.subject_id
            self._rows[position] = (name, score(evaluation), shown)

    @property
    def pass_rate(self) -> float:
        return self._passed / self._counted if self._counted else 0.0

    def print(self, spent: Usage | None = None) -> None:
        rows = [self._rows[position] for position in sorted(self._rows)]
        more = [(f"and {self.total - len(rows):,} more", "", "")] if self.total > len(rows) else []
        say_table(["Subject", "Score", "Outcome"], [*rows, *more])
        mean = f"{self._sum / self._scored:.3f} over {self._scored:,} scored" if self._scored else None
        summary: list[tuple[str, object]] = [("Mean score", mean)]
        if self._with_verdict:
            summary.append(("Pass rate", f"{self.pass_rate:.1%} ({self._passed:,} of {self._counted:,})"))
        summary += [(name, f"{count:,}") for name, count in self._outcomes.most_common()]
        if spent is not None:
            tokens = f"{spent.input_tokens:,} in ({spent.cached_tokens:,} cached), {spent.output_tokens:,} out"
            summary += [("New calls", f"{spent.calls:,}"), ("Tokens", tokens), ("Cost", dollars(spent.cost_usd))]
        say()
        say_table(["Evaluations", f"{self.total:,}"], summary)
        for code, message in self._causes.items():
            note(f"{code}, first at {message}")
        for warning in self._warnings:
            note(f"Warning: {warning}")


def dollars(cost: float | None) -> str:
    return "unknown: the model has no Prices, or reported no tokens" if cost is None else f"${cost:,.4f}"
