"""`intake`: turns a request into exactly one evaluation, however often and however closely it is delivered."""

from dataclasses import dataclass
from datetime import datetime

from rubric_engine.aws.judge_memory import require_room
from rubric_engine.aws.requests import Received, fetch_subject, read_request
from rubric_engine.aws.stack import Stack
from rubric_engine.aws.steps.admission import Admission, BudgetSetAside
from rubric_engine.aws.steps.queues import send_again_later
from rubric_engine.aws.steps.runtime import QueueMessage, logger
from rubric_engine.aws.tables.catalog import TableCatalog
from rubric_engine.aws.tables.evaluations import Evaluations, Origin, Stored
from rubric_engine.aws.tables.jobs import Jobs, StoredJob
from rubric_engine.aws.tables.prompt_runs import PromptRuns
from rubric_engine.aws.tables.recent_ratings import RecentRatings
from rubric_engine.aws.tables.replies import stored_history
from rubric_engine.aws.tables.rounds import Rounds
from rubric_engine.aws.workflow import Workflow
from rubric_engine.errors import DeadLettered, InvalidInput, LimitExceeded, RequestIDConflict, RubricError, Skipped
from rubric_engine.evaluators.failures import failed_with_rules
from rubric_engine.evaluators.job_factory import JobFactory
from rubric_engine.judging.call import PendingCall
from rubric_engine.judging.catalog import PinnedPrompts
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import Error
from rubric_engine.judging.request import Request
from rubric_engine.records import now


class _StillRunning(Exception):
    """The workflow would write over any change to the evaluation."""


@dataclass(frozen=True)
class _Opening:
    """How an attempt begins. `pending_calls` is its first round, if it is Running."""

    evaluation: Evaluation
    job: Job | None = None
    pending_calls: list[PendingCall] | None = None


@dataclass(frozen=True)
class _Attempt:
    """`previous` is the Failed attempt that this one follows."""

    received: Received
    evaluation_id: str
    previous: Stored | None
    reuses: list[str]

    @property
    def number(self) -> int:
        return self.previous.attempt + 1 if self.previous else 1

    @property
    def link(self) -> str | None:
        request = self.received.request
        return request.link_name if isinstance(request, Request) else None

    @property
    def is_sampled(self) -> bool:
        return isinstance(self.received.request, Request) and self.received.request.sampled

    def failed(self, cause: RubricError, is_live: bool = False) -> _Opening:
        """A request that cannot be read has failed for that, whatever else befell it."""
        request = self.received.request
        return _Opening(
            Evaluation(
                evaluation_id=self.evaluation_id,
                attempt=self.number,
                batch_id=self.received.labels["batch_id"],
                subject_id=self.received.labels["subject_id"],
                link=self.link if is_live else None,
                sampled=is_live,
                status="Failed",
                error=Error.of(request if isinstance(request, InvalidInput) else cause),
                created_at=now(),
                finished_at=now(),
            )
        )


