"""A true deadline for a call. The SDK's timeout is per read, so a reply that trickles never trips it."""

from collections.abc import Callable
from queue import Empty, SimpleQueue
from threading import Thread

from rubric_engine.judging.completion import Completion

_Outbox = SimpleQueue[Completion | Exception]


class _Helper(Thread):
    """Kept for the next call, because starting a thread for each one is a noticeable part of its CPU time.

    It is a daemon, unlike an executor's workers, so a call that was given up on cannot hold the process open.
    """

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.inbox: SimpleQueue[tuple[Callable[[], Completion], _Outbox]] = SimpleQueue()

    def run(self) -> None:
        while True:
            self._serve(*self.inbox.get())

    def _serve(self, exchange: Callable[[], Completion], outbox: _Outbox) -> None:
        result: Completion | Exception
        try:
            result = exchange()
        except Exception as error:  # noqa: BLE001 - handed to the waiting thread, which raises it
            result = error
        _idle.put(self)
        outbox.put(result)


_idle: SimpleQueue[_Helper] = SimpleQueue()


def within(seconds: float, exchange: Callable[[], Completion]) -> Completion:
    """Raises `TimeoutError` once the time is up, whatever the exchange is waiting for."""
    outbox: _Outbox = SimpleQueue()
    _helper().inbox.put((exchange, outbox))
    try:
        result = outbox.get(timeout=seconds)
    except Empty:
        raise TimeoutError from None
    if isinstance(result, Exception):
        raise result
    return result


def _helper() -> _Helper:
    try:
        while not (helper := _idle.get_nowait()).is_alive():  # No thread survives a fork.
            pass
    except Empty:
        (helper := _Helper()).start()
    return helper
