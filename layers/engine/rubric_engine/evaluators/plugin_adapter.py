"""Gives an evaluator that has only `evaluate_rubric` the shape that drivers know."""

from collections.abc import Sequence
from functools import partial
from json import JSONDecodeError

from pydantic import ValidationError

from rubric_engine.errors import EvaluatorError, RubricError, UnusableReply
from rubric_engine.evaluators.base import BaseRubricEvaluator
from rubric_engine.evaluators.empty_answers import empty_answer_candidates
from rubric_engine.evaluators.evidence import NO_TRUE_QUOTE, needs_a_quote, quotes_the_response
from rubric_engine.evaluators.failures import failed_with_rules
from rubric_engine.evaluators.plugins.context import PromptService, RubricContext
from rubric_engine.evaluators.plugins.host import Host, current_host
from rubric_engine.evaluators.plugins.runner import runner_for
from rubric_engine.evaluators.rules import apply_rules, check_searches
from rubric_engine.judging.call import Call, PendingCall
from rubric_engine.judging.caller import Caller
from rubric_engine.judging.evaluation import Evaluation, RubricResult
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.job import Job
from rubric_engine.judging.procedure import crashes_as_errors
from rubric_engine.judging.prompt_run import Error
from rubric_engine.rubrics.feedback import gap_warnings
from rubric_engine.rubrics.results import Candidate, CriterionResult
from rubric_engine.subjects.credentials import redact
from rubric_engine.subjects.quotes import cite


class PluginProcedure:
    """The plug-in runs on a thread, as one round. Its calls go through the driver's caller like any others."""

    plans_ahead = False

    def __init__(self, evaluator: BaseRubricEvaluator) -> None:
        self._evaluator = evaluator

    def plan(self, job: Job, history: CallHistory) -> list[Call]:
        return []

    def advance(self, job: Job, history: CallHistory, stopped: Error | None = None) -> list[PendingCall] | Evaluation:
        return failed_with_rules(job, stopped) if stopped else []

    async def perform(
        self, job: Job, round_: Sequence[PendingCall], history: CallHistory, caller: Caller
    ) -> Evaluation:
        return await caller.throttle.in_thread(partial(self._evaluate, job, Host(history, caller)))

    def _evaluate(self, job: Job, host: Host) -> Evaluation:
        if host.caller.stop.cause:
            return failed_with_rules(job, host.caller.stop.cause)
        current_host.set(host)
        outcome = self._try(job, host)
        if _blames_a_reply(outcome) and host.history.set_earlier_aside():
            outcome = self._try(job, host)

        account = host.history.account()
        if host.stopped:
            return failed_with_rules(job, host.stopped, **account)
        if isinstance(outcome, RubricError):
            return failed_with_rules(job, _stored_error(job, outcome), **account)
        if not account["prompt_run_ids"]:
            return job.evaluation("Submitted", **dict(outcome))
        account["warnings"] = list(dict.fromkeys([*outcome.warnings, *account["warnings"]]))
        return job.evaluation("Submitted", **dict(outcome) | account)

    def _unseen_images(self, job: Job, host: Host) -> str | None:
        """A call that it makes shows the model every image."""
        has_images = any(image.is_judged for image in job.subject.images)
        if self._evaluator.reads_parts or not has_images or host.history.account()["prompt_run_ids"]:
            return None
        return f"{job.setup.evaluator_name} reads only text, and saw no image. Set reads_parts = True on its class."

    def _try(self, job: Job, host: Host) -> RubricResult | RubricError:
        job = job.replace(subject=job.subject.unlabelled)
        subject = job.subject if self._evaluator.reads_parts else job.subject.as_text
        context = RubricContext(job.version, subject, job.settings, PromptService(runner_for(host), job))
        try:
            with crashes_as_errors(self._evaluator.evaluator_name, job.subject):
                check_searches(job.version.rubric, job.ruled_subject)
                if job.is_empty_answer:
                    return _scored(job, empty_answer_candidates(job), RubricResult())
                result = self._evaluator.evaluate_rubric(context)
                if not isinstance(result, RubricResult):
                    raise TypeError("evaluate_rubric should return what self.evaluate(version, candidates) returns")
                return _rescored(job, result, self._unseen_images(job, host))
        except RubricError as error:
            return error


def _blames_a_reply(outcome: RubricResult | RubricError) -> bool:
    """Only the plug-in can tell that a reply is unusable. Were a stored one reused, it would fail for ever."""
    if isinstance(outcome, EvaluatorError):
        return isinstance(outcome.__cause__, JSONDecodeError | ValidationError)
    return isinstance(outcome, UnusableReply)


def _stored_error(job: Job, error: RubricError) -> Error:
    return Error(code=error.code, message=redact(str(error), job.subject.texts))


def _rescored(job: Job, result: RubricResult, unseen: str | None) -> RubricResult:
    """Scored again from the leaves, with the request's threshold, the rubric's rules and only true quotes."""
    judged = [each for each in result.criteria if each.key in job.version.rubric.judged_keys]
    answered = [_candidate(job, each.replace(unseen=each.unseen or unseen)) for each in judged]
    counted = result.replace(
        quotes=result.quotes or result.dropped_quotes + sum(len(each.evidence) for each in judged),
        dropped_quotes=result.dropped_quotes + sum(count for _, count in answered),
    )
    return _scored(job, [candidate for candidate, _ in answered], counted)


def _scored(job: Job, candidates: list[Candidate], result: RubricResult) -> RubricResult:
    rubric = job.version.rubric
    ruling = apply_rules(rubric, job.ruled_subject)
    scores = job.score(candidates + ruling.candidates)
    outdated = [*gap_warnings(rubric, result), *ruling.warnings]
    kept = [each for each in result.warnings if each not in outdated]
    return result.replace(**dict(scores), warnings=[*kept, *gap_warnings(rubric, scores), *ruling.warnings])


def _candidate(job: Job, result: CriterionResult) -> tuple[Candidate, int]:
    """The leaf's answer with only its true quotes, and how many were dropped."""
    evidence, dropped = cite(job.subject.quotable, result.evidence)
    fields = {name: getattr(result, name) for name in Candidate.model_fields}
    answered_by = result.answered_by or job.setup.evaluator_name
    candidate = Candidate(**fields).replace(evidence=evidence, answered_by=answered_by)

    leaf = job.version.rubric.leaves[result.key]
    choices = map(leaf.accept, candidate.answers)
    is_needed = any(needs_a_quote(leaf, choice, has_misquoted=dropped > 0) for choice in choices)
    if is_needed and not quotes_the_response(evidence):
        return Candidate(key=result.key, rationale=NO_TRUE_QUOTE), dropped
    return candidate, dropped
