"""The one event loop on which a process makes its model calls.

Every caller hands its work to this loop, whether it is a thread or another event loop. So caps and budgets need no
locks, and connections are shared. A forked child starts a loop of its own, with connections of its own.
"""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent import futures
from functools import partial
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_THREAD_NAME = "rubric-engine"
_SIDE_THREAD_NAME = "rubric-engine-side"
_LONGEST_PARKING_SECONDS = 5.0
_TICK_SECONDS = 0.1

_forks = 0
_making = threading.RLock()
_forking = threading.Lock()
_forked = threading.Event()


class PerProcess(Generic[T]):
    """A value that each process makes for itself, on first use.

    A child keeps its parent's value alive and untouched: closing it would close what the parent still uses.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._made: dict[int, T] = {}

    @property
    def is_made(self) -> bool:
        return _forks in self._made

    def get(self) -> T:
        if not self.is_made:
            with _making:
                if not self.is_made:
                    self._made[_forks] = self._make()
        return self._made[_forks]


def _start_loop(thread_name: str) -> asyncio.AbstractEventLoop:
    loop = asyncio.SelectorEventLoop()
    threading.Thread(target=loop.run_forever, name=thread_name, daemon=True).start()
    return loop


_loop = PerProcess(partial(_start_loop, _THREAD_NAME))
_side_loop = PerProcess(partial(_start_loop, _SIDE_THREAD_NAME))


def start(work: Coroutine[Any, Any, T]) -> futures.Future[T]:
    """Begin work on the loop. It is never cancelled, because a call that is under way has been paid for."""
    return asyncio.run_coroutine_threadsafe(work, _loop.get())


def call_soon(action: Callable[[], object]) -> None:
    """Safe from any thread, and from a signal handler."""
    _loop.get().call_soon_threadsafe(action)


async def beside_the_loop(step: Callable[[], T]) -> T:
    """Do a step that is mostly quick and yet may block, such as finding credentials. Such steps take turns."""

    async def do_step() -> T:
        return step()

    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(do_step(), _side_loop.get()))


def run_blocking(work: Coroutine[Any, Any, T], stop: Callable[[], None], tick: Callable[[], None] = lambda: None) -> T:
    """Do the work and wait for it, calling `tick` now and then on this thread.

    On Ctrl-C, `stop` is called on the loop and what is in flight is still stored. A second Ctrl-C stops waiting.
    """
    if _is_on_the_loop():
        work.close()
        raise RuntimeError("A step of an evaluator cannot wait for a judge. Override evaluate_rubric to do that.")
    started = start(work)
    try:
        while not futures.wait([started], _TICK_SECONDS).done:
            tick()
    except BaseException as interruption:
        call_soon(stop)
        if isinstance(interruption, KeyboardInterrupt):
            futures.wait([started])
        raise
    return started.result()


async def run_awaiting(
    work: Coroutine[Any, Any, T],
    stop: Callable[[], None],
    tick: Callable[[], None] | None = None,
    grace_seconds: float = 0.0,
) -> T:
    """Do the work, and wait for it in the caller's own event loop.

    On cancellation `stop` is called. What is in flight gets `grace_seconds`, and then ends in the background.
    """
    started = start(work)
    ended = asyncio.Event()
    own_loop = asyncio.get_running_loop()

    def wake(_: object) -> None:
        if not own_loop.is_closed():
            own_loop.call_soon_threadsafe(ended.set)

    started.add_done_callback(wake)
    try:
        while tick and not await _is_set_within(ended, _TICK_SECONDS):
            tick()
        await ended.wait()
    except BaseException as interruption:
        call_soon(stop)
        if grace_seconds and isinstance(interruption, asyncio.CancelledError):
            await _is_set_within(ended, grace_seconds)
        raise
    return started.result()


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    try:
        async with asyncio.timeout(seconds):
            return await event.wait()
    except TimeoutError:
        return False


def _is_on_the_loop() -> bool:
    return threading.current_thread().name == _THREAD_NAME


def _park_loop() -> None:
    """Hold the loops between two steps while the process forks, so that the child inherits no lock that they held."""
    global _forked
    _forking.acquire()
    if threading.current_thread().name in (_THREAD_NAME, _SIDE_THREAD_NAME):
        return
    _forked = threading.Event()
    for loop in (_loop, _side_loop):
        if loop.is_made:
            _park(loop.get(), _forked)


def _park(loop: asyncio.AbstractEventLoop, until: threading.Event) -> None:
    parked = threading.Event()

    def park() -> None:
        parked.set()
        until.wait(_LONGEST_PARKING_SECONDS)

    loop.call_soon_threadsafe(park)
    parked.wait(_LONGEST_PARKING_SECONDS)


def _resume_loop() -> None:
    _forked.set()
    _forking.release()


def _begin_child() -> None:
    global _forks, _making, _forking, _forked
    _forks += 1
    _making = threading.RLock()
    _forking = threading.Lock()
    _forked = threading.Event()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_park_loop, after_in_parent=_resume_loop, after_in_child=_begin_child)
