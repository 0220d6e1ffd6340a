"""What one subject's evaluations say about the judge."""

from dataclasses import dataclass
from typing import Self

from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.rubrics.rescoring import rescored
from rubric_engine.rubrics.results import CriterionResult, Scores
from rubric_engine.rubrics.scoring import below
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.stats.incomplete import incomplete_codes
from rubric_engine.stats.outcomes import outcome_of

# With no PassThreshold, these stand in for a verdict.
LARGEST_MOVE_THAT_IS_NO_FLIP = 0.1
PASSING_SCORE = 0.5


def why_unjudged(evaluation: Evaluation | None, version: RubricVersion, may_all_be_na: bool = False) -> str | None:
    """None if every leaf that counts has an answer. A score without one of them would move for that reason alone."""
    if evaluation is None:
        return "NotRun"
    if evaluation.error:
        return evaluation.error.code
    if evaluation.status != "Submitted":
        return evaluation.status
    answered = {result.key for result in evaluation.criteria if result.choice is not None}
    if any(key not in answered and not leaf.advisory for key, leaf in version.rubric.leaves.items()):
        return "Unanswered"
    cause = incomplete_codes(evaluation, version.rubric)[0] if evaluation.outcome == "Incomplete" else None
    return None if may_all_be_na and cause in {"NothingApplies", "GateNotApplicable"} else cause


def has_failed_a_gate(evaluation: Evaluation | None) -> bool:
    """That verdict stands, whatever is unanswered."""
    return evaluation is not None and outcome_of(evaluation) == "GateFailed"


def has_threshold(evaluation: Evaluation, version: RubricVersion) -> bool:
    return version.rubric.pass_threshold is not None or _set_threshold(evaluation) is not None


def passes(evaluation: Evaluation, version: RubricVersion) -> bool:
    if has_threshold(evaluation, version) or evaluation.passed is False:
        return evaluation.passed is True
    return evaluation.score is not None and not below(evaluation.score, PASSING_SCORE)


@dataclass(frozen=True)
class Pair:
    """One subject before and after a change. In `after`, the leaves that rules answer are held as they were.

    `changed_keys` are the leaves that the judge answered otherwise.
    """

    before: Scores
    after: Scores
    has_threshold: bool
    changed_keys: list[str]
    is_moved_by_rules: bool

    @classmethod
    def of(cls, before: Evaluation, after: Evaluation, version: RubricVersion) -> Self:
        rubric = version.rubric
        old = {result.key: result for result in before.criteria if result.key in rubric.leaves}
        new = {result.key: result for result in after.criteria}
        changed = [key for key in old if _differ(old[key], new[key])]
        ruled = {key: old[key] for key in changed if rubric.leaves[key].criterion.rule}

        held: Scores = after
        if ruled:
            held = rescored(after.replace(criteria=list((new | ruled).values())), version, _set_threshold(after))
        judged = [key for key in changed if key not in ruled]
        return cls(before, held, has_threshold(before, version), judged, is_moved_by_rules=bool(ruled))

    @property
    def move(self) -> float | None:
        before, after = self.before.normalized_score, self.after.normalized_score
        return None if before is None or after is None else after - before

    @property
    def has_flipped(self) -> bool:
        if self.before.passed != self.after.passed:
            return True
        return not self.has_threshold and below(LARGEST_MOVE_THAT_IS_NO_FLIP, abs(self.move or 0.0))

    @property
    def has_risen(self) -> bool:
        if self.before.passed != self.after.passed:
            return self.before.passed is False
        return (self.move or 0.0) > 0


def _set_threshold(evaluation: Evaluation) -> float | None:
    return evaluation.settings.pass_threshold if evaluation.settings else None


def _differ(old: CriterionResult, new: CriterionResult) -> bool:
    """An advisory leaf may lack an answer, which is no change."""
    answers = {old.choice, new.choice}
    return len(answers) > 1 and None not in answers
