"""What a session cost: the harness's own figure, else the user's prices, else a pricer's."""

import math
from collections.abc import Iterable

from pulse_sessions._errors import PulseError
from pulse_sessions._model.session import Usage
from pulse_sessions._plugins.descriptors import Pricer, resolve
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._settings import Settings

_RATES = ("input", "output", "cache_read", "cache_write", "cache_write_1h")


class Prices:
    """Prices model calls. Creating it raises `PulseError` if the `[prices]` settings are wrong."""

    def __init__(self, settings: Settings, registry: Registry) -> None:
        self._registry = registry
        self._pricers = [pricer for _, pricer in sorted(registry.pricers.items())]
        self.own_rates = {model: _rates(model, table) for model, table in settings.table("prices").items()}

    def of_usage(self, usage: Usage) -> float | None:
        """What one model call cost in dollars, or None if nobody knows."""
        if usage.cost_usd is not None:
            return usage.cost_usd
        if rates := self.own_rates.get(usage.model):
            written = (usage.cache_write_tokens - usage.cache_write_1h_tokens, usage.cache_write_1h_tokens)
            tokens = (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, *written)
            return sum(count * rate for count, rate in zip(tokens, rates, strict=True)) / 1e6
        for pricer in self._pricers:
            try:
                if (cost := resolve(pricer.price)(usage)) is not None:
                    return float(cost)
            except Exception as error:
                plugin = self._registry.owners("pulse_pricers", Pricer)[pricer.name]
                self._registry.failures[plugin] = f"its {pricer.name} pricer raised: {error}"
        return None

    def of_calls(self, calls: Iterable[Usage]) -> list[float]:
        """What each call cost. Empty if one has no price, since a partial sum would pass for the whole."""
        costs = []
        for usage in calls:
            if (cost := self.of_usage(usage)) is None:
                return []
            costs.append(cost)
        return costs


def _rates(model: str, table: object) -> tuple[float, ...]:
    if (
        not isinstance(table, dict)
        or not {"input", "output"} <= table.keys() <= set(_RATES)
        or not all(type(rate) in (int, float) and 0 <= rate < math.inf for rate in table.values())
    ):
        raise PulseError(
            f'[prices."{model}"] takes input and output, and optionally cache_read, cache_write and cache_write_1h, '
            "in dollars per million tokens"
        )
    rates = {name: float(rate) for name, rate in table.items()}
    rates.setdefault("cache_write_1h", rates.get("cache_write", rates["input"]))
    return tuple(rates.get(name, rates["input"]) for name in _RATES)
