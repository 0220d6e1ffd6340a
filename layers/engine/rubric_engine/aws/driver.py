"""Runs many jobs through a deployed stack, with a bounded number sent and not yet finished."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from rubric_engine.aws.client import Fetched, StackClient
from rubric_engine.aws.evaluations import Stored
from rubric_engine.judging.brake import Brake
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import PromptRun, Usage

# The window opens as evaluations succeed, so that a bad key costs a few failures and not a queue full of them.
_FIRST_WINDOW = 8
_POLLED_AT_ONCE = 100
_QUICKEST_POLL_SECONDS, _SLOWEST_POLL_SECONDS = 0.1, 2.0


@dataclass(frozen=True)
class Sent:
    """`attempt` is the one awaited. `is_new` is false if the stack had finished it before this run."""

    position: int
    job: Job
    attempt: int
    is_new: bool

    def paid_for(self, run: PromptRun) -> bool:
        return self.is_new and (run.evaluation_id, run.evaluation_attempt) == (self.job.evaluation_id, self.attempt)


class StackDriver:
    """Evaluations that the stack already has are picked up, and Failed ones are sent again."""

    def __init__(self, client: StackClient, brake: Brake, window: int, reuses: Callable[[Job], Sequence[str]]) -> None:
        self._client, self._brake, self._window, self._reuses = client, brake, window, reuses
        self._sent: dict[str, Sent] = {}
        self._succeeded = 0
        self.waiting = True

    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[Sent, Fetched]]:
        """Results as they finish. After a stop, clearing `waiting` leaves those under way to the stack."""
        queue, more, pause = enumerate(jobs), True, _QUICKEST_POLL_SECONDS
        while more or self._sent:
            if more and (room := self._room()):
                taken = list(islice(queue, room))
                more = bool(taken)
                yield from self._send(taken)
                continue
            results = self._poll()
            yield from results
            pause = _QUICKEST_POLL_SECONDS if results else min(pause * 1.3, _SLOWEST_POLL_SECONDS)
            time.sleep(pause if self._sent and self.waiting else 0)

    def _room(self) -> int:
        window, room = min(self._window, _FIRST_WINDOW + 2 * self._succeeded), 0
        while len(self._sent) + room < window and self._brake.has_room(len(self._sent) + room):
            room += 1
        return _POLLED_AT_ONCE if self._brake.cause else min(room, _POLLED_AT_ONCE)

    def _send(self, taken: list[tuple[int, Job]]) -> Iterator[tuple[Sent, Fetched]]:
        known = self._client.evaluations.get_many(job.evaluation_id for _, job in taken)
        bodies, finished = [], []
        for position, job in taken:
            stored = known.get(job.evaluation_id)
            if stored and stored.status not in {"Running", "Failed"}:
                finished.append((Sent(position, job, stored.attempt, is_new=False), stored))
            elif stored and stored.status == "Running":
                self._sent[job.evaluation_id] = Sent(position, job, stored.attempt, is_new=True)
            elif self._brake.cause:
                yield Sent(position, job, 0, False), Fetched(job.evaluation("Failed", error=self._brake.cause), [])
            else:
                bodies.append(self._client.request_for(job, self._reuses(job)))
                self._sent[job.evaluation_id] = Sent(position, job, stored.attempt + 1 if stored else 1, is_new=True)
        self._client.send(bodies)
        yield from self._fetch(finished)

    def _poll(self) -> list[tuple[Sent, Fetched]]:
        """Asks after the oldest, which the queue serves first. Those still running go to the back of the line."""
        oldest = list(islice(self._sent, _POLLED_AT_ONCE))
        known = self._client.evaluations.get_many(oldest)
        finished, left = [], []
        for evaluation_id in oldest:
            sent, stored = self._sent.pop(evaluation_id), known.get(evaluation_id)
            if stored and stored.has_ended(sent.attempt):
                finished.append((sent, stored))
            elif self.waiting or self._brake.cause is None:
                self._sent[evaluation_id] = sent
            else:
                left.append((sent, Fetched(sent.job.evaluation("Failed", error=self._brake.cause), [])))
        return [*self._fetch(finished), *left]

    def _fetch(self, finished: list[tuple[Sent, Stored]]) -> Iterator[tuple[Sent, Fetched]]:
        results = self._client.fetch([stored for _, stored in finished])
        for (sent, _), fetched in zip(finished, results, strict=True):
            self._succeeded += fetched.evaluation.error is None
            self._brake.saw_evaluation(fetched.evaluation)
            if paid := [run for run in fetched.prompt_runs if sent.paid_for(run)]:
                self._brake.paid(Usage.of(paid).cost_usd)
            yield sent, fetched
