"""The words and number formats that the page and the pull request's summary share. None holds users' text."""

from rubric_engine.rubrics.scoring import PLACES
from rubric_engine.stats.intervals import IntervalEstimate
from rubric_engine.stats.summary import Coverage, Flag

OUTCOMES = {
    "Passed": "Passed",
    "Scored": "Scored, no threshold",
    "BelowThreshold": "Below threshold",
    "GateFailed": "Gate failed",
    "NotApplicableFailure": "Failed on N/A",
    "Incomplete": "Incomplete",
    "Failed": "Judge failed",
    "Running": "Still running",
    "Draft": "Draft",
}
FLAGS: dict[Flag, str] = {
    "split": "Samples disagree",
    "warning": "Has a warning",
    "dropped": "Quotes not found",
    "unread": "Low coverage",
    "unread-material": "With unread material",
}
UNKNOWN_COST = "the model has no Prices, or a call reported no tokens"

_STOPS = {"CostLimitReached": "Stopped at the cost limit", "Interrupted": "Stopped before it was judged"}


def percent(share: float, apart_from: float | None = None) -> str:
    """To one place, or to more if the share would otherwise look like 0%, 100% or `apart_from` when it is not."""
    landmarks = [each for each in (0.0, 1.0, apart_from) if each is not None and round(each - share, PLACES)]
    digits = 1
    while digits < PLACES and any(f"{each:.{digits}%}" == f"{share:.{digits}%}" for each in landmarks):
        digits += 1
    return f"{share:.{digits}%}"


def coverage(seen: Coverage) -> str:
    """How much of their subjects an agent saw, over a run."""
    if seen.evaluations == 1:
        return f"The judge saw {percent(seen.median)} of the subject."
    return f"The judge saw {percent(seen.median)} of a subject at the median, and {percent(seen.lowest)} at the lowest."


def failure(error_code: str) -> str:
    """In place of `OUTCOMES["Failed"]`, which would blame the judge for the user's own stop."""
    return _STOPS.get(error_code, OUTCOMES["Failed"])


def required_percent(share: float) -> str:
    return f"{share * 100:g}%"


def places(score: float) -> str:
    return f"{score:.3f}"


def dollars(amount: float) -> str:
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:.4f}" if 0 < amount < 1 else f"${amount:,.2f}"


def interval(estimate: IntervalEstimate, as_percent: bool = False) -> str:
    if estimate.low is None or estimate.high is None:
        return "one subject, or one group of related subjects, gives no interval"
    show = percent if as_percent else places
    return f"95% interval {show(estimate.low)} to {show(estimate.high)}"
