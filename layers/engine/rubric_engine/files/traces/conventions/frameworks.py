"""What frameworks add to the conventions: Google's ADK, Vercel's AI SDK, Strands, smolagents and others.

smolagents retells each step in later requests, as text under the roles `tool-call` and `tool-response`.
"""

import re
from functools import partial
from typing import Any

from rubric_engine.files.traces.conventions.content import MERGED_TOOLS, SpanContent, as_list
from rubric_engine.files.values import json_or_text, value_in
from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.written import as_text

_ADK_REQUEST = "gcp.vertex.agent.llm_request"
_ADK_RESPONSE = "gcp.vertex.agent.llm_response"
_ADK_ARGUMENTS = "gcp.vertex.agent.tool_call_args"

_CALLING = "Calling tools:\n"
_FRAME = re.compile(r"^(Observation|Execution logs):$|^Last output from code snippet:(\nNone\Z|$)", re.MULTILINE)


def read_google_adk(fields: Fields, content: SpanContent) -> None:
    if isinstance(request := content.decoded("sent", _ADK_REQUEST, fields.take(_ADK_REQUEST)), dict):
        content.read(request, partial(_adk_request, content))
    elif request:
        content.offer("sent", _ADK_REQUEST, as_list(request))
    if isinstance(response := content.decoded("received", _ADK_RESPONSE, fields.take(_ADK_RESPONSE)), dict):
        content.read(response, partial(_adk_response, content))
    elif response:
        content.offer("received", _ADK_RESPONSE, as_list(response))

    if content.tool == MERGED_TOOLS:
        content.tool = None
        fields.take(_ADK_ARGUMENTS)
    else:
        content.offer_each("arguments", fields, _ADK_ARGUMENTS)
    content.offer_each("result", fields, "gcp.vertex.agent.tool_response")


def _adk_request(content: SpanContent, fields: Fields) -> None:
    config = fields.open("config")
    if config and (given := config.take("system_instruction")):
        parts = given.get("parts", given) if isinstance(given, dict) and given.keys() <= {"parts", "role"} else given
        content.offer("instructions", _ADK_REQUEST, [{"role": "system", "content": parts}])
    content.offer("sent", _ADK_REQUEST, as_list(fields.take("contents")))


def _adk_response(content: SpanContent, fields: Fields) -> None:
    reply = fields.take("content")
    content.offer("received", _ADK_RESPONSE, [{"role": "model"} | reply] if isinstance(reply, dict) else as_list(reply))


def read_vercel(fields: Fields, content: SpanContent) -> None:
    name = "ai.prompt.messages"
    content.offer("sent", name, as_list(content.decoded("sent", name, fields.take(name))))
    prompt = content.decoded("sent", "ai.prompt", fields.take("ai.prompt"))
    if isinstance(prompt, dict):
        content.read(prompt, partial(_vercel_prompt, content))
    else:
        content.offer("sent", "ai.prompt", _vercel_messages(prompt))

    blocks: list[Any] = []
    if reasoning := fields.take("ai.response.reasoning"):
        blocks.append({"type": "reasoning", "text": reasoning})
    if text := fields.take("ai.response.text", "ai.response.object", "ai.result.text", "ai.result.object"):
        blocks.append({"type": "text", "text": text})
    calls = fields.take("ai.response.toolCalls", "ai.result.toolCalls")
    blocks += map(_vercel_call, as_list(content.decoded("received", "ai.response.toolCalls", calls)))
    content.offer("received", "ai.response", [{"role": "assistant", "content": blocks}] if blocks else [])

    content.offer_each("arguments", fields, "ai.toolCall.args", "ai.toolCall.input")
    content.offer_each("result", fields, "ai.toolCall.result", "ai.toolCall.output")


def _vercel_prompt(content: SpanContent, fields: Fields) -> None:
    if system := fields.take("system"):
        content.offer("instructions", "ai.prompt", [{"role": "system", "content": system}])
    content.offer("sent", "ai.prompt", _vercel_messages(fields.take("messages", "prompt")))


def _vercel_messages(prompt: Any) -> list[Any]:
    return [{"role": "user", "content": prompt}] if prompt and isinstance(prompt, str) else as_list(prompt)


def _vercel_call(call: Any) -> dict[str, Any]:
    if not isinstance(call, dict):
        return {"type": "tool-call", "input": call}
    return {name: value for name, value in call.items() if name != "toolCallType"} | {"type": "tool-call"}


def read_frameworks(fields: Fields, content: SpanContent) -> None:
    for name in filter(fields.has, ("gen_ai.agent.system_prompt", "system_prompt")):
        content.offer("instructions", name, [{"role": "system", "content": fields.take(name)}])
    content.offer_each("arguments", fields, "traceloop.entity.input", "tool_arguments")
    content.offer_each("result", fields, "traceloop.entity.output", "tool_response")
    if (answer := fields.take("final_result")) is not None:
        content.offer("received", "final_result", [{"role": "assistant", "content": as_text(answer)}])
    content.offer_each("input", fields, "langfuse.observation.input", "mlflow.spanInputs")
    content.offer_each("output", fields, "langfuse.observation.output", "mlflow.spanOutputs")


class SmolagentsHistory:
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
