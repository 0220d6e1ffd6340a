"""The call: one question to one model."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from rubric_engine.judging.model import Model
from rubric_engine.judging.prompt_run import Message
from rubric_engine.prompts.prompt import PromptRef
from rubric_engine.records import Record, digest, is_none


class Call(Record):
    """`id` hashes all that can change the reply, so a stored reply is never stale and never paid for twice."""

    id: str
    model: Model
    messages: list[Message]
    reply_schema: Any = None
    stage: str = ""
    keys: tuple[str, ...] = ()
    criterion: str | None = None
    sample: int = 1
    reask: int = 0
    turn: int | None = Field(default=None, exclude_if=is_none)
    logprobs: bool = False
    cache_key: str | None = Field(default=None, exclude_if=is_none)
    """The same for calls that share a prefix, so that a provider can send them to one cache. It is not in `id`."""
    fallback_for: str | None = Field(default=None, exclude_if=is_none)
    """The model that was to answer, if `model` is one of its fallbacks."""
    prompts: list[PromptRef] = []
    nonce: str = Field(default="", exclude=True)
    """The one in its messages, which is all that tells them from those of another call with this id."""
    holds_messages: bool = Field(default=True, exclude=True)
    """Whether they stay in memory once its run is stored. Those of a sweep add up to a second copy of the subject."""

    def caches(self, message: Message) -> bool:
        """Whether a provider should cache all up to the end of this message."""
        return message.ends_prefix and self.cache_key is not None


class PendingCall(Record):
    """A call's next try, and the time (as `time.time` gives it) before which it should not start."""

    call: Call
    attempt: int = 1
    not_before: float = 0.0


def call_id(content: Sequence[object], model: Model, sample: int = 1, reask: int = 0) -> str:
    """`content` stands for the messages, less the nonce, and the reply schema."""
    return digest(content, model.fingerprint, sample, reask)
