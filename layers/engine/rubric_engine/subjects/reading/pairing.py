"""Which call a tool's result answers. Each call is passed over at most once in each queue, so the time is linear."""

from collections import defaultdict, deque

from rubric_engine.subjects.parts import ToolCallPart

_Key = tuple[str | None, str | None]


class Calls:
    """One transcript's calls, queued by id and name. None stands for any id or name."""

    def __init__(self) -> None:
        self.count = 0
        self._waiting: defaultdict[_Key, deque[tuple[int, ToolCallPart]]] = defaultdict(deque)
        self._latest: dict[str, ToolCallPart] = {}
        self._answered: set[int] = set()
        self._round = 0

    def add(self, name: str, text: str, call_id: str | None, was_escaped: bool) -> ToolCallPart:
        self.count += 1
        call = ToolCallPart(type="ToolCall", name=name, text=text, call=self.count, was_escaped=was_escaped)
        self._waiting[None, None].append((self._round, call))
        self._waiting[None, name].append((self._round, call))
        if call_id is not None:
            self.name_also(call, call_id)
        return call

    def name_also(self, call: ToolCallPart, call_id: str) -> None:
        """Some servers use the same ids in every round, so a new round takes an id from any call that still has it."""
        self._latest[call_id] = call
        for key in ((call_id, None), (call_id, call.name)):
            queue = self._waiting[key]
            if queue and queue[-1][0] != self._round:
                queue.clear()
            queue.append((self._round, call))

    def end_round(self) -> None:
        self._round += 1

    def latest(self, call_id: str) -> ToolCallPart | None:
        return self._latest.get(call_id)

    def answer(self, call_id: str | None, name: str | None) -> ToolCallPart | None:
        """The oldest waiting call with that id and name. Failing that, with that id; an empty id may be left out."""
        self.end_round()
        call: ToolCallPart | None
        if call_id is not None and call_id in self._latest:
            call = self._next((call_id, name)) or self._next((call_id, None)) or self._latest[call_id]
        else:
            call = None if call_id else self._next((None, name))
        if call:
            self._answered.add(call.call)
        return call

    def _next(self, key: _Key) -> ToolCallPart | None:
        queue = self._waiting.get(key)
        while queue:
            _, call = queue.popleft()
            if call.call not in self._answered:
                return call
        return None
