"""A completion, taken from the body of a chat completion."""

import json
from typing import Any

from rubric_engine.judging.completion import Completion
from rubric_engine.judging.prompt_run import Reply
from rubric_engine.providers.bodies import (
    ANSWER_NAME,
    MISSHAPEN,
    completion_of,
    count,
    fields_of,
    tool_answer,
    with_usage,
)
from rubric_engine.providers.openai.logprobs import answer_tokens
from rubric_engine.records import well_formed


def read_completion(body: bytes, by_tool: bool = False) -> Completion | None:
    """None if the body is not a chat completion. `by_tool` is for a model that was made to call the answer's tool."""
    try:
        data = json.loads(body)
        choice = data["choices"][0]
        reply = Reply(**_texts(choice, by_tool), tokens=answer_tokens(choice.get("logprobs")))
    except MISSHAPEN:
        return None
    has_error = data.get("error") or choice.get("error") or reply.finish_reason == "error"
    is_explained = reply.is_filtered or reply.is_refused or reply.is_malformed or reply.is_cut_off
    if has_error or (choice.get("message") is None and not is_explained):
        return None
    return completion_of(reply, _counts(data.get("usage")), data.get("service_tier"))


def billed(failure: Completion, body: bytes) -> Completion:
    """The failure with the tokens that its body reports, since they are paid for like any others."""
    fields = fields_of(body)
    return with_usage(failure, _counts(fields.get("usage")), fields.get("service_tier"))


def _texts(choice: Any, by_tool: bool) -> dict[str, Any]:
    message = choice.get("message") or {}
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    if by_tool:
        functions = [each["function"] for each in message.get("tool_calls") or ()]
        arguments = [function["arguments"] for function in functions if function["name"] == ANSWER_NAME]
        if arguments:
            content, reasoning = tool_answer(arguments), reasoning or content
    texts = {
        "content": content,
        "reasoning": reasoning if reasoning and isinstance(reasoning, str) else None,
        "refusal": message.get("refusal"),
        "finish_reason": choice.get("finish_reason"),
    }
    return {name: well_formed(text) for name, text in texts.items() if text is not None}


def _counts(usage: Any) -> dict[str, Any]:
    details = usage.get("prompt_tokens_details") if isinstance(usage, dict) else None
    prompt = count(usage, "prompt_tokens")
    output = count(usage, "completion_tokens")
    total = count(usage, "total_tokens")
    if prompt is None and total is not None and total >= (output or 0):
        prompt = total - (output or 0)
    # Some servers count thinking in the total alone, and yet bill it as output.
    if prompt is not None and total is not None and total - prompt > (output or 0):
        output = total - prompt
    return {
        "input_tokens": prompt,
        "output_tokens": output,
        "cached_tokens": count(details, "cached_tokens"),
        "cache_write_tokens": count(details, "cache_write_tokens"),
    }
