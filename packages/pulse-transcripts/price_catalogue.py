"""Takes token rates out of genai-prices, for the build to ship as plain JSON."""

import dataclasses
from datetime import UTC, datetime, time
from typing import Any

from genai_prices import types
from genai_prices.data import providers


def catalogue() -> dict[str, Any]:
    """By provider, in the library's order, which decides between two that match."""
    return {
        provider.id: {
            "model_match": _clause(provider.model_match),
            "provider_match": _clause(provider.provider_match),
            "fallbacks": provider.fallback_model_providers or [],
            "models": [
                {"match": _clause(model.match), "window": model.context_window, "periods": _periods(model.prices)}
                for model in provider.models
            ],
        }
        for provider in providers
    }


def _clause(clause: Any) -> list[Any] | None:
    if clause is None:
        return None
    (field,) = dataclasses.fields(clause)
    operator, operand = field.name.rstrip("_"), getattr(clause, field.name)
    if isinstance(operand, list):
        return [operator, [_clause(each) for each in operand]]
    return [operator, operand if operator == "regex" else operand.lower()]


def _periods(prices: Any) -> list[Any]:
    """Each price list with the second from which it holds. Rates for certain hours of the day are left out."""
    if not isinstance(prices, list):
        return [[0, _tiers(prices)]]
    periods = []
    for each in prices:
        if each.constraint is None:
            periods.append([0, _tiers(each.prices)])
        elif isinstance(each.constraint, types.StartDateConstraint):
            periods.append([datetime.combine(each.constraint.start_date, time(), UTC).timestamp(), _tiers(each.prices)])
    # Where the price depends on the hour, no one figure is right.
    is_hourly = len(periods) < len(prices)
    return [[0, []]] if is_hourly or not periods else periods


def _tiers(price: Any) -> list[Any]:
    """Rates for input, output, cache reads and cache writes, each set with the input size above which it holds."""
    given, output, read, written = (
        vars(price).get(f"{unit}_mtok") for unit in ("input", "output", "cache_read", "cache_write")
    )
    if given is None and output is None:
        return []
    rates = (given, output, given if read is None else read, given if written is None else written)
    thresholds = sorted({0, *(tier.start for rate in rates for tier in getattr(rate, "tiers", ()))})
    return [[threshold, [_rate(rate, threshold) for rate in rates]] for threshold in thresholds]


def _rate(rate: Any, threshold: int) -> float:
    if isinstance(rate, types.TieredPrices):
        return float(next((tier.price for tier in reversed(rate.tiers) if tier.start <= threshold), rate.base))
    return float(rate or 0)
