"""The `ai.*` attributes of Vercel's AI SDK."""

from functools import partial
from typing import Any

from rubric_engine.files.traces.conventions.content import SpanContent, as_list
from rubric_engine.subjects.reading.accounting import Fields


def read(fields: Fields, content: SpanContent) -> None:
    name = "ai.prompt.messages"
    content.offer("sent", name, as_list(content.decoded("sent", name, fields.take(name))))
    prompt = content.decoded("sent", "ai.prompt", fields.take("ai.prompt"))
    if isinstance(prompt, dict):
        content.read(prompt, partial(_prompt, content))
    else:
        content.offer("sent", "ai.prompt", _messages(prompt))

    blocks: list[Any] = []
    if reasoning := fields.take("ai.response.reasoning"):
        blocks.append({"type": "reasoning", "text": reasoning})
    if text := fields.take("ai.response.text", "ai.response.object", "ai.result.text", "ai.result.object"):
        blocks.append({"type": "text", "text": text})
    calls = fields.take("ai.response.toolCalls", "ai.result.toolCalls")
    blocks += map(_call, as_list(content.decoded("received", "ai.response.toolCalls", calls)))
    content.offer("received", "ai.response", [{"role": "assistant", "content": blocks}] if blocks else [])

    content.offer_each("arguments", fields, "ai.toolCall.args", "ai.toolCall.input")
    content.offer_each("result", fields, "ai.toolCall.result", "ai.toolCall.output")


def _prompt(content: SpanContent, fields: Fields) -> None:
    if system := fields.take("system"):
        content.offer("instructions", "ai.prompt", [{"role": "system", "content": system}])
    content.offer("sent", "ai.prompt", _messages(fields.take("messages", "prompt")))


def _messages(prompt: Any) -> list[Any]:
    return [{"role": "user", "content": prompt}] if prompt and isinstance(prompt, str) else as_list(prompt)


def _call(call: Any) -> dict[str, Any]:
    if not isinstance(call, dict):
        return {"type": "tool-call", "input": call}
    return {name: value for name, value in call.items() if name != "toolCallType"} | {"type": "tool-call"}
