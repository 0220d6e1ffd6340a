"""Where a link's drift check stands: how far it has read, and the state of each baseline's tests."""

import zlib
from collections.abc import Iterable
from functools import cache

from pydantic import TypeAdapter

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.items import Item
from rubric_engine.aws.tables.live.notices import Notices
from rubric_engine.aws.tables.live.table import IS_NEW, live_table
from rubric_engine.monitoring.baseline import Baseline
from rubric_engine.monitoring.notices import Notice
from rubric_engine.monitoring.observation import Conditions
from rubric_engine.parsing import read_stored
from rubric_engine.records import Record

_BOOKMARK = "bookmark"


class Bookmark(Record):
    """`Read` counts the observations that were taken in. `Newest` are the conditions of the newest baseline."""

    read: int = 0
    newest: Conditions | None = None


@cache
def _baseline_as_json() -> TypeAdapter[Baseline]:
    return TypeAdapter(Baseline)


class Baselines:
    def __init__(self, stack: Stack, link: str) -> None:
        self._table = live_table(stack)
        self._notices = Notices(stack)
        self._ledger = f"baselines/{link}"

    def bookmark(self) -> Bookmark:
        item = self._table.get(Ledger=self._ledger, Entry=_BOOKMARK)
        return read_stored(Bookmark, item["Record"], self._ledger) if item else Bookmark()

    def get(self, key: str) -> Baseline | None:
        item = self._table.get(Ledger=self._ledger, Entry=key)
        return _baseline_as_json().validate_json(zlib.decompress(bytes(item["State"]))) if item else None

    def advance(self, seen: Bookmark, to: Bookmark, baselines: Iterable[Baseline], notices: Iterable[Notice]) -> bool:
        """All or nothing. False if another check has moved the bookmark."""
        bookmark = {"Ledger": self._ledger, "Entry": _BOOKMARK, "Read": to.read, "Record": to.model_dump_json()}
        return self._table.write_together(
            self._table.put_request(bookmark, "#Read = :read" if seen.read else IS_NEW, read=seen.read),
            *map(self._write_request, baselines),
            *(request for notice in notices for request in self._notices.post_requests(notice)),
        )

    def _write_request(self, baseline: Baseline) -> Item:
        """Packed, the state of the largest rubric fits in one item."""
        state = zlib.compress(_baseline_as_json().dump_json(baseline))
        return self._table.put_request({"Ledger": self._ledger, "Entry": baseline.key, "State": state})
