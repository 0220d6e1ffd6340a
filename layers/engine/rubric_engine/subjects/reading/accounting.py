"""The account that every reader keeps: each value is taken, is named bookkeeping, or is left over to be shown."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Fields:
    """An object that is being read. A reader has no other way to its values, and `read_whole` gives back the rest."""

    def __init__(self, given: Mapping[str, Any], bookkeeping: Collection[str]) -> None:
        self._given = given
        self._bookkeeping = bookkeeping
        self._taken: set[str] = set()
        self._opened: dict[str, Fields] = {}

    def has(self, name: str) -> bool:
        """An SDK writes null for each field that a block does not use."""
        return self._given.get(name) is not None

    def peek(self, *names: str) -> Any:
        """The first of these that has a value. It is not accounted for, so use this only to choose how to read."""
        return next((self._given[name] for name in names if self.has(name)), None)

    def take(self, *names: str) -> Any:
        """The first of these that has a value, which the reader now has to show. The others stay untaken."""
        name = next(filter(self.has, names), None)
        if name is None:
            return None
        self._taken.add(name)
        return self._given[name]

    def open(self, *names: str) -> "Fields | None":
        """The first of these that is an object, to be read under the same account."""
        name = next((each for each in names if isinstance(self._given.get(each), Mapping)), None)
        if name is not None and name not in self._opened:
            self._opened[name] = Fields(self._given[name], self._bookkeeping)
        return None if name is None else self._opened[name]

    def _rest(self) -> dict[str, Any]:
        untaken = (name for name in self._given if name not in self._taken and name not in self._bookkeeping)
        rest = {name: self._opened[name]._rest() if name in self._opened else self._given[name] for name in untaken}
        return {name: value for name, value in rest.items() if not _says_nothing(value)}


class Accounted(NamedTuple, Generic[T]):
    """`rest` holds the values that were neither taken nor bookkeeping, nested as they were."""

    read: T
    rest: dict[str, Any]


def read_whole(given: Mapping[str, Any], reader: Callable[[Fields], T], bookkeeping: Collection[str]) -> Accounted[T]:
    fields = Fields(given, bookkeeping)
    read = reader(fields)
    return Accounted(read, fields._rest())


def _says_nothing(value: object) -> bool:
    return value is None or (isinstance(value, str | bytes | list | tuple | Mapping) and not value)
