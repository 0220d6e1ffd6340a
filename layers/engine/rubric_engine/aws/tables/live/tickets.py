"""What became of one attempt at a live request. Each count moves together with a ticket, so none is made twice."""

import time
from typing import Literal

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.items import Item
from rubric_engine.aws.tables.live.table import IS_NEW, live_table
from rubric_engine.errors import Skipped
from rubric_engine.records import Record, digest

Skip = Literal["NotSampled", "OverBudget", "NoMonitor"]

# A queue keeps a duplicate for 14 days.
_KEPT_SECONDS = 15 * 86_400
_WHY_SKIPPED = {
    "NotSampled": "The request fell outside its link's SampleRate, so it was not judged.",
    "OverBudget": "The link's DailyBudgetUSD was used up, so the request was not judged.",
    "NoMonitor": "The request is Sampled but its link has no Monitor, so it was not judged. Add one, or drop Sampled.",
}


class Ticket(Record):
    """`Reserved` is what was set aside for it from the budget of `Day`, in billionths of a dollar.

    `Calls` and `InputTokens` are the workload that this was worked out from.
    """

    state: Skip | Literal["Admitted", "Recorded"]
    day: str
    reserved: int = 0
    calls: int = 0
    input_tokens: int = 0

    def raise_if_skipped(self) -> None:
        if self.state in _WHY_SKIPPED:
            raise Skipped(_WHY_SKIPPED[self.state])


class TicketSlot:
    """The place of one attempt's ticket."""

    def __init__(self, stack: Stack, evaluation_id: str, attempt: int) -> None:
        self._table = live_table(stack)
        self._key = {"Ledger": f"ticket/{digest(evaluation_id)}", "Entry": str(attempt)}

    def get(self) -> Ticket | None:
        item = self._table.get(**self._key)
        return Ticket.model_validate(item, extra="ignore") if item else None

    def write_request(self, ticket: Ticket, over: Ticket | None = None) -> Item:
        item = self._key | ticket.model_dump() | {"ExpiresAt": int(time.time()) + _KEPT_SECONDS}
        if over is None:
            return self._table.put_request(item, IS_NEW)
        return self._table.put_request(item, "#State = :state", state=over.state)
