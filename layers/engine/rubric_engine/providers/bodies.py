"""What reading a response's body is like for every provider: its limits, its counts and its service tier."""

import json
import re
from dataclasses import replace
from typing import Any

from rubric_engine import limits
from rubric_engine.errors import ReplyTooLong
from rubric_engine.judging.completion import Completion
from rubric_engine.judging.prompt_run import Reply

REPLY_CHARACTERS = 4 * limits.MIB
ANSWER_NAME = "judgment"
"""Of the schema, or of the tool that a model is made to call."""

MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""What taking a body apart raises if it has another shape."""

_TIER = re.compile(r"[\w-]{1,40}", re.ASCII)


def oversized(body: bytes | None) -> Completion | None:
    """The failure for a body that is too large to decode. One of None was too large to read."""
    if body is None:
        return _too_long(f"{limits.REPLY_BYTES // limits.MIB} MiB")
    # Each empty object costs twenty times its size once it is decoded.
    if len(body) > REPLY_CHARACTERS and body.count(b"{") + body.count(b"[") > REPLY_CHARACTERS:
        return _too_long(f"{REPLY_CHARACTERS:,} opening brackets")
    return None


def completion_of(reply: Reply, counts: dict[str, Any], tier: object) -> Completion:
    is_too_long = len(reply.content or "") > REPLY_CHARACTERS
    completion = _too_long(f"{REPLY_CHARACTERS:,} characters of text") if is_too_long else Completion(reply=reply)
    return with_usage(completion, counts, tier)


def with_usage(completion: Completion, counts: dict[str, Any], tier: object) -> Completion:
    reported_tier = tier if isinstance(tier, str) and _TIER.fullmatch(tier) else None
    return replace(completion, service_tier=reported_tier, **counts)


def fields_of(body: bytes) -> dict[str, Any]:
    """Those of a body that is a JSON object, and none of any other."""
    try:
        fields = None if oversized(body) else json.loads(body)
    except MISSHAPEN:
        return {}
    return fields if isinstance(fields, dict) else {}


def _too_long(limit: str) -> Completion:
    """Its empty reply says that the model answered, so that the call does not pass for free."""
    error = ReplyTooLong(f"The reply is past the limit of {limit}. Set max_tokens in the model's Parameters.")
    return Completion(reply=Reply(), error=error)


def count(fields: object, name: str) -> int | None:
    found = fields.get(name) if isinstance(fields, dict) else None
    return found if isinstance(found, int) and 0 <= found < 10**12 else None


def tool_answer(arguments: list[object]) -> str:
    """Every call of the tool is kept, so that the reader sees it if two of them disagree."""
    return "\n".join(each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in arguments)
