"""A completion, taken from the body of a Converse response."""

import json
from dataclasses import replace
from typing import Any

from rubric_engine.errors import CallFailed, ContextTooLong, ProviderRejected
from rubric_engine.judging.completion import Completion
from rubric_engine.judging.model import Model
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
from rubric_engine.records import well_formed

_FINISHED = {"end_turn", "tool_use", "stop_sequence"}


def read_converse(body: bytes, model: Model) -> Completion | None:
    """None if the body is not a Converse response."""
    try:
        data = json.loads(body)
        message = data.get("output", {}).get("message", {})
        reply = _reply(message.get("content", []), well_formed(data["stopReason"][:100]))
        tier = data.get("serviceTier", {}).get("type")
    except MISSHAPEN:
        return None
    completion = completion_of(reply, _counts(data.get("usage")), tier)
    return replace(completion, error=completion.error or _stop_error(reply, model))


def billed(failure: Completion, body: bytes) -> Completion:
    """The failure with the tokens that its body reports, since they are paid for like any others."""
    fields = fields_of(body)
    tier = fields.get("serviceTier")
    return with_usage(failure, _counts(fields.get("usage")), tier.get("type") if isinstance(tier, dict) else None)


def _reply(blocks: list[Any], stop_reason: str) -> Reply:
    text = "".join(block["text"] for block in blocks if "text" in block)
    thoughts = [block.get("reasoningContent", {}).get("reasoningText", {}).get("text") for block in blocks]
    uses = [block["toolUse"] for block in blocks if "toolUse" in block]
    arguments = [use["input"] for use in uses if use["name"] == ANSWER_NAME]
    if arguments:
        thoughts.append(text)  # What a model says beside its answer may be a draft.
        text = tool_answer(arguments)
    reasoning = well_formed("\n".join(filter(None, thoughts)))
    return Reply(content=well_formed(text), reasoning=reasoning or None, finish_reason=stop_reason)


def _stop_error(reply: Reply, model: Model) -> CallFailed | None:
    """A reply that is filtered, refused, cut off or malformed is dealt with as any provider's is."""
    reason = reply.finish_reason
    if reason == "model_context_window_exceeded":
        return ContextTooLong(f"Model {model.name!r} filled its context before it finished. {ContextTooLong.CURE}")
    if reason in _FINISHED or reply.is_filtered or reply.is_refused or reply.is_cut_off or reply.is_malformed:
        return None
    return ProviderRejected(f"Model {model.name!r} stopped for the unknown reason {reason!r}, so it is not scored.")


def _counts(usage: object) -> dict[str, Any]:
    """Bedrock's `inputTokens` leaves out what was read from the cache or written to it. Ours does not."""
    uncached = count(usage, "inputTokens")
    cached = count(usage, "cacheReadInputTokens")
    written = count(usage, "cacheWriteInputTokens")
    return {
        "input_tokens": None if uncached is None else uncached + (cached or 0) + (written or 0),
        "output_tokens": count(usage, "outputTokens"),
        "cached_tokens": cached,
        "cache_write_tokens": written,
    }