class Intake:
    """One object serves one batch, so an edit in the catalog is seen by the next."""

    def __init__(self, stack: Stack) -> None:
        self._stack, self._catalog = stack, TableCatalog(stack)
        self._evaluations, self._jobs, self._workflow = Evaluations(stack), Jobs(stack), Workflow(stack)

    def receive(self, message: QueueMessage, failure: RubricError | None = None) -> None:
        """With `failure`, a request that has no evaluation yet gets a Failed one with that cause."""
        received = read_request(message.body)
        try:
            while (stored := self._claim(message, received, failure)) is None:
                logger.info("Another delivery got there first")
        except Skipped as skipped:
            logger.info("Skipped", cause=str(skipped))
            return
        except _StillRunning:
            send_again_later(self._stack, self._stack.names.request_queue_url, message)
            logger.info("Waiting for the evaluation to end, to change its Meta or Group")
            return
        except BudgetSetAside:
            send_again_later(self._stack, self._stack.names.request_queue_url, message)
            logger.info("Waiting for the budget")
            return
        # A claim is not the end: the worker that made it may have died before this step.
        if stored.status == "Running":
            self._workflow.start(stored)
        logger.info("Received", status=stored.status, attempt=stored.attempt, error_code=stored.item.get("ErrorCode"))

    def _claim(self, message: QueueMessage, received: Received, failure: RubricError | None) -> Stored | None:
        evaluation_id = received.request_id or message.id
        existing = self._evaluations.get(evaluation_id)
        if existing and existing.origin.fingerprint != received.fingerprint:
            failure = RequestIDConflict(f"The RequestID {evaluation_id!r} is already used by different content.")
            evaluation_id, existing = message.id, self._evaluations.get(message.id)
        logger.append_keys(evaluation_id=evaluation_id)
        if existing and not _is_retry(message, existing):
            return existing if failure else self._relabel(existing, message, received)

        reused_before = existing.origin.reuses if existing else []
        reused_now = received.request.reuses if isinstance(received.request, Request) else []
        attempt = _Attempt(received, evaluation_id, existing, list(dict.fromkeys(reused_before + reused_now)))
        if failure:
            # A dead letter may have been admitted. Counting it gives back what was set aside.
            opening = attempt.failed(failure, is_live=attempt.is_sampled and isinstance(failure, DeadLettered))
        else:
            opening = self._open_or_fail(attempt, message.sent_at)

        job_id = self._jobs.put(StoredJob(request=message.body, job=opening.job))
        items = 1
        if opening.job and opening.pending_calls is not None:
            items = Rounds(self._stack).put(job_id, 1, opening.job, opening.pending_calls)
        if opening.evaluation.status == "Draft":
            RecentRatings(self._stack).note(opening.evaluation)
        origin = Origin(
            message_id=message.id,
            fingerprint=received.fingerprint,
            job_id=job_id,
            slices=items,
            reuses=attempt.reuses,
        )
        return self._evaluations.write(opening.evaluation, existing, origin, attempt.link)

    def _relabel(self, existing: Stored, message: QueueMessage, received: Received) -> Stored | None:
        """Another delivery of the first message changes nothing, since a later one may have changed them already."""
        is_the_first = message.id in {existing.origin.message_id, existing.id}
        if is_the_first or existing.status == "Failed" or not isinstance(received.request, Request):
            return existing
        try:
            subject = fetch_subject(self._stack, received.request, received.unread_subject)
        except InvalidInput:  # What it names is gone from the bucket, and the evaluation stands without it.
            return existing
        if existing.is_labelled_as(subject):
            return existing
        if existing.status == "Running":
            self._workflow.start(existing)
            raise _StillRunning
        return self._evaluations.write(existing.evaluation.labelled_as(subject), existing, is_news=False)

    def _open_or_fail(self, attempt: _Attempt, sent_at: datetime) -> _Opening:
        """Only a first attempt is skipped with no evaluation. Whoever retries one is waiting for its end."""
        request, admission, opening = attempt.received.request, None, None
        if isinstance(request, InvalidInput):
            return attempt.failed(request)
        try:
            admission = Admission.of(self._stack, self._catalog, request, attempt.evaluation_id, attempt.number)
            if admission and attempt.previous is None:
                admission.sample(attempt.received.labels["subject_id"] or request.subject.id)
            opening = self._open(attempt, request, admission)
            if admission and opening.job and opening.pending_calls is not None:
                admission.pay_for(opening.job, opening.pending_calls, sent_at)
        except RubricError as error:
            if isinstance(error, Skipped) and attempt.previous is None:
                raise
            if opening and opening.job:
                return _Opening(failed_with_rules(opening.job, Error.of(error)), opening.job)
            return attempt.failed(error, is_live=admission is not None)
        return opening

    def _open(self, attempt: _Attempt, request: Request, admission: Admission | None) -> _Opening:
        """A retry keeps its rubric version, and takes today's prompts and models, which may hold the cure."""
        used = attempt.previous.evaluation.rubric if attempt.previous else None
        rubric = f"{used.name}@{used.version}" if used and used.version else request.rubric
        catalog = PinnedPrompts(self._catalog, request.prompts)
        factory = JobFactory(catalog, rubric, request.settings, request.evaluator, request.link)
        subject = fetch_subject(self._stack, request, attempt.received.unread_subject)
        ids = {"evaluation_id": attempt.evaluation_id, "attempt": attempt.number, "batch_id": request.batch_id}
        job = factory.job(subject, link=attempt.link if admission else None, **ids)
        if admission:
            job = admission.monitored(job)
        if not factory.evaluator.is_automated:
            job = job.replace(rater=request.rater)
            return _Opening(job.evaluation("Draft"), job)
        history = stored_history(PromptRuns(self._stack), job, attempt.reuses, is_new=attempt.previous is None)
        step = factory.procedure.advance(job, history)
        if isinstance(step, Evaluation):
            return _Opening(step, job)
        try:
            require_room(self._stack.names.judge_memory, job, step)
        except LimitExceeded as error:
            return _Opening(failed_with_rules(job, Error.of(error), **history.account()), job)
        return _Opening(job.evaluation("Running"), job, step)


def _is_retry(message: QueueMessage, existing: Stored) -> bool:
    """Only a copy that was sent after the failed attempt began asks for another."""
    is_another = existing.status == "Failed" and message.id not in {existing.origin.message_id, existing.id}
    return is_another and message.sent_at.timestamp() + 0.001 >= existing.evaluation.created_at.timestamp()
