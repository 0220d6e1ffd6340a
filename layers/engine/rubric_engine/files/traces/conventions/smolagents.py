"""smolagents retells each step in later requests, as text under the roles `tool-call` and `tool-response`."""

import re
from typing import Any

from rubric_engine.files.traces.values import json_or_text, value_in

_CALLING = "Calling tools:\n"
_FRAME = re.compile(r"^(Observation|Execution logs):$|^Last output from code snippet:(\nNone\Z|$)", re.MULTILINE)


class Retelling:
    """`results` are what the trace's tools returned."""

    def __init__(self, results: list[Any]) -> None:
        self._has_tools = bool(results)
        spellings = (str(each) for result in results for each in (result, json_or_text(result)))
        self._lines = {"", *(line.strip() for text in spellings for line in text.splitlines())}

    def only_repeats_results(self, observation: str) -> bool:
        return all(line.strip() in self._lines for line in _FRAME.sub("", observation).splitlines())

    def as_messages(self, messages: list[Any]) -> list[Any]:
        return [read for message in messages for read in self._message(message)]

    def _message(self, message: Any) -> list[Any]:
        match message:
            case {
                "role": "tool-call" | "tool-response" as role,
                "content": [{"text": str() as text}] | (str() as text),
            }:
                if role == "tool-call":
                    return self._calls(message, text)
                as_the_model_got_it = {"role": "user", "name": "observation", "content": text}
                return [] if self.only_repeats_results(text) else [as_the_model_got_it]
        return [message]

    def _calls(self, message: Any, text: str) -> list[Any]:
        """The code that was run is in the reply before it. Run in a remote sandbox, its tools leave no spans."""
        match value_in(text.removeprefix(_CALLING)):
            case [{"function": {"name": "python_interpreter", "arguments": str()}}]:
                return [] if self._has_tools else [message]
            case [{"function": dict()}, *_] as calls:
                return [{"role": "assistant", "tool_calls": calls}]
        return [message]
