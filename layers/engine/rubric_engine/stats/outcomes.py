"""How an evaluation ended and what a leaf was given, as every table and page puts them."""

from typing import Literal

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.rubrics.results import CriterionResult
from rubric_engine.rubrics.rubric import Choice, Rubric

FAILURES = ("Failed", "Incomplete")
LOW_SCORES = ("BelowThreshold", "GateFailed", "NotApplicableFailure")
UNFINISHED = ("Running", "Draft")

Tone = Literal["good", "warn", "bad", "neutral"]
"""How a page colours a finding."""


def outcome_of(evaluation: Evaluation) -> str:
    """The outcome, or the status of an evaluation that has none. A failed gate stands though the judge failed."""
    if evaluation.status == "Failed":
        return evaluation.outcome or "Failed"
    return (evaluation.outcome or "Incomplete") if evaluation.status == "Submitted" else evaluation.status


def failed_gates(evaluation: Evaluation) -> list[CriterionResult]:
    """With or without a score. A stored `Incomplete` evaluation may mark a gate that was only unanswered."""
    return [each for each in evaluation.criteria if each.gate_failed] if outcome_of(evaluation) in LOW_SCORES else []


def is_disqualified(evaluation: Evaluation) -> bool:
    """Whether its points count for nothing where one number has to stand for both score and verdict."""
    has_open_gate = evaluation.is_scored and any(each.gate_undecided for each in evaluation.criteria)
    return has_open_gate or outcome_of(evaluation) in {"GateFailed", "NotApplicableFailure"}


def answer(result: CriterionResult) -> str | None:
    """A leaf's level, value or N/A, as text."""
    return None if result.choice is None else label(result.choice)


def label(choice: Choice) -> str:
    return choice if isinstance(choice, str) else f"{choice:.12g}"


def score_bin(score: float, bins: int) -> int:
    """Which of so many equal parts of 0 to 1 holds the score. An edge belongs to the part above it."""
    return min(int(score * bins + 1e-9), bins - 1)


def subject_name(evaluation: Evaluation) -> str:
    """A request that was too broken to name its subject stands under its own id."""
    return evaluation.subject_id or evaluation.evaluation_id


def threshold_of(evaluation: Evaluation, rubric: Rubric | None) -> float | None:
    if evaluation.settings and evaluation.settings.pass_threshold is not None:
        return evaluation.settings.pass_threshold
    return rubric.pass_threshold if rubric else None
