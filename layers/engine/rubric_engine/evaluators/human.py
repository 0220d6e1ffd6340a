"""`Human`: a person gives the answers. The engine never runs it, and only scores their ratings."""

from collections.abc import Iterable

from rubric_engine.errors import EvaluatorRefused
from rubric_engine.evaluators.plugin import BaseRubricEvaluator
from rubric_engine.evaluators.rules import rule_candidates
from rubric_engine.evaluators.runner import RubricContext
from rubric_engine.judging.catalog import MemoryCatalog
from rubric_engine.judging.evaluation import Evaluation, RubricResult
from rubric_engine.judging.job import Job
from rubric_engine.judging.settings import Settings
from rubric_engine.records import digest
from rubric_engine.rubrics.feedback import gap_warnings
from rubric_engine.rubrics.results import Candidate
from rubric_engine.rubrics.version import RubricVersion
from rubric_engine.subjects.subject import Subject
from rubric_engine.subjects.unread import Unread, why_unseen


def not_automated(name: str) -> EvaluatorRefused:
    return EvaluatorRefused(
        f"{name} is completed by a person, so the engine never runs it. "
        "Write a blank table with `rubric sheet`, and score it with `rubric score`."
    )


class HumanRubricEvaluator(BaseRubricEvaluator):
    evaluator_name = "Human"
    evaluator_type = "Human"
    is_automated = False
    prompt_roles = ()

    def evaluate_rubric(self, context: RubricContext) -> RubricResult:
        raise not_automated(self.evaluator_name)

    def rate(
        self,
        version: RubricVersion,
        subject: Subject | str,
        rater: str,
        candidates: Iterable[Candidate],
        settings: Settings | None = None,
        *,
        comment: str | None = None,
        unread: Iterable[Unread] = (),
    ) -> Evaluation:
        """One rater's evaluation. Given the whole subject and not just its id, rules fill the leaves left blank.

        A `comment` on the whole subject joins the rationale of each leaf that they answered. It is no part of the id.
        With only an id, `unread` is what the rater could not be shown.
        """
        whole = Subject(id=subject, text="", unread=list(unread)) if isinstance(subject, str) else subject
        setup = self.setup(MemoryCatalog(), settings or Settings())
        job = Job.freeze(version, whole, setup, evaluation_id="", rater=rater)
        ruled = [] if isinstance(subject, str) else rule_candidates(version.rubric, job.ruled_subject)
        own = list(candidates)
        remarks = [each for each in own if not each.answers and (each.rationale or each.evidence)]
        given = [_commented(each, comment).replace(answered_by=self.evaluator_name) for each in own if each.answers]
        # `Job.score` trusts the answer to a rule's leaf, but here a person may have given it.
        if unread := job.ruled_subject.unread:
            given = [each.replace(unseen=why_unseen(unread)) for each in given]
        scores = job.score({each.key: each for each in (*remarks, *ruled, *given)}.values())
        result = RubricResult(**dict(scores), warnings=gap_warnings(version.rubric, scores, "the rater"))
        ratings = [(each.key, each.level, each.value, each.not_applicable) for each in result.criteria]
        identity = digest(version.ref.content_hash, whole.id, rater, ratings)
        rated = job.replace(evaluation_id=identity).evaluation("Submitted", **dict(result))
        if comment:
            reasons = {each.key: each.rationale for each in (*remarks, *ruled, *own) if each.rationale}
            rated = rated.replace(rationale="\n".join([comment, *(f"{key}: {why}" for key, why in reasons.items())]))
        return rated.replace(subject_hash=None) if isinstance(subject, str) else rated


def _commented(candidate: Candidate, comment: str | None) -> Candidate:
    if not comment:
        return candidate
    return candidate.replace(rationale=f"{candidate.rationale}\n{comment}" if candidate.rationale else comment)
