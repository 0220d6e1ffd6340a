"""What one try cost, and why that figure may be off."""

from rubric_engine.judging.completion import Completion
from rubric_engine.judging.model import Model
from rubric_engine.judging.prices import STANDARD_TIERS


def cost_of(model: Model, got: Completion) -> float | None:
    """By the tier that the reply reports: a busy provider may serve a call on another than was asked for.

    A failure costs whatever tokens it reports. A reply that does not report them has an unknown cost.
    """
    if model.prices is None:
        return None
    if got.reply and (got.input_tokens is None or got.output_tokens is None):
        return None
    prices = model.prices.for_tier(got.service_tier)
    return prices.cost(
        got.input_tokens or 0, got.output_tokens or 0, got.cached_tokens or 0, got.cache_write_tokens or 0
    )


def cost_warning(model: Model, got: Completion) -> str | None:
    prices = model.prices
    if prices is None:
        return None
    is_listed = prices.source is not None
    tier = got.service_tier
    # A record with its own prices and no ServiceTier is taken to price whichever tier its account uses.
    if tier not in STANDARD_TIERS and tier not in prices.tiers and (is_listed or model.service_tier):
        return f"Model {model.name!r}: the {tier} tier is costed at the standard prices. Set Prices.Tiers.{tier}."
    if got.cache_write_tokens and prices.for_tier(tier).cache_write is None and not is_listed:
        return f"Model {model.name!r}: tokens written to the cache are costed as plain input. Set Prices.CacheWrite."
    return None
