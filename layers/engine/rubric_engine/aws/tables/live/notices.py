"""Notices: each link's record of them, and the outbox of those that are still to be sent."""

import time
from collections.abc import Iterator

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.items import Item
from rubric_engine.aws.tables.live.table import IS_NEW, live_table
from rubric_engine.monitoring.notices import Notice
from rubric_engine.parsing import read_stored

_OUTBOX = "outbox"
# Longer than the function may run.
_HELD_SECONDS = 270


class Notices:
    def __init__(self, stack: Stack) -> None:
        self._table = live_table(stack)

    def of(self, link: str) -> list[Notice]:
        """Oldest first."""
        items = self._table.query("#Ledger = :ledger", ledger=f"notices/{link}")
        return sorted(map(_notice, items), key=lambda each: each.found_at)

    def post_requests(self, notice: Notice) -> list[Item]:
        """They are refused if a notice with this id was ever posted."""
        kept = {"Ledger": f"notices/{notice.link}", "Entry": notice.id, "Record": notice.model_dump_json()}
        return [self._table.put_request(kept, IS_NEW), self._table.put_request(_waiting(notice, held_until=0))]

    def post(self, notice: Notice) -> None:
        if self._table.get(Ledger=f"notices/{notice.link}", Entry=notice.id) is None:
            self._table.write_together(*self.post_requests(notice))

    def take_waiting(self) -> Iterator[tuple[Notice, bool]]:
        """Each is this caller's alone for a few minutes. With it comes whether its event has been sent."""
        for item in self._table.query("#Ledger = :ledger", ledger=_OUTBOX):
            held = item | {"HeldUntil": int(time.time()) + _HELD_SECONDS}
            if item["HeldUntil"] < time.time() and self._table.put(held, "#HeldUntil = :seen", seen=item["HeldUntil"]):
                yield _notice(item), item.get("EventSent", False)

    def note_event_sent(self, notice: Notice) -> None:
        self._table.put(_waiting(notice, int(time.time()) + _HELD_SECONDS) | {"EventSent": True})

    def note_all_sent(self, notice: Notice) -> None:
        self._table.delete(Ledger=_OUTBOX, Entry=notice.id)


def _waiting(notice: Notice, held_until: int) -> Item:
    return {"Ledger": _OUTBOX, "Entry": notice.id, "Record": notice.model_dump_json(), "HeldUntil": held_until}


def _notice(item: Item) -> Notice:
    return read_stored(Notice, item["Record"], f"The notice {item['Entry']}")
