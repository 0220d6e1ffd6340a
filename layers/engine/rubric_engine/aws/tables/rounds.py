"""Rounds in the bucket: all that a judge needs for its calls, and no more."""

from collections.abc import Callable, Sequence

from rubric_engine import limits
from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.jobs import characters_in, stand_in_for
from rubric_engine.aws.workers import cut_into_items, most_items_in
from rubric_engine.judging.call import PendingCall
from rubric_engine.judging.job import Job
from rubric_engine.judging.prompt_run import Message
from rubric_engine.records import Record

_LARGEST_COPIED_SUBJECT = 256 * limits.KIB


class _Round(Record):
    """Each distinct message stands once in `Texts`, and a call's messages refer to it by position.

    `Items` has the positions of each item's calls. Without it, the calls are dealt out to the items in turn.
    """

    job: Job
    texts: list[str]
    dues: list[PendingCall]
    lacks_subject: bool = False
    items: list[list[int]] = []


class Rounds:
    def __init__(self, stack: Stack) -> None:
        self._stack = stack

    def put(self, job_id: str, number: int, job: Job, calls: Sequence[PendingCall]) -> int:
        """Gives the number of items that the round is cut into.

        A large subject is left out, unless no calls are listed: that evaluator reads the subject as it runs.
        """
        positions: dict[str, int] = {}

        def referring(message: Message) -> Message:
            position = positions.setdefault(message.content or "", len(positions))
            return message.replace(content=None, content_ref=str(position))

        dues = [_with_messages(pending, referring) for pending in calls]
        lacks_subject = bool(calls) and sum(map(characters_in, job.subjects)) > _LARGEST_COPIED_SUBJECT
        if lacks_subject:
            job = job.with_subjects(*map(stand_in_for, job.subjects))
        planned = _Round(job=job, dues=dues, texts=list(positions), lacks_subject=lacks_subject)
        items = cut_into_items(calls, self._stack.names.workers.calls_each, most_items_in(number))
        if any(pending.call.cache_key for pending in calls):
            planned = planned.replace(items=items)
        self._stack.put_object(_key(job_id, number), planned.model_dump_json().encode())
        return len(items)

    def size(self, job_id: str, number: int) -> int:
        """In bytes, found without reading it."""
        return self._stack.s3.head_object(Bucket=self._stack.names.bucket, Key=_key(job_id, number))["ContentLength"]

    def get_slice(self, job_id: str, number: int, index: int, width: int) -> tuple[Job, list[PendingCall]]:
        """The job, and the share of a round's calls that falls to one item of the Map."""
        planned = _Round.model_validate_json(self._stack.require_object(_key(job_id, number)))

        def whole(message: Message) -> Message:
            return message.replace(content=planned.texts[int(message.content_ref or 0)], content_ref=None)

        positions = planned.items[index] if planned.items else range(index, len(planned.dues), width)
        share = [_with_messages(planned.dues[position], whole) for position in positions]
        return _as_shown_in(share, planned.job) if planned.lacks_subject else planned.job, share


def _key(job_id: str, number: int) -> str:
    return f"rounds/{job_id}/{number}.json"


def _with_messages(pending: PendingCall, change: Callable[[Message], Message]) -> PendingCall:
    return pending.replace(call=pending.call.replace(messages=[change(each) for each in pending.call.messages]))


def _as_shown_in(calls: Sequence[PendingCall], job: Job) -> Job:
    """The job, with what these calls show in place of its subject.

    A judge needs the subject only to know its words when a reply repeats them, and a reply can repeat only what was
    shown. `advance` reads every reply again, against the whole subject, and that reading is the one that is scored.
    """
    messages = (message for pending in calls for message in pending.call.messages)
    shown = dict.fromkeys(message.content or "" for message in messages if message.role == "user")
    return job.replace(subject=job.subject.replace(text="\n".join(shown)))
