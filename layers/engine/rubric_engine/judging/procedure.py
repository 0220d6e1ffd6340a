"""The one shape in which drivers know an evaluator, and the loop that carries a job out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from rubric_engine.errors import EvaluatorError, RubricError
from rubric_engine.judging.call import Call, PendingCall
from rubric_engine.judging.caller import Caller
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.history import CallHistory
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import Error, Reply
from rubric_engine.rubrics.feedback import gap_warnings
from rubric_engine.rubrics.results import Candidate
from rubric_engine.subjects.credentials import redact
from rubric_engine.subjects.subject import Subject


@contextmanager
def crashes_as_errors(evaluator_name: str, subject: Subject | None = None) -> Iterator[None]:
    """The message leaves out any of the subject's text. The crash itself is the error's `__cause__`."""
    try:
        yield
    except (RubricError, KeyboardInterrupt):
        raise
    except BaseException as crash:
        cause = redact(str(crash), subject.texts if subject else ())
        raise EvaluatorError(f"{evaluator_name}: {type(crash).__name__}: {cause}") from crash


@dataclass(frozen=True)
class Conclusion:
    """`error` is set if failed calls left a criterion short of answers. `warnings` go with a score."""

    candidates: list[Candidate]
    dropped_unknown_keys: int = 0
    quotes: int = 0
    dropped_quotes: int = 0
    failed_calls: int = 0
    error: Error | None = None
    warnings: list[str] = field(default_factory=list)
    coverage: float | None = None


class Steps(Protocol):
    """A model-backed evaluator. No step does I/O, so the same replies give the same evaluation anywhere."""

    def plan(self, job: Job, history: CallHistory) -> list[Call]:
        """The calls still needed, or none."""

    def read(self, job: Job, call: Call, reply: Reply) -> object:
        """The call's answers. Raises `UnusableReply`."""

    def conclude(self, job: Job, history: CallHistory) -> Conclusion:
        """One candidate per criterion, from the runs so far."""


class PlannedProcedure:
    """Whatever a step raises is a Failed evaluation, never a score and never the end of a run."""

    plans_ahead = True

    def __init__(self, steps: Steps, failed: Callable[..., Evaluation] = Job.failed) -> None:
        """`failed` is like `Job.failed`, and may add the answers that need no step, such as the rules'."""
        self._steps = steps
        self._failed = failed

    def plan(self, job: Job, history: CallHistory) -> list[Call]:
        with crashes_as_errors(job.setup.evaluator_name, job.subject):
            distinct = {call.id: call for call in self._steps.plan(job, history)}
        return list(distinct.values())

    def advance(self, job: Job, history: CallHistory, stopped: Error | None = None) -> list[PendingCall] | Evaluation:
        stopped = history.fatal or stopped
        try:
            calls = self.plan(job, history)
            if calls and stopped is None:
                return [history.next_try(call) for call in calls]
            with crashes_as_errors(job.setup.evaluator_name, job.subject):
                return self._conclude(job, history, stopped if calls else None)
        except RubricError as error:
            return self._failed(job, Error.of(error), **history.account())

    async def perform(self, job: Job, round_: Sequence[PendingCall], history: CallHistory, caller: Caller) -> None:
        await caller.make_round(round_, history, partial(self.fault_in, job))

    def fault_in(self, job: Job, call: Call, reply: Reply) -> RubricError | None:
        try:
            with crashes_as_errors(job.setup.evaluator_name, job.subject):
                self._steps.read(job, call, reply)
        except RubricError as error:
            return error
        return None

    def _conclude(self, job: Job, history: CallHistory, stopped: Error | None) -> Evaluation:
        """A stopped evaluation fails for that cause, and keeps its good calls."""
        conclusion = self._steps.conclude(job, history)
        account: dict[str, Any] = history.account() | {
            "dropped_unknown_keys": conclusion.dropped_unknown_keys,
            "quotes": conclusion.quotes,
            "dropped_quotes": conclusion.dropped_quotes,
            "failed_calls": conclusion.failed_calls,
            "coverage": conclusion.coverage,
        }
        if stopped:  # The calls that it lacks could still change a model's answer.
            return job.failed(
                stopped, [each for each in conclusion.candidates if each.answered_by == "Rule"], **account
            )
        if conclusion.error:
            return job.failed(conclusion.error, conclusion.candidates, **account)
        scores = job.score(conclusion.candidates)
        account["warnings"] += [*gap_warnings(job.version.rubric, scores), *conclusion.warnings]
        return job.evaluation("Submitted", **dict(scores), **account)


class Procedure(Protocol):
    """A driver takes turns between `advance` and `perform`. On the stack, two functions share that work."""

    plans_ahead: bool
    """False if the calls are known only as they are made. Its one round then lists none."""

    def plan(self, job: Job, history: CallHistory) -> list[Call]:
        """The calls that are known to be needed, for a preview or an estimate."""

    def advance(self, job: Job, history: CallHistory, stopped: Error | None = None) -> list[PendingCall] | Evaluation:
        """The next round, or the evaluation. With `stopped`, one that lacks calls fails for that cause."""

    async def perform(
        self, job: Job, round_: Sequence[PendingCall], history: CallHistory, caller: Caller
    ) -> Evaluation | None:
        """Do a round's work. If that alone ends the job, give its evaluation."""


async def carry_out(procedure: Procedure, job: Job, history: CallHistory, caller: Caller) -> Evaluation:
    while True:
        step = procedure.advance(job, history, caller.stop.cause)
        if isinstance(step, Evaluation):
            return step
        evaluation = await procedure.perform(job, step, history, caller)
        if evaluation is not None:
            return evaluation
