"""A link's observations, numbered from 1 with no gaps. So a reader that knows one number can ask for what is new."""

from collections.abc import Iterator

from rubric_engine.aws.stack import Stack
from rubric_engine.aws.tables.items import Item
from rubric_engine.aws.tables.live.table import IS_NEW, live_table
from rubric_engine.monitoring.observation import Observation
from rubric_engine.parsing import read_stored

_AFTER = "#Ledger = :ledger AND #Entry > :entry"


class ObservationLog:
    """An evaluation that failed and was retried is in it once for each attempt."""

    def __init__(self, stack: Stack, link: str) -> None:
        self._table = live_table(stack)
        self._ledger = f"log/{link}"

    def __len__(self) -> int:
        last = self._table.first(1, "#Ledger = :ledger", backwards=True, ledger=self._ledger)
        return int(last[0]["Entry"]) if last else 0

    def append_request(self, observation: Observation) -> Item:
        """It is refused if another writer takes the number first."""
        record = observation.model_dump_json(exclude_defaults=True)
        item = {"Ledger": self._ledger, "Entry": _entry(len(self) + 1), "Record": record}
        return self._table.put_request(item, IS_NEW)

    def after(self, number: int) -> Iterator[Observation]:
        return map(_observation, self._table.query(_AFTER, ledger=self._ledger, entry=_entry(number)))

    def some_after(self, number: int, most: int) -> list[Observation]:
        return list(map(_observation, self._table.first(most, _AFTER, ledger=self._ledger, entry=_entry(number))))


def _entry(number: int) -> str:
    return f"{number:012}"


def _observation(item: Item) -> Observation:
    return read_stored(Observation, item["Record"], f"{item['Ledger']}, entry {item['Entry']}")
