"""Inspect's chat messages, each said once however many requests repeat it."""

from collections import Counter
from collections.abc import Hashable
from functools import partial
from typing import Any, Literal

from rubric_engine import limits
from rubric_engine.errors import LimitExceeded
from rubric_engine.files.logs.records import (
    Bookkeeping,
    Record,
    object_in,
    objects_in,
    take_objects,
    take_one_of,
    take_text,
    text_in,
)
from rubric_engine.files.logs.run import Thread
from rubric_engine.records import digest
from rubric_engine.subjects.reading.accounting import Fields, read_whole
from rubric_engine.subjects.reading.written import as_text

BOOKKEEPING = Bookkeeping(
    {"type", "source", "model", "metadata", "internal", "view", "signature", "detail", "cache_breakpoint", "tool_type"}
)
_ATTACHMENT = ("attachment://", "tc://")

_News = Literal["reply", "new", "renamed", "copy"]
"""A model's reply, words that are new, known words under a new id, or a message that has been read."""


class Messages:
    """One sample's messages, told apart by what they say, since compaction and bridges give old ones new ids.

    A tool's event comes before the message that holds its result, and stands in for that if there is none.
    """

    def __init__(self, attachments: Record) -> None:
        self.last_words: dict[Thread, str] = {}
        self.attachments = attachments
        self._room = 0
        self._copies: set[Hashable] = set()
        self._tools: dict[str, str] = {}
        self._by_id: set[Hashable] = set()
        self._said: set[tuple[str, str]] = set()
        self._calls: set[Hashable] = set()
        self._callers: dict[str, Thread] = {}
        self._unanswered: Counter[tuple[Thread, str]] = Counter()
        self._outcomes: dict[Thread, dict[str, Record]] = {}

    def sent(self, thread: Thread, history: list[tuple[int, Record]]) -> None:
        """Takes messages with their positions. After the last reply, words that were said before may be said again."""
        last_reply = max((position for position, each in history if each.get("role") == "assistant"), default=-1)
        for position, given in history:
            name = text_in(given.get("id")) or position
            if (spelled := (name, digest(given))) in self._copies:
                continue
            self._copies.add(spelled)
            message = self.resolved(given, thread)
            said = _said(message)
            identity = (name, said, text_in(message.get("tool_call_id")))
            is_fresh = position > last_reply and message.get("role") == "user"
            news: _News = "new" if is_fresh or said not in self._said else "renamed"
            thread.read(
                message, partial(self._message, thread, "copy" if identity in self._by_id else news), BOOKKEEPING
            )
            self._by_id.add(identity)
            self._said.add(said)

    def received(self, thread: Thread, given: Record) -> None:
        message = self.resolved(given, thread)
        self._said.add(_said(message))
        thread.read(message, partial(self._message, thread, "reply"), BOOKKEEPING)

    def ran(self, thread: Thread, event: Record) -> None:
        call_id = text_in(event.get("id"))
        name, arguments = event.get("function"), self.resolved(event.get("arguments"), thread)
        caller = thread if self._unanswered[thread, call_id] else self._callers.get(call_id, thread)
        if not self._unanswered[caller, call_id]:
            caller = thread
            self._call(thread, call_id, name, arguments)
        elif _key_of_call(call_id, name, arguments) not in self._calls:
            caller.unknown({"type": "tool", "function": name, "arguments": arguments})
        if not event.get("pending"):
            outcome = {"result": self.resolved(event.get("result"), thread), "error": event.get("error")}
            self._outcomes.setdefault(caller, {})[call_id] = outcome

    def failed(self, thread: Thread, error: object) -> None:
        """A model call, an event and the sample may each tell of one error."""
        message = as_text(object_in(error).get("message", error))
        if error and ("error", message) not in self._said:
            self._said.add(("error", message))
            thread.note({"error": message})

    def has_said(self, words: str) -> bool:
        return not words or ("user", words) in self._said or any(words in text for _, text in self._said)

    def settle(self, thread: Thread | None = None) -> None:
        """Shows the results that no message has held."""
        for each in [thread] if thread else list(self._outcomes):
            for call_id, outcome in self._outcomes.pop(each, {}).items():
                self._result(each, call_id, outcome["result"], outcome["error"])

    def resolved(self, value: object, thread: Thread) -> Any:
        """With each attachment's text in place of its address."""
        self._room = limits.SUBJECT_BYTES
        return self._resolved(value, thread)

    def _resolved(self, value: object, thread: Thread) -> object:
        if isinstance(value, dict):
            return {name: self._resolved(each, thread) for name, each in value.items()}
        if isinstance(value, list):
            return [self._resolved(each, thread) for each in value]
        if not isinstance(value, str) or not value.startswith(_ATTACHMENT):
            return value
        text = self.attachments.get(value.partition("://")[2])
        if not isinstance(text, str):
            thread.leave_unread("an attachment is missing from the log")
            return value
        self._room -= len(text)
        if self._room < 0:
            raise LimitExceeded(f"a message is larger than {limits.SUBJECT_BYTES_IN_WORDS}")
        return text

    def _message(self, thread: Thread, news: _News, fields: Fields) -> None:
        role, content = take_text(fields, "role") or "assistant", fields.take("content")
        if role == "tool":
            call_id, error = text_in(fields.peek("tool_call_id")), fields.take("error")
            take_one_of(fields, "function", self._tools.get(call_id, ""))
            if news != "copy":
                self._tool_message(thread, call_id, content, error, news == "new")
            return
        calls = take_objects(fields, "tool_calls")
        reply = str(thread.run.size)
        if news in ("new", "reply"):
            self.settle(thread)
            blocks = content if isinstance(content, list) else [{"type": "text", "text": content or ""}]
            blocks = [new for block in blocks for new in _blocks(block, thread)]
            thread.say({"role": role, "content": blocks}, reply)
            if role == "assistant" and (words := words_of(content)):
                self.last_words[thread] = words
        for call in calls:
            thread.read(call, partial(self._read_call, thread, reply, news == "reply"), BOOKKEEPING)

    def _read_call(self, thread: Thread, reply: str, is_new: bool, fields: Fields) -> None:
        call = (text_in(fields.peek("id")), fields.take("function"), fields.take("arguments"))
        if is_new or _key_of_call(*call) not in self._calls:
            self._call(thread, *call, reply)

    def _call(self, thread: Thread, call_id: str, name: object, arguments: object, reply: str = "") -> None:
        self._calls.add(_key_of_call(call_id, name, arguments))
        self._callers[call_id], self._tools[call_id] = thread, text_in(name)
        self._unanswered[thread, call_id] += 1
        thread.call(call_id, name, arguments, reply)

    def _tool_message(self, thread: Thread, call_id: str, content: object, error: object, is_new: bool) -> None:
        caller = thread if self._unanswered[thread, call_id] else self._callers.get(call_id, thread)
        if self._unanswered[caller, call_id] or (is_new and call_id not in self._callers):
            whole = words_of(self._outcomes.get(caller, {}).pop(call_id, {}).get("result"))
            self._result(caller, call_id, content, error, "" if whole in words_of(content) else whole)
        elif is_new and content:
            thread.say({"role": "system", "name": "rewritten_result", "content": content})

    def _result(self, thread: Thread, call_id: str, content: object, error: object, whole: str = "") -> None:
        self._unanswered[thread, call_id] = max(0, self._unanswered[thread, call_id] - 1)
        self._said.add(_said({"role": "tool", "content": content}))
        blocks = content if isinstance(content, list) else [content] if isinstance(content, dict) else []
        blocks = [new for block in blocks for new in _blocks(block, thread)]
        texts = [None if isinstance(content, list | dict) else content, whole, error]
        blocks += [{"type": "text", "text": as_text(each)} for each in texts if each not in (None, "")]
        thread.result(call_id, blocks or "", bool(error))


