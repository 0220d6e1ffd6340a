"""What each completion of one prompt has earned, on the answers that are known."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rubric_engine.errors import InvalidInput, NotApplicableNotAllowed, NotScored, RubricError
from rubric_engine.evaluators.rules import rule_candidates
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.rubrics.rescoring import rescored
from rubric_engine.rubrics.results import CriterionResult, Scores, answer_fields
from rubric_engine.rubrics.rubric import Leaf
from rubric_engine.rubrics.scoring import RubricScoring
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.stats.outcomes import is_disqualified
from rubric_engine.subjects.subject import Subject


class Earning(NamedTuple):
    """`reward` is None if missing answers leave it unknown. A stand-in may then be no more than `most`.

    A failed gate gives 0 beside any `failure`. A score that leaves out answers is no failure, and has earned `least`.
    """

    reward: float | None
    failure: RubricError | None = None
    least: float | None = None
    most: float = 1.0

    def given(self, stand_in: float | None) -> float | None:
        """The reward, or None if only a stand-in could give one."""
        if self.reward is not None:
            return self.reward
        if stand_in is None:
            return self.least
        return min(self.most, stand_in if self.least is None else max(self.least, stand_in))


def earnings(
    evaluations: Sequence[Evaluation], subjects: Sequence[Subject], version: RubricVersion, are_all: bool
) -> list[Earning]:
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
    return [
        _earning(_with_evasions_at_worst(each, version, applying), subject, version)
        for each, subject in zip(evaluations, subjects, strict=True)
    ]


def _with_evasions_at_worst(evaluation: Evaluation, version: RubricVersion, applying: Collection[str]) -> Evaluation:
    """A completion must not gain by putting what it did where it cannot be read."""
    leaves = version.rubric.leaves
    hides = any(each.is_in_the_answer for each in evaluation.unread)
    worst = {
        each.key: _at_an_end(leaves[each.key], best=False)
        for each in evaluation.criteria
        if each.key in leaves and ((hides and each.unseen) or _is_evaded(each, leaves[each.key], applying))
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


def _at_an_end(leaf: Leaf, best: bool) -> CriterionResult:
    return CriterionResult(key=leaf.key, **answer_fields(leaf.scale.extremes[best != (leaf.criterion.weight < 0)]))


def _earning(evaluation: Evaluation, subject: Subject, version: RubricVersion) -> Earning:
    if evaluation.error:
        failure = evaluation.error.exception()
        if is_disqualified(evaluation) or isinstance(failure, NotApplicableNotAllowed):
            return Earning(0.0, failure)
        if isinstance(failure, InvalidInput):
            return Earning(None, failure)  # It may be the rules that refused the subject.
        return _stand_in(failure, _bound(_by_the_rules(subject, version), version, best=True))

    has_every_answer = evaluation.completeness == 1
    if is_disqualified(evaluation):
        lacks_its_score = evaluation.score is None and not has_every_answer
        return Earning(0.0, NotScored(evaluation.feedback) if lacks_its_score else None)
    if evaluation.score is not None:
        least = evaluation.score if has_every_answer else _bound(evaluation.criteria, version, best=False)
        is_earned = least >= evaluation.score
        return Earning(evaluation.score) if is_earned else Earning(None, least=least, most=evaluation.score)
    if has_every_answer and not any(each.unseen for each in evaluation.criteria):
        return Earning(0.0, evaluation.failure)  # It is N/A that leaves it with no verdict.
    return _stand_in(evaluation.failure, _bound(evaluation.criteria, version, best=True))


def _stand_in(failure: RubricError | None, most: float) -> Earning:
    return Earning(None, failure, most=most) if most else Earning(0.0, failure)


def _by_the_rules(subject: Subject, version: RubricVersion) -> list[CriterionResult]:
    """A Failed evaluation keeps no answers, but its rules need no judge."""
    leaves = version.rubric.leaves
    results = RubricScoring.score(version, rule_candidates(version.rubric, subject)).criteria
    return [
        _at_an_end(leaves[each.key], best=False) if _is_evaded(each, leaves[each.key], ()) else each
        for each in results
        if each.key in leaves
    ]


def _bound(known: Sequence[CriterionResult], version: RubricVersion, best: bool) -> float:
    """The reward if every missing answer were the best, or the worst."""
    answered = {each.key: each for each in known if each.choice is not None}
    criteria = [answered.get(key) or _at_an_end(leaf, best) for key, leaf in version.rubric.leaves.items()]
    scores = rescored(Scores(criteria=criteria), version, None)
    return 0.0 if scores.outcome in ("GateFailed", "NotApplicableFailure") else scores.normalized_score or 0.0
