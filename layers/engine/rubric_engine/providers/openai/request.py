"""A call as the body of a chat completion request."""

import base64
from typing import Any

from rubric_engine.judging.call import Call
from rubric_engine.judging.model import Model
from rubric_engine.judging.prompt_run import Message
from rubric_engine.providers.responses import ANSWER_NAME
from rubric_engine.records import digest
from rubric_engine.subjects.images import Image

TOP_LOGPROBS = 5

Content = str | list[dict[str, Any]]


def request_body(call: Call) -> dict[str, Any]:
    """Nothing optional is sent unless the model record asks for it, or the endpoint is known to take it."""
    model = call.model
    breakpoints = _breakpoints(call)
    messages = _messages(call, breakpoints)
    body: dict[str, Any] = {"model": model.provider_name, "messages": messages, **_structure(call)}
    if call.logprobs:
        body |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
    if model.cache_key or (call.cache_key and _is_at_openai(model)):
        body["prompt_cache_key"] = call.cache_key or digest(call.messages[0].content or "")
    if breakpoints and (_charges_for_writes(model) or _is_at_openai(model) or call.cache_key):
        # Otherwise the whole prompt is written to the cache too, at a higher price, and never read again.
        body["prompt_cache_options"] = {"mode": "explicit"}
    if model.service_tier:
        body["service_tier"] = model.service_tier
    body |= model.parameters_for(call.sample)
    if not body.get("logprobs"):
        body.pop("top_logprobs", None)
    return body


def _structure(call: Call) -> dict[str, Any]:
    if call.reply_schema is None:
        return {}
    match call.model.structured_output:
        case "JsonSchema":
            schema = {"name": ANSWER_NAME, "strict": True, "schema": call.reply_schema}
            return {"response_format": {"type": "json_schema", "json_schema": schema}}
        case "JsonObject":
            return {"response_format": {"type": "json_object"}}
        case "Tool":
            tool = {"type": "function", "function": {"name": ANSWER_NAME, "parameters": call.reply_schema}}
            return {"tools": [tool], "tool_choice": {"type": "function", "function": {"name": ANSWER_NAME}}}
        case "None":
            return {}


def _breakpoints(call: Call) -> set[int]:
    """The positions of the system message and of any that ends a shared prefix, if the model takes breakpoints."""
    model = call.model
    # On OpenAI's list, the models that charge for writing to the cache are those that take breakpoints.
    is_listed = model.prices is not None and model.prices.source is not None
    if not (model.cache_breakpoint or (is_listed and _charges_for_writes(model) and _is_at_openai(model))):
        return set()
    return {position for position, each in enumerate(call.messages) if each.role == "system" or call.caches(each)}


def _charges_for_writes(model: Model) -> bool:
    return model.prices is not None and model.prices.cache_write is not None


def _is_at_openai(model: Model) -> bool:
    return model.base_url is None or model.host == "api.openai.com"


def _messages(call: Call, breakpoints: set[int]) -> list[dict[str, Any]]:
    """What follows a shared subject joins its message, because many chat templates need the roles to alternate."""
    sent: list[dict[str, Any]] = []
    for position, message in enumerate(call.messages):
        content = _content(message, position in breakpoints)
        if position and call.messages[position - 1].ends_prefix and message.role == "user":
            sent[-1]["content"] = _joined(sent[-1]["content"], message.content or "")
        else:
            sent.append({"role": message.role, "content": content})
    return sent


def _joined(content: Content, text: str) -> Content:
    return f"{content}\n\n{text}" if isinstance(content, str) else [*content, _part(f"\n\n{text}")]


def _content(message: Message, is_breakpoint: bool) -> Content:
    """Text goes as a plain string, which every compatible server takes."""
    if not (message.images or is_breakpoint):
        return message.content or ""
    parts = [_part(part) for part in message.parts]
    if is_breakpoint:
        parts[-1]["prompt_cache_breakpoint"] = {"mode": "explicit"}
    return parts


def _part(part: str | Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    encoded = base64.b64encode(part.require_data()).decode()
    return {"type": "image_url", "image_url": {"url": f"data:{part.media_type};base64,{encoded}"}}
