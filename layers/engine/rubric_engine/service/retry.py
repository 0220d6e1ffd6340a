"""Sending a stack's Failed evaluations again."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from rubric_engine.aws.client.stack_client import StackClient
from rubric_engine.aws.stack import chunks
from rubric_engine.aws.tables.items import KEYS_PER_GET
from rubric_engine.errors import InvalidInput


@dataclass
class Resent:
    """`attempts` has the attempt to wait for, by id. `left_alone` says why each other one cannot be sent."""

    attempts: dict[str, int] = field(default_factory=dict)
    left_alone: list[str] = field(default_factory=list)


def resend_named(client: StackClient, evaluation_ids: Iterable[str]) -> Resent:
    """All of them, or none."""
    named = [client.require(each) for each in dict.fromkeys(evaluation_ids)]
    client.send([client.request_again(stored) for stored in named])
    return Resent({stored.id: stored.attempt + 1 for stored in named})


def resend_failed(client: StackClient, batch: str | None) -> Resent:
    """Every Failed one in the batch, or with none on the whole stack."""
    listed = client.evaluations.ids("BatchID", batch) if batch else client.evaluations.ids("Unsettled", "Failed")
    resent = Resent()
    for ids in chunks(list(listed), KEYS_PER_GET):
        failed = [stored for stored in client.evaluations.get_many(ids).values() if stored.status == "Failed"]
        bodies = []
        for stored in failed:
            try:
                bodies.append(client.request_again(stored))
            except InvalidInput as error:
                resent.left_alone.append(str(error))
            else:
                resent.attempts[stored.id] = stored.attempt + 1
        client.send(bodies)
    return resent
