"""The stack for many waiting jobs at once: their reads, messages and polls go out in batches."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from rubric_engine.aws.client.stack_client import StackClient
from rubric_engine.aws.client.watch import Watch, in_turn
from rubric_engine.aws.tables.evaluations import Stored
from rubric_engine.aws.tables.items import KEYS_PER_GET
from rubric_engine.judging.throttle import Signal, resolve

Q = TypeVar("Q")
A = TypeVar("A")


class StackLine:
    """Used only on the event loop. boto3 blocks, so each batch is handed to a thread."""

    def __init__(self, client: StackClient) -> None:
        self.client = client
        self.look_up = _Batched(self._look_up).ask
        self.send = _Batched(self._send).ask
        self._watch = Watch(client.evaluations)
        self._attempts: dict[str, int] = {}
        self._waiters: dict[str, set[asyncio.Future[bool]]] = {}
        self._ended: dict[asyncio.Future[bool], Stored] = {}
        self._poller: asyncio.Task[None] | None = None

    async def until_ended(self, evaluation_id: str, attempt: int, interrupted: Signal) -> Stored | None:
        """None if the wait is interrupted and the attempt has not ended by then."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.setdefault(evaluation_id, set()).add(waiter)
        self._attempts[evaluation_id] = max(attempt, self._attempts.get(evaluation_id, 0))
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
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
                ended = await asyncio.to_thread(self._watch.look, in_turn(self._attempts))
            except Exception as error:  # noqa: BLE001 - raised in every job that waits
                for waiters in self._waiters.values():
                    _fail(list(waiters), error)
                ended = []
            for stored in ended:
                self._wake(stored)
            await asyncio.sleep(self._watch.pause_seconds)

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
