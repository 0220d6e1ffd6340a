"""All that has been said so far in one conversation, indexed so that a repeat of any of it can be found."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice

from rubric_engine.files.traces.pieces import Piece

_MOST_WAITING = 64


@dataclass(eq=False, slots=True)
class Entry:
    """A piece in its place. Neighbours with the same `message` were parts of one message."""

    piece: Piece
    position: int
    message: object
    agent: str | None
    keys: list[Hashable]
    call: "Entry | None" = None
    """For a result: the call that it answers."""
    result: "Entry | None" = None
    """For a call: its result."""
    was_run: bool = False
    """For a call: whether a tool's span has been matched with it."""
    was_sent: bool = False
    """For a result: whether it is as a model was given it, and not as a tool's span has it."""
    has_failed: bool = False
    """For a call: whether its tool's span says so."""
    may_be_the_answer: bool = False
    """For a reply: whether all that follows it could be side calls."""

    @property
    def is_waiting(self) -> bool:
        return not self.was_run and self.result is None


def keys_of(piece: Piece) -> list[Hashable]:
    """The surest first. Some providers reuse a call's id, and some exporters change its id or its arguments."""
    if not piece.is_call or piece.call_id is None:
        return [piece.key]
    return [(piece.call_id, piece.key), (piece.call_id, piece.tool), piece.key]


class Ledger:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._positions: dict[Hashable, list[int]] = defaultdict(list)
        self._in_view: list[Entry] = []
        self._in_view_by_key: dict[Hashable, list[Entry]] = defaultdict(list)
        self._last_call_by_id: dict[str, Entry] = {}
        self._not_run: dict[Hashable, deque[Entry]] = defaultdict(deque)
        self._unanswered: dict[str | None, deque[Entry]] = defaultdict(deque)

    def add(self, piece: Piece, message: object, agent: str | None) -> Entry:
        entry = Entry(piece, len(self.entries), message, agent, keys_of(piece))
        self.entries.append(entry)
        self._in_view.append(entry)
        for key in entry.keys:
            self._positions[key].append(entry.position)
            self._in_view_by_key[key].append(entry)
        if piece.is_call:
            for key in (*entry.keys, piece.tool):
                self._not_run[key].append(entry)
            self._unanswered[piece.tool].append(entry)
            self._unanswered[None].append(entry)
        if piece.is_call and piece.call_id:
            self._last_call_by_id[piece.call_id] = entry
        return entry

    def put_aside(self, since: int) -> None:
        """What a sub-agent said within a tool that has ended is unlikely to be the history of any later request."""
        while self._in_view and self._in_view[-1].position >= since:
            entry = self._in_view.pop()
            for key in entry.keys:
                self._in_view_by_key[key].pop()

    def count(self, key: Hashable, since: int = 0) -> int:
        positions = self._positions.get(key, ())
        return len(positions) - bisect_left(positions, since)

    def last(self, key: Hashable, most: int, since: int = 0) -> list[Entry]:
        """The last few entries with this key, oldest first. Those put aside count only if the others are too few."""
        in_view = self._in_view_by_key[key][-most:]
        if len(in_view) == most and in_view[0].position >= since:
            return in_view
        count = min(most, self.count(key, since))
        return [self.entries[position] for position in self._positions[key][-count:]] if count else []

    def call_with_id(self, call_id: str | None) -> Entry | None:
        return self._last_call_by_id.get(call_id or "")

    def oldest_unanswered(self, tool: str | None) -> Entry | None:
        calls = self._unanswered[tool]
        while calls and calls[0].result:
            calls.popleft()
        return calls[0] if calls else None

    def waiting(self, key: Hashable) -> list[Entry]:
        """The oldest calls with this key or this tool's name that have been neither run nor answered."""
        calls = self._not_run[key]
        while calls and not calls[0].is_waiting:
            calls.popleft()
        return [call for call in islice(calls, _MOST_WAITING) if call.is_waiting]
