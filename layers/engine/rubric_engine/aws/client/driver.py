"""The driver that judges through a deployed stack's queue."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rubric_engine.aws.client.stack_client import Poller, StackClient, next_to_poll
from rubric_engine.aws.tables.evaluations import Stored
from rubric_engine.aws.tables.items import KEYS_PER_GET
from rubric_engine.errors import RubricError
from rubric_engine.evaluators.evaluator import failed_with_rules
from rubric_engine.evaluators.registry import as_evaluator
from rubric_engine.judging.budget import Workload
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.history import CallHistory, ReplyStore
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import PromptRun, Usage
from rubric_engine.judging.throttle import Signal, StopController, Throttle, resolve

Q = TypeVar("Q")
A = TypeVar("A")

_SLOTS_PER_SUCCESS = 2
_SECONDS_TO_RELABEL = 30
_SECONDS_BETWEEN_LOOKS = 0.25


class BatchingStackClient:
    """The stack for many waiting jobs at once: their reads, messages and polls go out in batches.

    Used only on the event loop. boto3 blocks, so each batch is handed to a thread.
    """

    def __init__(self, client: StackClient) -> None:
        self.client = client
        self.look_up = _Batched(self._look_up).ask
        self.send = _Batched(self._send).ask
        self._poller = Poller(client.evaluations)
        self._attempts: dict[str, int] = {}
        self._waiters: dict[str, set[asyncio.Future[bool]]] = {}
        self._ended: dict[asyncio.Future[bool], Stored] = {}
        self._polling: asyncio.Task[None] | None = None

    async def until_ended(self, evaluation_id: str, attempt: int, interrupted: Signal) -> Stored | None:
        """None if the wait is interrupted and the attempt has not ended by then."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.setdefault(evaluation_id, set()).add(waiter)
        self._attempts[evaluation_id] = max(attempt, self._attempts.get(evaluation_id, 0))
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            if await interrupted.wait_for(waiter):
                return self._ended.pop(waiter)
        finally:
            self._forget(evaluation_id, waiter)
        stored = await self.look_up(evaluation_id)
        return stored if stored and stored.has_ended(attempt) else None

    async def _poll(self) -> None:
        while self._attempts:
            try:
                ended = await asyncio.to_thread(self._poller.poll, next_to_poll(self._attempts))
            except Exception as error:  # noqa: BLE001 - raised in every job that waits
                for waiters in self._waiters.values():
                    _fail(list(waiters), error)
                ended = []
            for stored in ended:
                self._wake(stored)
            await asyncio.sleep(self._poller.pause_seconds)

    def _wake(self, stored: Stored) -> None:
        if not stored.has_ended(self._attempts.get(stored.id, 0)):
            return
        for waiter in self._waiters.get(stored.id, ()):
            if not waiter.done():
                self._ended[waiter] = stored
                resolve(waiter, True)

    def _forget(self, evaluation_id: str, waiter: asyncio.Future[bool]) -> None:
        self._waiters[evaluation_id].discard(waiter)
        if not self._waiters[evaluation_id]:
            del self._waiters[evaluation_id]
            del self._attempts[evaluation_id]

    def _look_up(self, ids: Sequence[str]) -> list[Stored | None]:
        found = self.client.evaluations.get_many(ids)
        return [found.get(each) for each in ids]

    def _send(self, bodies: Sequence[str]) -> list[None]:
        self.client.send(bodies)
        return [None] * len(bodies)


class _Batched(Generic[Q, A]):
    """Whatever is asked while one batch is out goes together in the next."""

    def __init__(self, answer_all: Callable[[Sequence[Q]], Sequence[A]]) -> None:
        self._answer_all = answer_all
        self._asked: list[tuple[Q, asyncio.Future[A]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def ask(self, question: Q) -> A:
        answer: asyncio.Future[A] = asyncio.get_running_loop().create_future()
        self._asked.append((question, answer))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await answer

    async def _work(self) -> None:
        while self._asked:
            batch = self._asked[:KEYS_PER_GET]
            del self._asked[:KEYS_PER_GET]
            waiters = [waiter for _, waiter in batch]
            try:
                answers = await asyncio.to_thread(self._answer_all, [question for question, _ in batch])
            except Exception as error:  # noqa: BLE001 - raised in every job that asked
                _fail(waiters, error)
            else:
                for waiter, answer in zip(waiters, answers, strict=True):
                    waiter.set_result(answer)


def _fail(waiters: Sequence[asyncio.Future[A]], error: Exception) -> None:
    for waiter in waiters:
        if not waiter.done():
            waiter.set_exception(error)


@dataclass(frozen=True)
class StackDriver:
    """An evaluation that the stack already has is picked up, and a Failed one is sent again.

    `store` keeps a copy of each evaluation's prompt runs, and `on_run` is told of those that this run paid for.
    `reuses` names the evaluations on the stack that already hold some of a job's replies.
    """

    stack: BatchingStackClient
    throttle: Throttle
    stop: StopController
    store: ReplyStore
    on_run: Callable[[PromptRun], None]
    reuses: Callable[[Job], Sequence[str]]

    async def judge(self, job: Job) -> Evaluation:
        evaluation = await self._judge(job)
        if job.pair and evaluation.preference is None:  # The stack refused the request before it had a job.
            evaluation = evaluation.replace(preference=job.pair.undecided(job.subject))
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
            stored = await self.stack.look_up(job.evaluation_id)
            if stored is None or await asyncio.to_thread(stored.is_labelled_as, job.subject):
                return

    async def _judge(self, job: Job) -> Evaluation:
        stored = await self.stack.look_up(job.evaluation_id)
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
            ended = await self.stack.until_ended(job.evaluation_id, attempt, self.stop.interrupted)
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
        body = await asyncio.to_thread(self.stack.client.request_for, job, self.reuses(job))
        await self.stack.send(body)

    async def _collect(self, stored: Stored, paid_attempt: int | None, workload: Workload | None = None) -> Evaluation:
        fetched = await asyncio.to_thread(self.stack.client.fetch_one, stored)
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
        first_round = as_evaluator(job.setup.evaluator_name).next_calls(job, CallHistory(job))
    except RubricError:  # The stack meets the same fault, and records it.
        first_round = []
    return Workload.of_job(job, first_round)
