"""Builds a transcript from what the formats' readers find. Whatever a reader leaves is shown from here."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from rubric_engine.subjects.parts import (
    ChatMessage,
    ImagePart,
    OtherFieldsPart,
    Page,
    Part,
    ReasoningPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    normal_role,
    pages_of,
)
from rubric_engine.subjects.reading.accounting import COMMON, Fields, looks_like_a_call, read_whole, without_bookkeeping
from rubric_engine.subjects.reading.attachments import read_media
from rubric_engine.subjects.reading.collector import MediaCollector
from rubric_engine.subjects.reading.context import MediaTaker
from rubric_engine.subjects.reading.written import as_text, json_or_none, unescaped_json

_Key = tuple[str | None, str | None]

Reader = Callable[[Fields, "Builder"], None]

_NOT_A_MODEL = ("system", "developer", "user", "tool")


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


@dataclass(frozen=True)
class Format:
    """`message` reads the messages that `claims` knows by their shape. `blocks` reads blocks by their stated type.

    `keyed` reads those that state none, and are named by a field. `bookkeeping` is the format's own.
    """

    name: str
    claims: Callable[[Mapping[str, Any]], bool] | None = None
    message: Reader | None = None
    reads_plain_messages: bool = False
    blocks: Mapping[str, Reader] = field(default_factory=dict)
    keyed: Mapping[str, Reader] = field(default_factory=dict)
    bookkeeping: tuple[str, ...] = ()


class Builder:
    """`is_written` says that a model wrote what is being read, so that it is shown as text if need be."""

    def __init__(self, collector: MediaCollector, read_block: Callable[[object, "Builder"], None]) -> None:
        self.collector = collector
        self.calls = Calls()
        self.is_written = False
        self.instructions: object = None
        self.ids: dict[int, tuple[Part, str]] = {}
        self._read_block = read_block
        self._bookkeeping: frozenset[str] = COMMON
        self._messages: list[tuple[str, str | None, list[Part]]] = []
        self._parts: list[Part] = []
        self._earlier_calls: dict[tuple[str, str], deque[ToolCallPart]] = {}
        self._is_in_a_result = False
        self._result_was_escaped = False

    def read(self, given: Mapping[str, Any], reader: Reader, bookkeeping: tuple[str, ...] = ()) -> None:
        """The only way in which a reader gets an object. `bookkeeping` adds to that of the object around it."""
        outer = self._bookkeeping
        self._bookkeeping = names = _joined(outer, bookkeeping)
        try:
            rest = read_whole(given, lambda fields: reader(fields, self), names).rest
        finally:
            self._bookkeeping = outer
        if rest:
            self.other_fields(without_bookkeeping(rest, names))

    def speaker(self, role: str, name: object = None) -> None:
        """Starts a message."""
        role = normal_role(role)
        self._parts, self._earlier_calls = [], {}
        self._messages.append((as_text(role), as_text(name) if name else None, self._parts))
        self.is_written = role not in _NOT_A_MODEL
        if not self.is_written:
            self.calls.end_round()

    @property
    def role(self) -> str | None:
        return self._messages[-1][0] if self._messages else None

    def take_messages(self) -> list[ChatMessage]:
        built, self._messages = self._messages, []
        return [ChatMessage(role=role, name=name, parts=parts) for role, name, parts in built]

    def content(self, content: object) -> None:
        """A text, a block or a list of those."""
        if not isinstance(content, list | tuple):
            self._read_block(content, self)
            return
        self.collector.count_parts(len(content))
        for number, block in enumerate(content):
            with self.collector.at(f"part {number}"):
                self._read_block(block, self)

    def text(self, value: object) -> None:
        text, media = self._spelled(value)
        if text:
            self._parts += [TextPart(type="Text", text=text), *media]

    def tool_text(self, value: object) -> None:
        """A result's text, which may be JSON with escapes."""
        unescaped = unescaped_json(value)
        self._result_was_escaped |= unescaped is not value
        self.text(unescaped)

    def texts(self) -> list[str]:
        return [part.text for part in self._parts if isinstance(part, TextPart)]

    def reasoning(self, value: object, may_repeat: bool = False) -> None:
        text, media = self._spelled(value)
        said = (part.text for part in self._parts if isinstance(part, ReasoningPart))
        if text and not (may_repeat and any(text in each for each in said)):
            self._parts += [ReasoningPart(type="Reasoning", text=text), *media]

    def media(self, block: Fields) -> None:
        self._parts += read_media(block, self.collector)

    def other_fields(self, rest: Mapping[str, Any]) -> None:
        """Shows fields that no reader took. One like a call becomes a call with no name, which clears no gate."""
        calls = {name: value for name, value in rest.items() if looks_like_a_call({name: value})}
        if not calls and looks_like_a_call(rest):
            calls = dict(rest)
        if calls:
            self.call("", calls)
        self.aside({name: value for name, value in rest.items() if name not in calls})

    def aside(self, fields: Mapping[str, Any]) -> None:
        """Fields that are shown, and are no part of what was said."""
        if fields:
            text, media = self._spelled(fields)
            self._parts += [OtherFieldsPart(type="OtherFields", text=text), *media]

    def call(self, name: str, arguments: object, call_id: object = None) -> None:
        self.collector.count_parts(1)
        unescaped = unescaped_json(arguments)
        text, media = self._spelled(unescaped)
        name, spelled_id = as_text(name), None if call_id is None else as_text(call_id)
        call = self._repeated(name, text, spelled_id) if self._earlier_calls else None
        if call is None:
            call = self.calls.add(name, text, spelled_id, was_escaped=unescaped is not arguments)
            self._parts += [call, *media]
        elif spelled_id and id(call) not in self.ids:
            self.calls.name_also(call, spelled_id)
        if spelled_id:
            self.ids[id(call)] = call, spelled_id

    def calls_made(self) -> list[ToolCallPart]:
        return [part for part in self._parts if isinstance(part, ToolCallPart)]

    def may_repeat_calls(self) -> None:
        """Frameworks keep a message's calls in several fields. Each call so far may come once more, and count once."""
        earlier: defaultdict[tuple[str, str], deque[ToolCallPart]] = defaultdict(deque)
        for call in self.calls_made():
            earlier[_signature(call.name, call.text)].append(call)
        self._earlier_calls = dict(earlier)

    def _repeated(self, name: str, text: str, call_id: str | None) -> ToolCallPart | None:
        same = self._earlier_calls.get(_signature(name, text))
        if not same or (call_id and self.ids.get(id(same[0]), (None, call_id))[1] != call_id):
            return None
        return same.popleft()

    @contextmanager
    def result(self, call_id: object, name: object, is_error: bool = False) -> Iterator[None]:
        """All that is read within this is the result's content."""
        if self._is_in_a_result:
            self.aside({"name": name} if name else {})
            yield
            return
        spelled_id, spelled_name = (None if each is None else as_text(each) for each in (call_id, name))
        call = self.calls.answer(spelled_id, spelled_name)
        parts, was_written = self._parts, self.is_written
        self._parts, self.is_written, self._is_in_a_result = [], False, True
        self._result_was_escaped = False
        try:
            yield
        finally:
            inner, self._parts, self.is_written, self._is_in_a_result = self._parts, parts, was_written, False

        content = [part for part in inner if isinstance(part, TextPart | ReasoningPart)]
        result = ToolResultPart(
            type="ToolResult",
            name=call.name if call else spelled_name,
            text="\n".join(part.text for part in content),
            call=call.call if call else None,
            is_error=is_error,
            was_escaped=self._result_was_escaped,
            pages=list(_pages_in(content)),
        )
        parts += [
            result,
            *(part for part in inner if isinstance(part, ImagePart | ToolCallPart | OtherFieldsPart)),
        ]
        if spelled_id:
            self.ids[id(result)] = result, spelled_id
        if spelled_name and spelled_name != result.name:
            self.aside({"name": spelled_name})

    def _spelled(self, value: object) -> tuple[str, list[Part]]:
        """Text as it is and anything else as JSON, with the images that it held."""
        if value is None:
            return "", []
        taker = MediaTaker(self.collector, "Messages")
        text = as_text(taker.written(value) if self.is_written else taker.without_media(value, as_part=False))
        return text, [ImagePart(type="Image", image=position) for position in taker.taken]


@cache
def _joined(names: frozenset[str], more: tuple[str, ...]) -> frozenset[str]:
    return names.union(more)


def _pages_in(content: list[TextPart | ReasoningPart]) -> Iterator[Page]:
    """The pages of the documents in a result, once its texts are joined. A text after a document is on no page."""
    start, is_in_a_document = 0, False
    for part in content:
        pages = pages_of(part)
        if is_in_a_document and not pages:
            yield Page(start=start, label="text")
        yield from (page.replace(start=start + page.start) for page in pages)
        start, is_in_a_document = start + len(part.text) + 1, bool(pages)


def _signature(name: str, text: str) -> tuple[str, str]:
    """Equal for the same arguments as an object and as JSON text."""
    arguments = json_or_none(text or "{}")
    try:
        return name, text if arguments is None else json.dumps(arguments, sort_keys=True)
    except RecursionError:
        return name, text
