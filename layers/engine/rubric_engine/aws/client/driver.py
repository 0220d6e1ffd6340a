"""The driver that judges through a deployed stack's queue."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rubric_engine.aws.client.line import StackLine
from rubric_engine.aws.tables.evaluations import Stored
from rubric_engine.errors import RubricError
from rubric_engine.evaluators.failures import failed_with_rules
from rubric_engine.evaluators.procedures import procedure_of
from rubric_engine.evaluators.registry import create_evaluator
from rubric_engine.judging.budget import Workload
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.history import CallHistory, ReplyStore
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import PromptRun, Usage
from rubric_engine.judging.throttle import StopController, Throttle

_SLOTS_PER_SUCCESS = 2
_SECONDS_TO_RELABEL = 30
_SECONDS_BETWEEN_LOOKS = 0.25


@dataclass(frozen=True)
class StackDriver:
    """An evaluation that the stack already has is picked up, and a Failed one is sent again.

    `store` keeps a copy of each evaluation's prompt runs, and `on_run` is told of those that this run paid for.
    `reuses` names the evaluations on the stack that already hold some of a job's replies.
    """

    line: StackLine
    throttle: Throttle
    stop: StopController
    store: ReplyStore
    on_run: Callable[[PromptRun], None]
    reuses: Callable[[Job], Sequence[str]]

    async def judge(self, job: Job) -> Evaluation:
        evaluation = await self._judge(job)
        labelled = evaluation.labelled_as(job.subject)
        if labelled is not evaluation and evaluation.status != "Failed" and not self.stop.interrupted.is_set:
            await self._relabel(job)
        return labelled

    async def _relabel(self, job: Job) -> None:
        """A submitter cannot write to the table, so the request goes again. It takes effect even if the wait ends."""
        await self._send(job)
        deadline = time.monotonic() + _SECONDS_TO_RELABEL
        while time.monotonic() < deadline and not self.stop.interrupted.is_set:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            stored = await self.line.look_up(job.evaluation_id)
            if stored is None or await asyncio.to_thread(stored.is_labelled_as, job.subject):
                return

    async def _judge(self, job: Job) -> Evaluation:
        stored = await self.line.look_up(job.evaluation_id)
        if stored and stored.status not in {"Running", "Failed"}:
            return await self._collect(stored, paid_attempt=None)
        workload = _workload_of(job) if self.throttle.has_a_cost_limit and not self.stop.cause else None
        async with self.throttle.slot(self.stop, workload=workload) as has_slot:
            if stored and stored.status == "Running":
                attempt = stored.attempt
            elif has_slot:
                attempt = stored.attempt + 1 if stored else 1
                await self._send(job)
            else:
                return self._stopped(job)
            ended = await self.line.until_ended(job.evaluation_id, attempt, self.stop.interrupted)
            if ended is None:
                return self._stopped(job)
            evaluation = await self._collect(ended, paid_attempt=attempt, workload=workload)
            self.stop.note_fatal(evaluation.error)
            if evaluation.error is None:
                self.throttle.widen(_SLOTS_PER_SUCCESS)
            return evaluation

    def _stopped(self, job: Job) -> Evaluation:
        return failed_with_rules(job, self.stop.cause) if self.stop.cause else job.evaluation("Failed")

    async def _send(self, job: Job) -> None:
        body = await asyncio.to_thread(self.line.client.request_for, job, self.reuses(job))
        await self.line.send(body)

    async def _collect(self, stored: Stored, paid_attempt: int | None, workload: Workload | None = None) -> Evaluation:
        fetched = await asyncio.to_thread(self.line.client.fetch_one, stored)
        self.store.keep(fetched.prompt_runs)
        own = [run for run in fetched.prompt_runs if run.evaluation_id == stored.id]
        paid = [run for run in own if run.evaluation_attempt == paid_attempt]
        if workload and paid:
            self.throttle.reservations.pay(workload, Usage.of(paid), was_answered=fetched.evaluation.error is None)
        for run in paid:
            self.on_run(run)
        return fetched.evaluation


def _workload_of(job: Job) -> Workload:
    try:
        first_round = procedure_of(create_evaluator(job.setup.evaluator_name)).plan(job, CallHistory(job))
    except RubricError:  # The stack meets the same fault, and records it.
        first_round = []
    return Workload.of_job(job, first_round)
