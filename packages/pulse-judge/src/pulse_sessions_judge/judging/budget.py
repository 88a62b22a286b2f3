"""What a run may spend, over all its calls."""

import attrs
from pulse_sessions import Engine, PulseError, Usage

from pulse_sessions_judge.client import Endpoint

_BYTES_PER_TOKEN = 3
"""Fewer than English needs, so that the estimate errs high."""


class Budget:
    def __init__(self, engine: Engine, endpoint: Endpoint, max_cost: float | None, max_tokens: int | None) -> None:
        self._engine = engine
        self._endpoint = endpoint
        self._max_cost = max_cost
        self._max_tokens = max_tokens
        self.tokens = 0
        self.cost = 0.0

    def price(self, usage: Usage) -> float | None:
        """A local model with no known price is free."""
        cost = self._engine.price(usage)
        return 0.0 if cost is None and self._endpoint.is_local else cost

    def worst_case(self, prompt: str, reply_tokens: int) -> Usage:
        usage = Usage(self._endpoint.model, -(-len(prompt.encode()) // _BYTES_PER_TOKEN), reply_tokens)
        return attrs.evolve(usage, cost_usd=self.price(usage))

    def check(self, prompt: str, reply_tokens: int) -> None:
        """Raises unless what is left covers this prompt and the longest reply."""
        call = self.worst_case(prompt, reply_tokens)
        tokens = call.input_tokens + call.output_tokens
        if self._max_tokens is not None and self.tokens + tokens > self._max_tokens:
            raise PulseError(
                f"over budget, so the call was not made: --max-tokens is {self._max_tokens:,}, "
                f"{self.tokens:,} are used, and it needs room for {tokens:,} or more"
            )
        if self._max_cost is None:
            return
        if call.cost_usd is None:
            raise PulseError(
                f"--max-cost needs the price of {call.model}: give input and output, in dollars per million tokens, "
                f'under [prices."{call.model}"] in pulse.toml, or use --max-tokens'
            )
        if not self.cost + call.cost_usd <= self._max_cost:
            raise PulseError(
                f"over budget, so the call was not made: --max-cost is ${self._max_cost:g}, "
                f"${self.cost:.4f} is spent, and it needs room for ${call.cost_usd:.4f} or more"
            )

    def charge(self, usage: Usage) -> None:
        self.tokens += usage.input_tokens + usage.output_tokens
        self.cost += self.price(usage) or 0.0
