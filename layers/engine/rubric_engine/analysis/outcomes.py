"""How an evaluation ended and what a leaf was given, as every table and page puts them."""

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.rubrics.results import CriterionResult
from rubric_engine.rubrics.rubric import Choice
from rubric_engine.rubrics.scale import NOT_APPLICABLE

FAILURES = ("Failed", "Incomplete")
LOW_SCORES = ("BelowThreshold", "GateFailed", "NotApplicableFailure")
UNFINISHED = ("Running", "Draft")


def verdict(evaluation: Evaluation) -> str:
    """The outcome, or the status of an evaluation that has none."""
    return (evaluation.outcome or "Incomplete") if evaluation.status == "Submitted" else evaluation.status


def answer(result: CriterionResult) -> str | None:
    """A leaf's level, value or N/A, as text."""
    if result.not_applicable:
        return NOT_APPLICABLE
    return result.level if result.value is None else label(result.value)


def label(choice: Choice) -> str:
    return choice if isinstance(choice, str) else f"{choice:.12g}"


def score_bin(score: float, bins: int) -> int:
    """Which of so many equal parts of 0 to 1 holds the score. An edge belongs to the part above it."""
    return min(int(score * bins + 1e-9), bins - 1)
