"""Tells what is new in a request from the history that it repeats.

History may be trimmed, filtered or handed to another agent, so it is not compared as a prefix. A model's replies
are the landmarks. Up to the last reply that is known, a piece is new only if the request holds it more often than
it has been said. After that reply, it is new unless it has been said since.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable

from rubric_engine.files.traces.ledger import Entry, Ledger, keys_of
from rubric_engine.files.traces.pieces import Message, Piece
from rubric_engine.files.traces.values import json_or_text, value_in


class History:
    """One request's messages. Only entries from position `since` on count as having been said."""

    def __init__(self, ledger: Ledger, messages: list[Message], agent: str | None, since: int = 0) -> None:
        self.is_rewritten = False
        self._ledger = ledger
        self._agent = agent
        self._since = since
        self._pieces = [piece for message in messages for piece in message]
        self._messages = [token for message in messages for token in [object()] * len(message)]
        self._open_by_id: dict[str | None, deque[Entry]] = defaultdict(deque)
        self._open_by_tool: dict[str | None, deque[Entry]] = defaultdict(deque)
        self._answered: set[Entry] = set()

    def add_what_is_new(self) -> None:
        known = self._known_replies()
        landmark = max(known, default=-1)
        since = self._since
        met: Counter[Hashable] = Counter()
        for index, piece in enumerate(self._pieces):
            if piece.is_reply:
                entry = known.get(index) or self._add(index)
                self._open(piece, entry)
                if index >= landmark:
                    since, met = entry.position, Counter()
            elif piece.is_result and (call := self._call_of(piece)):
                self._add_result(index, call)
            elif piece.is_instruction or piece.is_reasoning:
                if not self._ledger.count(piece.key):
                    self._add(index)
            else:
                met[piece.key] += 1
                if met[piece.key] > self._ledger.count(piece.key, since):
                    self._add(index)
                    self.is_rewritten |= index < landmark

    def _known_replies(self) -> dict[int, Entry]:
        """By index. Replies that are alike stand for the latest such entries, since it is old ones that are trimmed."""
        alike: dict[tuple[int, Hashable], list[int]] = defaultdict(list)
        for index, piece in enumerate(self._pieces):
            if piece.is_reply:
                keys = enumerate(keys_of(piece))
                ranked_key = next((each for each in keys if self._ledger.count(each[1], self._since)), None)
                if ranked_key:
                    alike[ranked_key].append(index)

        indexes: dict[Entry, int] = {}
        for rank, key in sorted(alike, key=lambda ranked_key: ranked_key[0]):
            entries = self._ledger.last(key, len(alike[rank, key]), self._since)
            for entry, index in zip(entries, alike[rank, key], strict=False):
                indexes.setdefault(entry, index)
        return {index: entry for entry, index in indexes.items()}

    def _add(self, index: int) -> Entry:
        return self._ledger.add(self._pieces[index], self._messages[index], self._agent)

    def _open(self, piece: Piece, entry: Entry) -> None:
        if piece.is_call:
            self._open_by_id[piece.call_id].append(entry)
            self._open_by_tool[piece.tool].append(entry)
            self._open_by_tool[None].append(entry)

    def _call_of(self, result: Piece) -> Entry | None:
        """By its id, in this request and then in any. Failing that, the oldest call that still needs a result."""
        call = None
        if result.call_id:
            call = self._first_open(self._open_by_id[result.call_id]) or self._ledger.call_with_id(result.call_id)
        call = call or self._first_open(self._open_by_tool[result.tool])
        if not call and not result.call_id and not self._ledger.count(result.key, self._since):
            call = self._ledger.oldest_unanswered(result.tool)
        if call:
            self._answered.add(call)
        return call

    def _first_open(self, calls: deque[Entry]) -> Entry | None:
        while calls and calls[0] in self._answered:
            calls.popleft()
        return calls[0] if calls else None

    def _add_result(self, index: int, call: Entry) -> None:
        """A result is kept as a model was first given it, which may not be as the tool returned it."""
        if call.result is None:
            call.result = self._add(index)
            call.result.call = call
        elif not call.result.was_sent and _differs(self._pieces[index].text, call.result.piece.text):
            call.result.piece = self._pieces[index]
        call.result.was_sent = True


def _differs(sent: str, returned: str) -> bool:
    """Python's print of the JSON that a tool returned is the same result, and rules can go into only the JSON."""
    is_printed = isinstance(json_or_text(sent), str) and not isinstance(value := json_or_text(returned), str)
    return bool(sent) and not (is_printed and value_in(sent) == value)
