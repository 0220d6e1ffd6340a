"""Sorts a log's exchanges into conversations, where the log does not say which belong together."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import accumulate

from rubric_engine.files.traces import bodies
from rubric_engine.files.traces.exchange import Exchange
from rubric_engine.files.traces.pieces import Message, PieceReader
from rubric_engine.records import digest


@dataclass
class _End:
    """Where a conversation stands. Only one request can go on from there."""

    conversation: str
    is_continued: bool = False


class Threads:
    """A request continues the conversation whose whole text so far it begins with."""

    def __init__(self) -> None:
        self.names: Counter[str] = Counter()
        self._ends: dict[Hashable, deque[_End]] = defaultdict(deque)
        self._by_response: dict[str, str] = {}
        self._met: set[str] = set()

    def is_duplicate(self, exchange: Exchange) -> bool:
        """Without an id in the response, the same request may really have been answered twice alike."""
        if not exchange.response_id:
            return False
        content = digest(exchange.request, exchange.response)
        was_met = content in self._met
        self._met.add(content)
        return was_met

    def conversation_of(self, exchange: Exchange) -> str:
        if exchange.stored_conversation:
            name = exchange.stored_conversation
        elif exchange.previous:
            name = self._by_response.get(exchange.previous) or self._new_name(exchange)
        else:
            name = self._by_its_text(exchange)
        self._by_response[exchange.response_id] = name
        return name

    def _by_its_text(self, exchange: Exchange) -> str:
        sent, received, is_sound = _readable_start(exchange)
        instructions = hash(tuple(piece.key for message in sent for piece in message if piece.is_instruction))
        beginnings = _beginnings(sent)
        name = self._continued(beginnings[1:], instructions) or self._new_name(exchange)
        if not is_sound:
            return name

        text = _beginnings(received, beginnings[-1])[-1]
        end = _End(name)
        self._ends[text, instructions].append(end)
        if received:
            self._ends[text].append(end)
        return name

    def _continued(self, beginnings: list[int], instructions: int) -> str | None:
        """The longest match, and by preference one with the same instructions, which change at a handoff."""
        for key in (key for text in reversed(beginnings) for key in ((text, instructions), text)):
            ends = self._ends.get(key)
            while ends:
                end = ends.popleft()
                if not end.is_continued:
                    end.is_continued = True
                    return end.conversation
        return None

    def _new_name(self, exchange: Exchange) -> str:
        name = exchange.response_id or digest(exchange.request)
        self.names[name] += 1
        return name if self.names[name] == 1 else f"{name}-{self.names[name]}"


def _readable_start(exchange: Exchange) -> tuple[list[Message], list[Message], bool]:
    """What was sent and received up to any fault, which is reported once its conversation is known."""
    pieces = PieceReader()
    sent: list[Message] = []
    try:
        for message in (*bodies.instructions_of(exchange.request), *bodies.messages_sent(exchange.request)):
            sent += pieces.messages([message], "the request")
        return sent, exchange.received(pieces), True
    except ValueError:
        return sent, [], False


def _beginnings(messages: list[Message], start: int = 0) -> list[int]:
    """A hash of the text up to each piece, without instructions or reasoning."""
    said = (piece for message in messages for piece in message if not (piece.is_instruction or piece.is_reasoning))
    return list(accumulate(said, lambda before, piece: hash((before, piece.key, piece.call_id)), initial=start))
