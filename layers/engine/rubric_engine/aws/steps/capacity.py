"""One judge worker's share of the cap and its memory, as the items that it works on take and return them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from rubric_engine.aws.judge_memory import Needs, free_when_idle
from rubric_engine.judging.throttle import Throttle


class Capacity:
    """Used only on the event loop. A further item is begun only while it `has_room`."""

    def __init__(self, slots: int, memory_mb: int) -> None:
        self._slots = slots
        self._throttle = Throttle(slots)
        self._free_memory = free_when_idle(memory_mb)
        self._slots_taken = 0
        self._is_awaited = False
        self._item_ended = asyncio.Event()

    @property
    def is_idle(self) -> bool:
        return self._slots_taken == 0

    @property
    def has_room(self) -> bool:
        return self._slots_taken < self._slots and not self._is_awaited

    async def wait_for(self, memory: int) -> None:
        """Until that much is free, or all of it is."""
        self._is_awaited = True
        while memory > self._free_memory and not self.is_idle:
            self._item_ended.clear()
            await self._item_ended.wait()
        self._is_awaited = False

    @asynccontextmanager
    async def taken(self, needs: Needs, calls: int) -> AsyncIterator[Throttle]:
        """Gives the throttle for an item with that many `calls`, which is 0 if they are not known beforehand.

        An item whose calls do not fit in memory side by side has the worker to itself, and makes fewer at once.
        """
        memory = needs.with_calls(min(self._slots, calls or self._slots))
        await self.wait_for(memory)
        if memory <= self._free_memory:
            throttle, slots = self._throttle, calls or 1
        else:
            throttle, slots = Throttle(needs.calls_within(self._free_memory)), self._slots
        self._free_memory -= memory
        self._slots_taken += slots
        try:
            yield throttle
        finally:
            self._free_memory += memory
            self._slots_taken -= slots
            self._item_ended.set()
