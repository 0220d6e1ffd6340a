"""Why evaluations are `Incomplete`, one by one and over a run."""

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.rubrics.feedback import why_incomplete
from rubric_engine.rubrics.rubric import Rubric
from rubric_engine.stats.outcomes import outcome_of
from rubric_engine.stats.summary import Cause


class Causes:
    """Counts evaluations by cause. Messages name keys and amounts, so it is the kind of cause that groups them."""

    def __init__(self) -> None:
        self._by_kind: dict[tuple[str, ...], Cause] = {}
        self._first_positions: dict[tuple[str, ...], int] = {}

    def add(self, codes: tuple[str, ...], message: str, subject_id: str | None, position: int = 0) -> None:
        """An evaluation with several causes is counted apart, so that the message of another hides none of them.

        Evaluations that come out of input order need their `position`.
        """
        known = self._by_kind.get(codes)
        if known is None or position < self._first_positions[codes]:
            known = Cause(code=codes[0], count=known.count if known else 0, subject_id=subject_id, message=message)
            self._first_positions[codes] = position
        self._by_kind[codes] = known.replace(count=known.count + 1)

    def listed(self) -> list[Cause]:
        return [self._by_kind[codes] for codes in sorted(self._by_kind, key=self._first_positions.__getitem__)]


def who_answered(evaluation: Evaluation) -> str:
    return "the rater" if evaluation.evaluator_type == "Human" else "the judge"


def incomplete_message(evaluation: Evaluation, rubric: Rubric | None, by_name: bool = False) -> str | None:
    """What was not seen, and what to do. None unless it is `Incomplete`."""
    if outcome_of(evaluation) != "Incomplete":
        return None
    return why_incomplete(evaluation, rubric, who_answered(evaluation), by_name)


def incomplete_codes(evaluation: Evaluation, rubric: Rubric | None) -> tuple[str, ...]:
    """A code for each kind of cause that its message gives."""
    counted = [
        each
        for each in evaluation.criteria
        if rubric is None or (each.key in rubric.leaves and not rubric.leaves[each.key].advisory)
    ]
    blank = [each for each in counted if each.normalized_score is None and not each.not_applicable]
    unanswered = {each.answered_by == "Rule" for each in blank if evaluation.completeness != 1 and not each.unseen}
    unseen = {each.answered_by == "Rule" for each in counted if each.unseen}
    found = {
        "QuoteNotFound" if evaluation.dropped_quotes else "Unanswered": False in unanswered,
        "RuleUnanswered": True in unanswered,
        "Unread" if evaluation.unread else "Unseen": False in unseen,
        "UnseenByRule": True in unseen,
    }
    has_open_gate = any(each.gate_undecided for each in evaluation.criteria)
    not_applicable = "GateNotApplicable" if has_open_gate else "NothingApplies"
    return tuple(code for code, is_found in found.items() if is_found) or (not_applicable,)
