"""What planned calls are likely to cost."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from rubric_engine import limits
from rubric_engine.evaluators.planning.stages import DECISION
from rubric_engine.judging.call import Call
from rubric_engine.judging.prompt_run import Message
from rubric_engine.long_texts import utf8_size

BYTES_PER_TOKEN = 4
TOKENS_PER_JUDGMENT = 100
TOKENS_PER_DECISION = 25
# No provider caches a shorter prefix.
SHORTEST_CACHED_TOKENS = 1_024


@dataclass
class CostEstimate:
    """Of the first round, and an agent's sweep. The cost is None if a model has no prices.

    A plug-in's calls are not `counted`.
    `cached_tokens` are among the input tokens. `share_subject_saves_usd` is set if that setting would cut the cost.
    """

    evaluations: int
    counted: bool
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0
    cached_tokens: int = 0
    share_subject_saves_usd: float | None = None

    @classmethod
    def sum_of(cls, parts: Sequence[Self]) -> Self:
        costs = [part.cost_usd for part in parts]
        counts = ("evaluations", "calls", "input_tokens", "output_tokens", "cached_tokens")
        return cls(
            counted=all(part.counted for part in parts),
            cost_usd=None if None in costs else sum(cost or 0.0 for cost in costs),
            **{name: sum(getattr(part, name) for part in parts) for name in counts},
        )

    def add(self, call: Call, follows: bool = False) -> None:
        """`follows` says that an earlier call has put this one's prefix in the provider's cache."""
        input_tokens = _tokens(call.messages)
        output_tokens = len(call.keys) * (TOKENS_PER_DECISION if call.stage == DECISION.name else TOKENS_PER_JUDGMENT)
        prefix = _cached_prefix_tokens(call)
        read, written = (prefix, 0) if follows else (0, prefix)
        self.calls += 1
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens
        self.cached_tokens += read
        if self.cost_usd is None or call.model.prices is None:
            self.cost_usd = None
        else:
            prices = call.model.prices.for_tier(call.model.service_tier)
            self.cost_usd += prices.cost(input_tokens, output_tokens, read, written)

    def add_round(self, calls: Iterable[Call]) -> None:
        cached: set[tuple[str | None, str]] = set()
        for call in calls:
            prefix = (call.cache_key, call.model.name)
            self.add(call, follows=prefix in cached)
            cached.add(prefix)


def _cached_prefix_tokens(call: Call) -> int:
    ends = [position for position, message in enumerate(call.messages, 1) if call.caches(message)]
    tokens = _tokens(call.messages[: max(ends, default=0)])
    return tokens if tokens >= SHORTEST_CACHED_TOKENS else 0


def _tokens(messages: Sequence[Message]) -> int:
    size = sum(utf8_size(message.content or "") for message in messages)
    images = sum(len(message.images) for message in messages)
    return -(-size // BYTES_PER_TOKEN) + images * limits.IMAGE_TOKENS
