"""The base of evaluators that work in plan, read and conclude steps, so that a driver can schedule their calls."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from rubric_engine import limits
from rubric_engine.errors import FatalError, LimitExceeded
from rubric_engine.evaluators.base import BaseRubricEvaluator
from rubric_engine.evaluators.cut_points import stale_cut_warnings, with_cut_points
from rubric_engine.evaluators.empty_answers import empty_answer_candidates
from rubric_engine.evaluators.planning.progress import StageProgress
from rubric_engine.evaluators.planning.stages import STAGES, Stage
from rubric_engine.evaluators.plugins.context import PromptService, RubricContext
from rubric_engine.evaluators.replies.reader import Reading
from rubric_engine.evaluators.rules import apply_rules, check_searches
from rubric_engine.judging.call import Call
from rubric_engine.judging.evaluation import RubricResult
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.job import Job
from rubric_engine.judging.procedure import Conclusion
from rubric_engine.judging.prompt_run import Error, Reply
from rubric_engine.judging.setup import Setup, require_models
from rubric_engine.rubrics.version import RubricVersion


@dataclass(frozen=True)
class Progress:
    """A key's answer comes from the last stage that asked it. `reasons` says why, where there was a choice."""

    polls: list[StageProgress]
    reasons: dict[str, str] = field(default_factory=dict)


class StagedEvaluator(BaseRubricEvaluator):
    reads_parts = True
    stages: ClassVar[tuple[Stage, ...]]

    @abstractmethod
    def polls(self, job: Job, history: CallHistory) -> Progress: ...

    def plan(self, job: Job, history: CallHistory) -> list[Call]:
        check_searches(job.version.rubric, job.ruled_subject)
        return [call for each in self.polls(job, history).polls for call in each.pending]

    def read(self, job: Job, call: Call, reply: Reply) -> Reading:
        return STAGES[call.stage].read(job, call, reply)

    def conclude(self, job: Job, history: CallHistory) -> Conclusion:
        state = self.polls(job, history)
        sources = {key: each for each in state.polls for key in each.samples}
        answered = [source.candidate(key, state.reasons.get(key)) for key, source in sources.items()]
        judged = [with_cut_points(job, candidate) for candidate in answered]
        samples = [sample for each in state.polls for sample in each.taken]
        ruling = apply_rules(job.version.rubric, job.ruled_subject)
        return Conclusion(
            candidates=judged + empty_answer_candidates(job) + ruling.candidates,
            dropped_unknown_keys=sum(sample.dropped_unknown_keys for sample in samples),
            quotes=sum(sample.quotes for sample in samples),
            dropped_quotes=sum(sample.dropped_quotes for sample in samples),
            failed_calls=sum(sample.error is not None for sample in samples),
            error=_failure(job, sources),
            warnings=_lost_calls(sources) + stale_cut_warnings(job) + ruling.warnings,
        )

    def check(self, version: RubricVersion, setup: Setup) -> None:
        keys, settings = version.rubric.judged_keys, setup.settings
        planned = sum(
            len(stage.groups(settings, keys)) * len(require_models(stage.models(setup))) * settings.samples
            for stage in (self.stages if keys else ())
        )
        if planned > limits.PLANNED_CALLS:
            raise LimitExceeded(f"One evaluation would plan {planned:,} calls; the limit is {limits.PLANNED_CALLS:,}.")

    def evaluate_rubric(self, context: RubricContext) -> RubricResult:
        service = self._service(context)
        return self._run(service.freeze(context, self), service)

    def _service(self, context: RubricContext) -> PromptService:
        return context.prompts

    def _run(self, job: Job, service: PromptService) -> RubricResult:
        self.check(job.version, job.setup)
        evaluation = service.runner().run_job(self, job)
        if evaluation.error:
            raise evaluation.error.exception()
        return RubricResult(**{name: getattr(evaluation, name) for name in RubricResult.model_fields})


def _failure(job: Job, sources: Mapping[str, StageProgress]) -> Error | None:
    """An advisory leaf touches no score, so its failure fails nothing, unless it stops the whole run."""
    for key, source in sources.items():
        error = source.failure(key)
        if error and (error.is_a(FatalError) or not job.version.rubric.leaves[key].advisory):
            return error
    return None


def _lost_calls(sources: Mapping[str, StageProgress]) -> list[str]:
    """Otherwise a panel could lose a member for a whole run, and its scores would not say so."""
    warnings = (
        f"Model {sample.model!r} failed a call with {sample.error.code}. The evaluation stands without that answer."
        for key, source in sources.items()
        for sample in source.samples[key]
        if sample.error and key not in sample.answers
    )
    return list(dict.fromkeys(warnings))
