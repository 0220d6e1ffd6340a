"""Sees that only one delivery of a message makes a call, and only while its function has time to store the reply."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass

from botocore.exceptions import BotoCoreError, ClientError

from rubric_engine.aws.tables.evaluations import Evaluations
from rubric_engine.aws.tables.prompt_runs import PromptRuns, TableReplies
from rubric_engine.judging.call import Call, PendingCall
from rubric_engine.judging.completion import Completion, Provider
from rubric_engine.judging.job import Job

# Kept back from the function's time, so that an answer that was paid for is always stored.
SECONDS_TO_STORE = 10.0
_POLL_SECONDS = 0.5
# Calls that start together share one look at whether their evaluation is still under way.
_SECONDS_BETWEEN_LOOKS = 1.0
_WHOLE_ATTEMPT = "whole"


class Clock:
    """The time that this invocation has for calls."""

    def __init__(self, milliseconds_left: Callable[[], int]) -> None:
        self._milliseconds_left = milliseconds_left
        self.allowance = self.seconds_left()

    def seconds_left(self) -> float:
        return self._milliseconds_left() / 1000 - SECONDS_TO_STORE

    def seconds_used(self) -> float:
        return self.allowance - self.seconds_left()

    def has_time(self, seconds: float) -> bool:
        return self.seconds_left() >= min(seconds, self.allowance / 2)


@dataclass(frozen=True)
class WithinTimeLeft:
    """A provider whose timeouts end before the function does."""

    provider: Provider
    clock: Clock

    async def complete(self, call: Call) -> Completion:
        seconds = min(call.model.timeout_seconds, max(1, int(self.clock.seconds_left())))
        return await self.provider.complete(call.replace(model=call.model.replace(timeout_seconds=seconds)))


class ClaimedReplies(TableReplies):
    """For one Map item. A call that it has no time for is not made, and joins the next round."""

    def __init__(self, table: PromptRuns, evaluations: Evaluations, clock: Clock) -> None:
        super().__init__(table)
        self._evaluations = evaluations
        self._clock = clock
        self._looked_at = time.monotonic()
        self._has_given_up = False

    @asynccontextmanager
    async def claim(self, job: Job, pending: PendingCall) -> AsyncIterator[bool]:
        seconds = pending.call.model.timeout_seconds
        self._has_given_up = self._has_given_up or not (self._clock.has_time(seconds) and self._is_still_wanted(job))
        if self._has_given_up:
            yield False
            return

        def is_done() -> bool:
            return self._table.is_stored(job.evaluation_id, pending)

        async with self._holding(job, pending.call.id, pending.attempt, seconds, is_done) as is_ours:
            yield is_ours

    def claim_attempt(self, job: Job) -> AbstractAsyncContextManager[bool]:
        """For an evaluator whose calls are not known beforehand."""
        return self._holding(job, _WHOLE_ATTEMPT, job.attempt, self._clock.allowance, lambda: not self._is_running(job))

    @asynccontextmanager
    async def _holding(
        self, job: Job, call_id: str, attempt: int, seconds: float, is_done: Callable[[], bool]
    ) -> AsyncIterator[bool]:
        """If another delivery holds this try, wait until it is done or its claim has lapsed.

        A fault gives the claim up, so that the next delivery need not wait for it to lapse.
        """
        holder = uuid.uuid4().hex

        def hold_for(held_seconds: float) -> bool:
            return self._table.claim(job.evaluation_id, call_id, attempt, holder, held_seconds)

        while not hold_for(min(seconds, self._clock.seconds_left()) + SECONDS_TO_STORE):
            if is_done() or not self._clock.has_time(seconds):
                yield False
                return
            await asyncio.sleep(_POLL_SECONDS)
        try:
            yield True
        except Exception:
            with suppress(BotoCoreError, ClientError):
                hold_for(0)
            raise

    def _is_still_wanted(self, job: Job) -> bool:
        if time.monotonic() - self._looked_at < _SECONDS_BETWEEN_LOOKS:
            return True
        self._looked_at = time.monotonic()
        return self._is_running(job)

    def _is_running(self, job: Job) -> bool:
        return self._evaluations.running(job.evaluation_id, job.attempt) is not None