def words_of(content: object) -> str:
    return (
        text_in(content) or "\n".join(filter(None, (text_in(each.get("text")) for each in objects_in(content))))
    ).strip()


def _said(message: Record) -> tuple[str, str]:
    content = message.get("content")
    blocks = content if isinstance(content, list) else [content]
    spelled = (text_in(each) or text_in(object_in(each).get("text")) or as_text(each or "") for each in blocks)
    return text_in(message.get("role")), "\n".join(spelled).strip()


def _key_of_call(call_id: str, name: object, arguments: object) -> Hashable:
    return call_id, as_text(name), as_text(arguments)


def _blocks(block: object, thread: Thread) -> list[object]:
    """Inspect's own kinds of content, as a provider spells them."""
    if not isinstance(block, dict):
        return [block]
    read = read_whole(block, _block, BOOKKEEPING)
    if read.read is None:
        return [{name: value for name, value in block.items() if name != "internal"}]
    thread.read(read.rest, lambda _: None, ())
    return read.read


def _block(fields: Fields) -> list[object] | None:
    match fields.peek("type"):
        case "text":
            fields.take("refusal")
            return [{"type": "text", "text": fields.take("text") or ""}]
        case "reasoning":
            reasoning, summary = take_text(fields, "reasoning"), take_text(fields, "summary")
            texts = dict.fromkeys([summary] if fields.take("redacted") else [reasoning, summary])
            return [{"type": "thinking", "thinking": text} for text in texts if text]
        case "image":
            return [{"type": "image_url", "image_url": {"url": fields.take("image")}}]
        case "document":
            fields.take("mime_type")
            return [{"type": "input_file", "filename": fields.take("filename"), "file_data": fields.take("document")}]
        case "tool_use":
            call_id, result, error = fields.peek("id"), fields.take("result"), fields.take("error")
            content = "\n".join(as_text(each) for each in (result, error) if each)
            return [
                {"type": "tool_use", "id": call_id, "name": fields.take("name"), "input": fields.take("arguments")},
                {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": bool(error)},
            ]
    return None
