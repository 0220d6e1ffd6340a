"""What each completion of one prompt has earned, on the answers that are known."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rubric_engine.analysis.outcomes import is_disqualified
from rubric_engine.errors import NotScored, RubricError
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.rubrics.rescoring import rescored
from rubric_engine.rubrics.results import CriterionResult, answer_fields
from rubric_engine.rubrics.rubric import Leaf
from rubric_engine.rubrics.version import RubricVersion


class Earning(NamedTuple):
    """`reward` is None if the judge's `failure` leaves it unknown. A failed gate gives 0 beside any failure."""

    reward: float | None
    failure: RubricError | None = None


def earnings(evaluations: Sequence[Evaluation], version: RubricVersion, are_all: bool) -> list[Earning]:
    """A criterion that applied to one completion applies to all, or a completion would gain by evading it.

    Unless these `are_all` of the prompt's completions, any criterion may have applied to another. Then only a
    policy that the rubric's author wrote lets it be N/A.
    """
    applying = {
        result.key
        for evaluation in evaluations
        for result in evaluation.criteria
        if result.choice is not None and not result.not_applicable and result.answered_by != "Empty"
    }
    if not are_all:
        applying |= {key for key, leaf in version.rubric.leaves.items() if not leaf.has_written_policy}
    return [_earning(_with_evasions_at_worst(each, version, applying)) for each in evaluations]


def _with_evasions_at_worst(evaluation: Evaluation, version: RubricVersion, applying: Collection[str]) -> Evaluation:
    leaves = version.rubric.leaves
    worst = {
        each.key: _at_worst(leaves[each.key])
        for each in evaluation.criteria
        if each.key in leaves and _is_evaded(each, leaves[each.key], applying)
    }
    if not worst or evaluation.status != "Submitted":
        return evaluation
    answers = evaluation.replace(criteria=[worst.get(each.key, each) for each in evaluation.criteria])
    threshold = evaluation.settings.pass_threshold if evaluation.settings else None
    return evaluation.replace(**dict(rescored(answers, version, threshold))).knowing(version.rubric)


def _is_evaded(result: CriterionResult, leaf: Leaf, applying: Collection[str]) -> bool:
    """What a rule cannot read is the completion's doing, and not the judge's. A rule's N/A is its author's."""
    if leaf.criterion.rule:
        return result.choice is None or bool(result.unseen)
    return result.not_applicable and leaf.policy == "ExcludeAndRedistribute" and leaf.key in applying


def _at_worst(leaf: Leaf) -> CriterionResult:
    lowest, highest = leaf.scale.extremes
    return CriterionResult(key=leaf.key, **answer_fields(highest if leaf.criterion.weight < 0 else lowest))


def _earning(evaluation: Evaluation) -> Earning:
    if evaluation.error:
        return Earning(0.0 if is_disqualified(evaluation) else None, evaluation.error.exception())
    has_every_answer = evaluation.completeness == 1
    if is_disqualified(evaluation):
        lacks_its_score = evaluation.score is None and not has_every_answer
        return Earning(0.0, NotScored(evaluation.feedback) if lacks_its_score else None)
    if evaluation.score is not None:
        return Earning(evaluation.score)
    is_for_not_applicable = has_every_answer and not any(each.unseen for each in evaluation.criteria)
    return Earning(0.0 if is_for_not_applicable else None, evaluation.failure)
