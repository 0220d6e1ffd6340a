"""Holding a run folder from the event loop, which must not wait for the disk."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

from rubric_engine.errors import InvalidInput
from rubric_engine.judging.pacing.brake import Brake
from rubric_engine.judging.pacing.event_loop import PerProcess
from rubric_engine.local.run_folder import RunHeading
from rubric_engine.local.run_writer import RunWriter, writing_run

_holders: PerProcess[dict[Path, tuple[Brake, asyncio.Event]]] = PerProcess(dict)


@asynccontextmanager
async def holding_folder(
    folder: Path, heading: RunHeading, brake: Brake, only_of: Iterable[str] | None
) -> AsyncIterator[RunWriter]:
    """A cancelled run may still be storing its last replies there. The next one waits for it."""
    holders = _holders.get()
    place = folder.resolve()
    while place in holders and holders[place][0].cause:
        await holders[place][1].wait()

    released = asyncio.Event()
    holders.setdefault(place, (brake, released))
    try:
        with ExitStack() as held:
            yield await asyncio.to_thread(_open, held, folder, heading, only_of)
            await asyncio.to_thread(held.close)
    finally:
        if place in holders and holders[place][1] is released:
            del holders[place]
        released.set()


def _open(held: ExitStack, folder: Path, heading: RunHeading, only_of: Iterable[str] | None) -> RunWriter:
    try:
        return held.enter_context(writing_run(folder, heading, only_of=only_of))
    except OSError as error:
        raise InvalidInput(f"{error.filename or folder}: {error.strerror}") from None
