"""Takes token rates out of genai-prices, for the build to ship as plain JSON."""

import dataclasses
from datetime import UTC, datetime, time
from typing import Any

from genai_prices import types
from genai_prices.data import providers

_TIER_KEYS = ("speed", "service_tier", "processing")
_UNITS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")


def catalogue() -> dict[str, Any]:
    """By provider, in the library's order, which decides between two that match."""
    return {
        provider.id: {
            "model_match": _clause(provider.model_match),
            "provider_match": _clause(provider.provider_match),
            "fallbacks": provider.fallback_model_providers or [],
            "models": [_model(model) for model in provider.models],
        }
        for provider in providers
    }


def _model(model: Any) -> dict[str, Any]:
    entry = {"match": _clause(model.match), "window": model.context_window, "periods": _periods(model.prices)}
    contexts = [variant.when for variant in model.price_variants or () if len(variant.when) == 1]
    tiers = {when[key]: _tier_periods(model, when) for when in contexts for key in _TIER_KEYS if key in when}
    return entry | {"tiers": tiers} if tiers and entry["periods"][0][1] else entry


def _tier_periods(model: Any, context: dict[str, str]) -> list[Any]:
    """A tier's price lists. The first also serves for earlier calls, where the standard price would be further off."""
    starts = [_start(variant.constraint) for variant in model.price_variants if variant.when == context]
    changes = [start for start, _ in _periods(model.prices) if start > min(starts)]
    return [
        [start, _rate_steps(model.get_prices(datetime.fromtimestamp(start, UTC), context))]
        for start in sorted({*starts, *changes})
    ]


def _start(constraint: Any) -> float:
    is_dated = isinstance(constraint, types.StartDateConstraint)
    return datetime.combine(constraint.start_date, time(), UTC).timestamp() if is_dated else 0


def _clause(clause: Any) -> list[Any] | None:
    if clause is None:
        return None
    (field,) = dataclasses.fields(clause)
    operator, operand = field.name.rstrip("_"), getattr(clause, field.name)
    if isinstance(operand, list):
        return [operator, [_clause(each) for each in operand]]
    return [operator, operand if operator == "regex" else operand.lower()]


def _periods(prices: Any) -> list[Any]:
    """Each price list with the second from which it holds."""
    if not isinstance(prices, list):
        return [[0, _rate_steps(prices)]]
    # Where the price depends on the hour of the day, no one figure is right.
    if not prices or not all(isinstance(each.constraint, types.StartDateConstraint | None) for each in prices):
        return [[0, []]]
    return [[_start(each.constraint), _rate_steps(each.prices)] for each in prices]


def _rate_steps(price: Any) -> list[Any]:
    """The rate for each of `_UNITS`, each set with the input size above which it holds."""
    given, output, read, written, written_1h = (vars(price).get(f"{unit}_mtok") for unit in _UNITS)
    if given is None and output is None:
        return []
    written = given if written is None else written
    rates = (given, output, given if read is None else read, written, written if written_1h is None else written_1h)
    thresholds = sorted({0, *(tier.start for rate in rates for tier in getattr(rate, "tiers", ()))})
    return [[threshold, [_rate(rate, threshold) for rate in rates]] for threshold in thresholds]


def _rate(rate: Any, threshold: int) -> float:
    if isinstance(rate, types.TieredPrices):
        return float(next((tier.price for tier in reversed(rate.tiers) if tier.start <= threshold), rate.base))
    return float(rate or 0)
