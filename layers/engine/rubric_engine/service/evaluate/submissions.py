"""Sending a subject to a stack without waiting, and asking after it later."""

import time
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

from rubric_engine import limits
from rubric_engine.errors import InvalidInput, RubricWarning
from rubric_engine.judging.evaluation import Evaluation
from rubric_engine.judging.monitor import Monitor
from rubric_engine.judging.settings import Link
from rubric_engine.service.evaluate.session import Batch, Session

if TYPE_CHECKING:
    from rubric_engine.aws.client.stack_client import StackClient
    from rubric_engine.aws.tables.evaluations import Stored

_REMOVED = Monitor(sample_rate=0)
_MOST_REMEMBERED = 10_000
_SECONDS_TO_TRUST_A_LINK = 10
_SECONDS_BETWEEN_LOOKS_FOR_A_SKIP = 2.0


def stack_client(session: Session) -> "StackClient":
    if not session.options.stack:
        raise InvalidInput("submit and get need a stack, as in RubricEngine(stack=NAME). In process, use evaluate.")
    return session.process_state.line_to(session.options.stack).client


def monitor_for(session: Session, sampled: bool | None) -> Monitor | None:
    """That of the engine's link, if a submission is live traffic. It is remembered, so that dropping one is free."""
    client, link = stack_client(session), session.options.link
    if sampled and link is None:
        raise InvalidInput("sampled=True needs a link with a Monitor, as in RubricEngine(stack=NAME, link=NAME).")
    if link is None or sampled is False:
        return None
    period = int(time.monotonic() // _SECONDS_TO_TRUST_A_LINK)
    monitor = session.process_state.links.get(period, lambda: _link_for_live_traffic(session, client, link)).monitor
    if sampled and (monitor is None or monitor is _REMOVED):
        raise InvalidInput(f"The link {link!r} has no Monitor, so nothing would sample this traffic or cap its cost.")
    return monitor


def _link_for_live_traffic(session: Session, client: "StackClient", name: str) -> Link:
    """A service that was written for a `Monitor` sends everything, so removing that must not have it all judged."""
    on_stack = client.fresh_catalog()
    link = (session.options.catalog or on_stack).link(name)
    if link.monitor or not on_stack.had_a_monitor(name):
        return link
    note = f"The Monitor of the link {name!r} was removed, so submit sends nothing. Put it back, or pass sampled=False."
    warnings.warn(note, RubricWarning, stacklevel=1)
    return link.replace(monitor=_REMOVED)


def submit(session: Session, batch: Batch, monitor: Monitor | None) -> str:
    """One that the stack already has is not sent again, unless it Failed or has other `Meta` or `Group`."""
    if session.options.max_cost is not None:
        raise InvalidInput("submit does not wait to learn the cost, so it cannot keep max_cost. Use evaluate.")
    client = stack_client(session)
    if monitor:
        # The batch is in the evaluation's id, which keeps live traffic apart from a test run of the same subject.
        batch = replace(batch, id=f"live-{session.options.link}"[: limits.NAME_CHARACTERS])
    [job] = (each.replace(monitor=monitor) for each in batch.jobs())
    stored = client.evaluations.get(job.evaluation_id)
    if stored and stored.status != "Failed":
        if not stored.is_labelled_as(job.subject):
            client.send([client.request_for(job)])
        return job.evaluation_id

    client.send([client.request_for(job)])
    sent = job.replace(attempt=stored.attempt + 1 if stored else 1)
    submitted = session.process_state.submitted
    submitted[job.evaluation_id] = sent.evaluation("Running")
    if len(submitted) > _MOST_REMEMBERED:
        submitted.popitem(last=False)
    return job.evaluation_id


def get(session: Session, evaluation_id: str, timeout: float) -> Evaluation:
    """A request of this engine's that is still in the queue counts as Running."""
    client = stack_client(session)
    sent = session.process_state.submitted.get(evaluation_id)
    attempt = sent.attempt if sent else 1
    stored = _wait(client, evaluation_id, attempt, timeout, may_be_skipped=sent is None or sent.sampled)
    if sent and (stored is None or stored.attempt < attempt):
        return sent
    stored = stored or client.require(evaluation_id)
    if stored.status != "Submitted":
        return stored.evaluation
    version = client.outline_of(stored).version
    return stored.evaluation.knowing(version.rubric) if version else stored.evaluation


def _wait(
    client: "StackClient", evaluation_id: str, attempt: int, seconds: float, may_be_skipped: bool
) -> "Stored | None":
    """What the stack has once the attempt has ended, or the time is up. A skipped request would never end."""
    deadline = time.monotonic() + seconds
    longest_stretch = _SECONDS_BETWEEN_LOOKS_FOR_A_SKIP if may_be_skipped else seconds
    while True:
        stretch = min(longest_stretch, deadline - time.monotonic())
        ended = next(client.wait_for({evaluation_id: attempt}, stretch), None)
        stored = ended or client.evaluations.get(evaluation_id)
        if stored is None and may_be_skipped:
            client.raise_if_skipped(evaluation_id)
        if ended or time.monotonic() >= deadline:
            return stored
