"""One cap and one budget over all the callers that share them. Work starts in the order in which it was asked for."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from contextvars import copy_context
from typing import NamedTuple, TypeVar

from rubric_engine.judging.pacing.brake import Brake
from rubric_engine.judging.pacing.budget import Budget, Reservations
from rubric_engine.judging.pacing.forecast import Workload

T = TypeVar("T")


class _Ticket(NamedTuple):
    waiter: asyncio.Future[bool]
    brake: Brake
    takes_a_slot: bool
    workload: Workload | None


class Throttle:
    """Used only on the event loop. With `start_at`, the cap opens from there as `widen` is called."""

    def __init__(self, concurrency: int, budget: Budget | None = None, start_at: int | None = None) -> None:
        self.concurrency = concurrency
        self.budget = budget or Budget()
        self.reservations = Reservations(self.budget)
        self._slots = min(concurrency, start_at or concurrency)
        self._in_flight = 0
        self._line: deque[_Ticket] = deque()
        self._threads = ThreadPoolExecutor(concurrency, thread_name_prefix="rubric-engine-worker")

    @property
    def has_a_cost_limit(self) -> bool:
        return self.budget.limit is not None

    @asynccontextmanager
    async def slot(
        self, brake: Brake, goes_first: bool = False, workload: Workload | None = None
    ) -> AsyncIterator[bool]:
        """Gives False if the run is stopped first. A spent budget stops it. `goes_first` passes those who wait.

        Under a cost limit, give the `workload`. Its cost is set aside for as long as the slot is held.
        """
        ticket = _Ticket(asyncio.get_running_loop().create_future(), brake, True, workload)
        is_granted = await self._wait_in_line(ticket, goes_first)
        try:
            yield is_granted and brake.cause is None
        finally:
            if is_granted:
                self._in_flight -= 1
                self.reservations.release(ticket.waiter)
            # One that gave up may have been holding back smaller work.
            self._serve()

    async def wait_for_room(self, brake: Brake) -> None:
        """While the line is long, wait for those now in it, so that a run plans no more than it can soon ask."""
        await asyncio.sleep(0)
        if len(self._line) >= self.concurrency:
            await self._wait_in_line(_Ticket(asyncio.get_running_loop().create_future(), brake, False, None))

    def widen(self, slots: int) -> None:
        self._slots = min(self.concurrency, self._slots + slots)

    async def in_thread(self, work: Callable[[], T]) -> T:
        """Run code that blocks, on at most `concurrency` threads."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, copy_context().run, work)

    async def _wait_in_line(self, ticket: _Ticket, goes_first: bool = False) -> bool:
        if ticket.brake.cause:
            return False
        join = self._line.appendleft if goes_first else self._line.append
        join(ticket)
        self._serve()
        return await ticket.brake.stopped.wait_for(ticket.waiter)

    def _serve(self) -> None:
        while self._line and self._is_dealt_with(self._line[0]):
            self._line.popleft()

    def _is_dealt_with(self, ticket: _Ticket) -> bool:
        if ticket.waiter.done():
            return True
        if ticket.takes_a_slot:
            if refusal := self.budget.refusal():
                ticket.waiter.set_result(False)
                ticket.brake.pull(refusal)
                return True
            if self._in_flight >= self._slots:
                return False
            if ticket.workload and not self.reservations.take(ticket.waiter, ticket.workload):
                return False
            self._in_flight += 1
        ticket.waiter.set_result(True)
        return True
