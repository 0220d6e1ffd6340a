"""The runner: the blocking way into the run path, for plug-ins and for `evaluate_content`."""

from collections import deque
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Protocol

from rubric_engine.errors import RubricError
from rubric_engine.evaluators.plugins.host import Host, current_host
from rubric_engine.judging.call import Call, PendingCall
from rubric_engine.judging.caller import Caller
from rubric_engine.judging.catalog import Catalog
from rubric_engine.judging.completion import Completion
from rubric_engine.judging.environment import environment_catalog
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.event_loop import run_blocking
from rubric_engine.judging.history import CallHistory, ReplyStore
from rubric_engine.judging.job import Job
from rubric_engine.judging.model import Model
from rubric_engine.judging.procedure import PlannedProcedure, Steps
from rubric_engine.judging.prompt_run import PromptRun, Reply
from rubric_engine.judging.retries import Outages
from rubric_engine.judging.throttle import StopController, Throttle
from rubric_engine.providers.routing import provider_for

EarlierRuns = Callable[[str], Sequence[PromptRun]]
"""Gives the stored runs of a call id, oldest first."""


class ChatClient(Protocol):
    def complete(self, call: Call) -> Completion:
        """Make one HTTP attempt. A failure is returned, not raised."""


class RubricPromptRunner:
    """Asks `model` (by default the one in `RUBRIC_MODEL`) with the prompts of `catalog` (by default those shipped).

    `on_run` receives every prompt run, failed ones too. `earlier` gives a call's stored runs, which are then not
    paid for again. Both are called on the thread that uses the runner.
    """

    def __init__(
        self,
        model: Model | str | None = None,
        catalog: Catalog | None = None,
        *,
        client: ChatClient | None = None,
        concurrency: int = 8,
        on_run: Callable[[PromptRun], None] | None = None,
        earlier: EarlierRuns | None = None,
    ) -> None:
        self.client: ChatClient = client or _UsualClient()
        self.concurrency = concurrency
        self.on_run = on_run
        self.earlier = earlier
        self._model = model
        self._catalog = catalog
        self._outages = Outages()
        self._bound_host: Host | None = None

    @cached_property
    def catalog(self) -> Catalog:
        return environment_catalog(self._catalog, self._model)

    def run(self, job: Job, due: PendingCall, steps: Steps | None = None) -> PromptRun:
        """One HTTP attempt. A failure, or a reply that `steps` cannot read, is the run's `error`."""
        history = self._history(job) if self._host else CallHistory(job)
        self.run_round(job, [due], history, steps)
        return history.tries(due.call).all[-1]

    def run_round(
        self, job: Job, dues: Sequence[PendingCall], history: CallHistory, steps: Steps | None = None
    ) -> None:
        """Make calls side by side, each once its wait is over. After a fatal error no further one starts."""
        unreported: deque[PromptRun] = deque()

        def report() -> None:
            while unreported and self.on_run:
                self.on_run(unreported.popleft())

        caller = self._caller(unreported.append)
        check = partial(PlannedProcedure(steps).fault_in, job) if steps else _any_reply
        try:
            run_blocking(caller.make_round(dues, history, check), caller.stop.interrupt, report)
        finally:
            report()
        was_denied = any(history.tries(due.call).next_attempt <= due.attempt for due in dues)
        if was_denied and caller.stop.cause and self._host:
            self._host.stopped = caller.stop.cause
            raise caller.stop.cause.exception()

    def run_job(self, steps: Steps, job: Job) -> Evaluation:
        procedure = PlannedProcedure(steps)
        history = self._history(job)
        while not isinstance(step := procedure.advance(job, history), Evaluation):
            self.run_round(job, step, history, steps)
        return step

    @property
    def _host(self) -> Host | None:
        return self._bound_host or current_host.get()

    def _history(self, job: Job) -> CallHistory:
        if self._host:
            return self._host.history.branch()
        return CallHistory(job, _GivenReplies(self.earlier) if self.earlier else None, outages=self._outages)

    def _caller(self, on_run: Callable[[PromptRun], None]) -> Caller:
        host = self._host
        base = host.caller if host else Caller(provider_for, Throttle(self.concurrency), StopController())

        def tell_both(run: PromptRun) -> None:
            base.on_run(run)
            on_run(run)

        caller = replace(base, on_run=tell_both)
        if isinstance(self.client, _UsualClient):
            return caller if self._bound_host else replace(caller, provider_for=provider_for)
        # Not the host's threads: every one of those may be a plug-in that waits for this call.
        provider = _ClientAsProvider(self.client, Throttle(self.concurrency))
        return replace(caller, provider_for=lambda _: provider)


def runner_for(host: Host) -> RubricPromptRunner:
    """One that works for this evaluation from any thread that the plug-in starts."""
    runner = RubricPromptRunner()
    runner._bound_host = host
    return runner


def recording_copy(runner: RubricPromptRunner, record: Callable[[PromptRun], None]) -> RubricPromptRunner:
    def record_and_pass_on(run: PromptRun) -> None:
        record(run)
        if runner.on_run:
            runner.on_run(run)

    recording = copy(runner)
    recording.on_run = record_and_pass_on
    return recording


def _any_reply(call: Call, reply: Reply) -> RubricError | None:
    return None


class _UsualClient:
    def complete(self, call: Call) -> Completion:
        return run_blocking(provider_for(call.model).complete(call), stop=lambda: None)


@dataclass(frozen=True)
class _ClientAsProvider:
    client: ChatClient
    threads: Throttle

    async def complete(self, call: Call) -> Completion:
        return await self.threads.in_thread(partial(self.client.complete, call))


class _GivenReplies(ReplyStore):
    def __init__(self, earlier: EarlierRuns) -> None:
        self._earlier = earlier

    def tries(self, job: Job, call: Call) -> Sequence[PromptRun]:
        return self._earlier(call.id)
