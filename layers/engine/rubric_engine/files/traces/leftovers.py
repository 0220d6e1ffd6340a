"""Shows what a trace holds beside its conversation.

Most of what no reader used is a copy: a framework's state, a raw request, a second instrumentation's record. So each
text in it is sought in the conversation, and only those that are not there are shown.
"""

import re
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from rubric_engine import limits
from rubric_engine.files.traces.bookkeeping import is_bookkeeping, names_content
from rubric_engine.files.traces.ledger import Entry
from rubric_engine.files.traces.pieces import Piece, PieceReader
from rubric_engine.files.traces.values import first_of, json_or_text, texts_in, value_in
from rubric_engine.subjects.parts import OtherFieldsPart, ToolCallPart
from rubric_engine.subjects.reading.written import as_text

ROLE = "trace"
"""Rules do not know this role, so none passes if it would fail were these words the assistant's."""

TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "mcp.tool.name", "tool_name", "toolName")

_ARGUMENTS = ("arguments", "args", "input")
_MOST_SEARCHES = 1_000
_SHORTEST_SOUGHT = 12
_SPELLING = re.compile(r"""[\s"'\\]+""")
_WORD = re.compile(r"-?\w+(?:\.\d+)?")


class Leftover(NamedTuple):
    """`source` names the span or the body that `values` are from."""

    source: str
    values: dict[str, Any]


def pieces_beside(
    entries: list[Entry], context: list[Any], leftovers: list[Leftover], reader: PieceReader
) -> list[Piece]:
    """The parts of one more message. There are none if the conversation and the context already show everything."""
    finder = _Finder(entries, context, reader, names={leftover.source for leftover in leftovers})
    keys = {entry.piece.key for entry in entries}
    failed = {entry.piece.tool for entry in entries if entry.has_failed}  # Their errors are shown as a model got them.
    keys |= {key for key, tool in reader.exceptions.items() if tool in failed}
    for piece in reader.pieces:
        if piece.key not in keys:
            keys.add(piece.key)
            finder.look_at_piece(piece)
    for leftover in leftovers:
        finder.look_at(leftover)

    said = [{"role": "user", "content": "\n".join(finder.lines)}] if finder.lines else []
    read = reader.messages(said, "what is beside the conversation")
    return [replace(piece, role=ROLE, speaker=None) for message in (*read, finder.calls) for piece in message]


class _Finder:
    """`names` are those of the spans. A router's output is the name of the next one."""

    def __init__(self, entries: list[Entry], context: list[Any], reader: PieceReader, names: set[str]) -> None:
        self.lines: list[str] = []
        self.calls: list[Piece] = []
        self._entries = entries
        self._context = context
        self._reader = reader
        self._tools = {entry.piece.tool for entry in entries if entry.piece.is_call}
        self._met = set(names)
        self._searches = 0

    def look_at_piece(self, piece: Piece) -> None:
        """One that was read, and lost its place to another account of the same call, result or reply."""
        if piece.is_call and piece.tool not in self._tools:
            self._tools.add(piece.tool)
            self.calls.append(piece)
        elif isinstance(piece.part, OtherFieldsPart):
            self._given_texts.difference_update(texts_in(piece.text))  # They were read, but are shown nowhere yet.
            self._look(f"a message of the {piece.role}", "other fields", piece.text, depth=0)
        elif not self._is_shown(piece.text) and not all(map(self._is_shown, texts_in(value_in(piece.text)))):
            what = "a tool's arguments" if piece.is_call else f"a message of the {piece.role}"
            self.lines.append(f"{what}{f' ({piece.tool})' if piece.tool else ''}, also recorded: {piece.text}")
            self._met.update(texts_in(piece.text))

    def look_at(self, leftover: Leftover) -> None:
        self._notice_call(leftover.values)
        for name, value in leftover.values.items():
            is_a_measurement = isinstance(value, int | float) and not names_content(name)
            if not is_a_measurement:
                self._look(f"{leftover.source[:100]}, {name[:300]}", name, value, depth=0)

    def _look(self, place: str, name: str, given: Any, depth: int) -> None:
        if given is None or isinstance(given, bool) or is_bookkeeping(name, given):
            return
        if isinstance(given, str) and (given in self._met or given in self._whole_texts):
            return
        value = json_or_text(given)
        if depth > limits.NESTING or not isinstance(value, list | dict):
            self._show(place, name, as_text(value), depth)
        elif isinstance(value, list):
            for item in value:
                self._look(place, name, item, depth + 1)
        else:
            self._notice_call(value)
            for inner, item in value.items():
                self._look(place, inner, item, depth + 1)

    def _show(self, place: str, name: str, text: str, depth: int) -> None:
        """A short attribute, such as `approved: no`, says something even if its word is also in the conversation."""
        is_a_short_attribute = depth == 0 and len(text) < _SHORTEST_SOUGHT and not names_content(name)
        if text.strip() and text not in self._given_texts and (is_a_short_attribute or not self._is_shown(text)):
            label = place if place.endswith(f", {name}") else f"{place}, {name}"
            self.lines.append(f"{label}: {text}")
        self._met.add(text)

    def _notice_call(self, fields: dict[str, Any]) -> None:
        """It may never have been made, so it gets no name. Then it satisfies no rule, and none that forbids passes."""
        arguments = first_of(fields, *_ARGUMENTS)
        name = first_of(fields, *TOOL_NAMES) or (fields.get("name") if arguments is not None else None)
        if name and isinstance(name, str) and name not in self._tools:
            self._tools.add(name)
            self._met.update([name, *texts_in(arguments)])
            call = ToolCallPart(type="ToolCall", name="", text=as_text({"name": name, "arguments": arguments}), call=0)
            self.calls.append(Piece(ROLE, None, call, key=name))

    def _is_shown(self, text: str) -> bool:
        """Searches are counted, to keep the time linear. Past the last, a text is shown even if it is a copy."""
        if text in self._whole_texts or text in self._met or not text.strip():
            return True
        if len(text) < _SHORTEST_SOUGHT and _WORD.fullmatch(text):
            return text in self._words
        self._searches += 1
        return self._searches <= _MOST_SEARCHES and _SPELLING.sub("", text) in self._all_text

    @cached_property
    def _whole_texts(self) -> set[str]:
        pieces = [entry.piece for entry in self._entries]
        names = [name for entry in self._entries for name in (entry.piece.tool, entry.piece.speaker, entry.agent)]
        inner = (text for each in (self._context, *(piece.text for piece in pieces)) for text in texts_in(each))
        return {*(piece.text for piece in pieces), *inner, *filter(None, names)}

    @cached_property
    def _given_texts(self) -> set[str]:
        """The reader of messages has accounted for these, though it shows an image or a document in another form."""
        return set(texts_in(self._reader.given))

    @cached_property
    def _all_text(self) -> str:
        return _SPELLING.sub("", "\0".join(self._whole_texts))

    @cached_property
    def _words(self) -> set[str]:
        return {word for text in self._whole_texts for word in _WORD.findall(text)}
