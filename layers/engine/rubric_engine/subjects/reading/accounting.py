"""The account that every reader keeps: each value is taken, is named bookkeeping, or is left over to be shown."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Remainder(dict[str, Any]):
    """What is left of an object that a reader opened, and so knew."""


class Fields:
    """An object that is being read. A reader has no other way to its values, and `read_whole` gives back the rest."""

    __slots__ = ("_bookkeeping", "_given", "_opened", "_taken")

    def __init__(self, given: Mapping[str, Any], bookkeeping: Collection[str]) -> None:
        self._given = given
        self._bookkeeping = bookkeeping
        self._taken: set[str] = set()
        self._opened: dict[str, Fields] = {}

    def has(self, name: str) -> bool:
        """An SDK writes null for each field that a block does not use."""
        return self._given.get(name) is not None

    def names_any(self, names: frozenset[str]) -> bool:
        """Whether it has one of these fields, even as null."""
        return not names.isdisjoint(self._given)

    def peek(self, *names: str) -> Any:
        """The first of these that has a value. It is not accounted for, so use this only to choose how to read."""
        for name in names:
            if (value := self._given.get(name)) is not None:
                return value
        return None

    def take(self, *names: str) -> Any:
        """The first of these that has a value, which the reader now has to show. The others stay untaken."""
        for name in names:
            if (value := self._given.get(name)) is not None:
                self._taken.add(name)
                return value
        return None

    def take_whole(self) -> Mapping[str, Any]:
        """The object as it was given, which the reader now has to show."""
        self._taken.update(self._given)
        return self._given

    def take_rest(self) -> dict[str, Any]:
        """All that would be left over, which the reader now has to show."""
        rest = self._rest()
        self._taken.update(rest)
        return rest

    def open(self, *names: str) -> "Fields | None":
        """The first of these that is an object, to be read under the same account."""
        for name in names:
            if (value := self._given.get(name)) is not None and isinstance(value, Mapping):
                if name not in self._opened:
                    self._opened[name] = Fields(value, self._bookkeeping)
                return self._opened[name]
        return None

    def _rest(self) -> dict[str, Any]:
        rest = Remainder()
        for name, given in self._given.items():
            if name not in self._taken and name not in self._bookkeeping:
                value = self._opened[name]._rest() if name in self._opened else given
                if not says_nothing(value):
                    rest[name] = value
        return rest


class Accounted(NamedTuple, Generic[T]):
    """`rest` holds the values that were neither taken nor bookkeeping, nested as they were."""

    read: T
    rest: dict[str, Any]


def read_whole(given: Mapping[str, Any], reader: Callable[[Fields], T], bookkeeping: Collection[str]) -> Accounted[T]:
    fields = Fields(given, bookkeeping)
    read = reader(fields)
    return Accounted(read, fields._rest())


def says_nothing(value: object) -> bool:
    return value is None or (isinstance(value, str | bytes | list | tuple | Mapping) and not value)
