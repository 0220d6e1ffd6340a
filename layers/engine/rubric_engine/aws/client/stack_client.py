"""The stack from outside: sending requests, and fetching what became of them."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from rubric_engine.aws.batches import chunks
from rubric_engine.aws.client.messages import LARGEST_BATCHED_BYTES, as_message, request_for
from rubric_engine.aws.client.ratings import store_rating
from rubric_engine.aws.client.watch import Watch, in_turn
from rubric_engine.aws.fairness import group_of
from rubric_engine.aws.requests import batch_in, read_request
from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.catalog import TableCatalog
from rubric_engine.aws.tables.evaluations import Evaluations, Stored
from rubric_engine.aws.tables.images import Images
from rubric_engine.aws.tables.jobs import Jobs, StoredJob
from rubric_engine.aws.tables.live.tickets import TicketSlot
from rubric_engine.aws.tables.prompt_runs import PromptRuns
from rubric_engine.errors import InvalidInput, RequestIDConflict, UnknownName
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import PromptRun
from rubric_engine.judging.request import Request
from rubric_engine.rubrics.version import RubricRef, RubricVersion
from rubric_engine.subjects.subject import Subject

_MESSAGES_PER_BATCH = 10
_SEND_TRIES = 5
_READERS = 8


@dataclass(frozen=True)
class Fetched:
    """An evaluation with all that belongs to it in a run folder."""

    evaluation: Evaluation
    prompt_runs: list[PromptRun]
    subject: Subject | None = None
    version: RubricVersion | None = None


def _entry(number: int, body: str) -> dict[str, str]:
    return {"Id": str(number), "MessageBody": body, "MessageGroupId": group_of(batch_in(body))}


class StackClient:
    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.evaluations = Evaluations(stack)
        self.catalog = TableCatalog(stack)
        self._jobs = Jobs(stack)
        self._runs = PromptRuns(stack)

    def fresh_catalog(self) -> TableCatalog:
        """One that remembers nothing yet."""
        return TableCatalog(self.stack)

    def require(self, evaluation_id: str) -> Stored:
        if not evaluation_id or (stored := self.evaluations.get(evaluation_id)) is None:
            self.raise_if_skipped(evaluation_id)
            raise UnknownName(f"The stack has no evaluation {evaluation_id!r}.")
        return stored

    def raise_if_skipped(self, evaluation_id: str) -> None:
        """For a request that has no evaluation."""
        ticket = TicketSlot(self.stack, evaluation_id, 1).get() if self.stack.names.live_traffic_table else None
        if ticket:
            ticket.raise_if_skipped()

    def job_of(self, stored: Stored) -> StoredJob:
        return self._jobs.with_subject(self.outline_of(stored))

    def outline_of(self, stored: Stored) -> StoredJob:
        """Its request and rubric, without the wait for a large subject. Past the retention period, only its rubric."""
        outline = self._jobs.get(stored.origin.job_id)
        used = None if outline.version else stored.evaluation.rubric
        return outline.replace(rubric=self._rubric(used)) if used else outline

    def _rubric(self, used: RubricRef) -> RubricVersion | None:
        if not used.version:
            return self._jobs.unpublished_rubric(used.content_hash)
        found = self.catalog.find("rubric", used.name, used.version)
        return found if isinstance(found, RubricVersion) and found.ref.content_hash == used.content_hash else None

    def request_for(self, job: Job, reuses: Sequence[str] = ()) -> str:
        """The message that asks for this job. What is too large for one goes to the bucket."""
        return request_for(self.stack, job, reuses)

    def request_again(self, stored: Stored) -> str:
        """A new copy of the request behind a Failed evaluation. It takes today's prompts, which may hold the cure."""
        if stored.status != "Failed":
            raise InvalidInput(f"{stored.id} is {stored.status}, not Failed.")
        if (body := self.outline_of(stored).request) is None:
            raise InvalidInput(f"{stored.id}: its request is past the retention period. Send it again yourself.")
        received = read_request(body)
        if not isinstance(received.request, Request) or stored.item["ErrorCode"] == RequestIDConflict.__name__:
            raise InvalidInput(
                f"{stored.id}: its request can never succeed. Send a corrected one with a new RequestID."
            )
        fields = {
            name: value for name, value in received.fields.items() if name not in {"request_id", "Prompts", "prompts"}
        }
        return as_message(fields | {"RequestID": stored.id})

    def send(self, bodies: Sequence[str]) -> None:
        small = [body for body in bodies if len(body.encode()) <= LARGEST_BATCHED_BYTES]
        large = [[body] for body in bodies if len(body.encode()) > LARGEST_BATCHED_BYTES]
        for batch in (*chunks(small, _MESSAGES_PER_BATCH), *large):
            self._send_batch([_entry(number, body) for number, body in enumerate(batch)])

    def _send_batch(self, entries: list[Any]) -> None:
        """Entries fail singly, under HTTP 200."""
        for wait in range(_SEND_TRIES):
            time.sleep(wait)
            sent = self.stack.sqs.send_message_batch(QueueUrl=self.stack.names.request_queue_url, Entries=entries)
            refused = {each["Id"]: each["Code"] for each in sent.get("Failed", [])}
            if not (entries := [entry for entry in entries if entry["Id"] in refused]):
                return
        raise InvalidInput(f"SQS kept refusing {len(entries)} requests: {', '.join(sorted(set(refused.values())))}")

    def wait_for(self, attempts: Mapping[str, int], seconds: float = float("inf")) -> Iterator[Stored]:
        """Each evaluation as the given attempt, or a later one, ends. Stops after `seconds`."""
        awaited = dict(attempts)
        deadline = time.monotonic() + seconds
        watch = Watch(self.evaluations)
        while awaited and time.monotonic() < deadline:
            for stored in watch.look(in_turn(awaited)):
                del awaited[stored.id]
                yield stored
            if awaited:
                time.sleep(watch.pause_seconds)

    def retire(self, evaluation_id: str, reason: str | None, successor_id: str | None = None) -> Evaluation:
        """Withdraw an evaluation, or supersede it with another."""
        successor = self.require(successor_id).evaluation if successor_id else None
        while True:
            stored = self.require(evaluation_id)
            if written := self.evaluations.write(stored.evaluation.retired(reason, successor), stored):
                return written.evaluation

    def store_rating(self, rated: Evaluation, version: RubricVersion, subject: Subject | None) -> Evaluation:
        return store_rating(self.stack, rated, version, subject)

    def fetch(self, found: Iterable[Stored], with_job: bool = False) -> Iterator[Fetched]:
        """Several are read side by side. Large subjects and images are read in turn, so that memory stays flat."""

        def read(stored: Stored) -> tuple[Fetched, StoredJob]:
            return self.fetch_one(stored), self.outline_of(stored) if with_job else StoredJob()

        with ThreadPoolExecutor(_READERS) as pool:
            for chunk in chunks(found, 2 * _READERS):
                for fetched, outline in pool.map(read, chunk):
                    yield replace(fetched, subject=self._subject_of(outline), version=outline.version)

    def fetch_one(self, stored: Stored) -> Fetched:
        """With its prompt runs only."""
        wanted = set(stored.evaluation.prompt_run_ids)
        runs = self._runs.of(stored.id, *stored.origin.reuses) if wanted else []
        return Fetched(stored.evaluation, [self._runs.whole(run) for run in runs if run.prompt_run_id in wanted])

    def subject_of(self, stored: Stored) -> Subject | None:
        """With its images. None past the retention period."""
        return self._subject_of(self._jobs.get(stored.origin.job_id))

    def _subject_of(self, outline: StoredJob) -> Subject | None:
        subject = self._jobs.with_subject(outline).judged
        return subject.with_image_data(Images(self.stack).load) if subject else None
