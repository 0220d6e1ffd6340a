"""mini-swe-agent's trajectories, in which a command is a tool call or a fenced block in the model's words."""

import re
from collections import deque
from functools import partial

from rubric_engine.files.logs.records import (
    Bookkeeping,
    Record,
    object_in,
    objects_in,
    take_objects,
    take_text,
    text_in,
)
from rubric_engine.files.logs.run import Thread
from rubric_engine.files.traces.values import json_or_text
from rubric_engine.subjects.reading.accounting import Fields

BOOKKEEPING = Bookkeeping(
    {
        *("trajectory_format", "model_stats", "config", "cost", "interrupt_type", "n_actions", "exception_type"),
        *("cache_control", "provider_specific_fields", "returncode", "exit_status"),
        # The provider's whole reply, of which the message is a copy.
        "response",
    }
)
_FENCED = re.compile(r"```(?:bash|mswea_bash_command)[ \t\r]*\n(.*?)(?:\n```|\Z)", re.DOTALL)
_OF_THE_LOG = ("extra", "timestamp", "provider_specific_fields")


def read_run(thread: Thread, fields: Fields) -> None:
    messages = _Messages(thread)
    for number, message in enumerate(take_objects(fields, "messages"), 1):
        thread.place = f"message {number}"
        thread.run.time = thread.run.time or object_in(message, "extra").get("timestamp") or message.get("timestamp")
        messages.add(message)
    if info := fields.open("info"):
        model = object_in(info.peek("config"), "model").get("model_name")
        thread.run.describe(status=info.peek("exit_status"), agent_version=info.take("mini_version"), model=model)
        messages.submit(take_text(info, "submission"))


class _Messages:
    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self._open_calls: deque[str] = deque()
        self._last_words = ""

    def add(self, given: Record) -> None:
        thread, extra = self._thread, object_in(given, "extra")
        message = {name: value for name, value in given.items() if name not in _OF_THE_LOG}
        role, words = message.get("role"), _words_of(message)
        if message.get("object") == "response":
            for item in objects_in(message.get("output")):
                thread.say(item, reply=thread.place)
        elif role == "assistant":
            thread.say(message, reply=thread.place)
            self._call(message, extra, words)
        elif role == "exit":
            thread.say(message | {"role": "system", "name": "exit"})
        elif role == "user" and self._open_calls and not extra.get("interrupt_type"):
            thread.read(message, partial(self._result, self._open_calls.popleft()), BOOKKEEPING)
        else:
            if role == "user" and words.startswith("<returncode>"):  # The command was in a form that we do not know.
                thread.call(None, None, "")
            thread.say(message)
        self._last_words = words
        thread.read(extra, partial(self._extra, words), BOOKKEEPING)

    def submit(self, patch: str) -> None:
        if patch.strip() not in self._last_words:
            self._thread.note({"submission": patch})

    def _call(self, message: Record, extra: Record, words: str) -> None:
        self._open_calls.clear()
        if message.get("tool_calls"):
            return
        actions = objects_in(extra.get("actions")) or [{"command": each.strip()} for each in _FENCED.findall(words)]
        for number, action in enumerate(actions):
            self._open_calls.append(f"{self._thread.place}, {number}")
            self._thread.call(self._open_calls[-1], "bash", action, reply=self._thread.place)

    def _result(self, call_id: str, fields: Fields) -> None:
        fields.take("role")
        self._thread.result(call_id, fields.take("content"))

    def _extra(self, words: str, fields: Fields) -> None:
        """A model may have been given only a part of a long output, or the output within JSON."""
        take_objects(fields, "actions")
        spelled = [words, *map(text_in, object_in(json_or_text(words)).values())]
        for name in ("raw_output", "submission", "exception_info", "exception_str", "model_response", "traceback"):
            text = take_text(fields, name).strip()
            if not any(text in each for each in spelled):
                self._thread.note({name: text})


def _words_of(message: Record) -> str:
    content = message.get("content", message.get("output"))
    return text_in(content) or "".join(text_in(each.get("text")) for each in objects_in(content))
