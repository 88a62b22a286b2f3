"""Prices a model call from the catalogue that the build takes from genai-prices."""

import functools
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
from pulse_sessions import Usage

Clause = list[Any]
"""`[operator, operand]`, where the operand of `or` and `and` is a list of clauses."""

_BEDROCK_NAME = re.compile(r"(?:[a-z-]{2,6}\.)?(?:anthropic|amazon|meta|mistral|cohere|deepseek|openai|qwen)\.")
_LOCAL_TAG = re.compile(r":(?:latest|[\d.x]+b)|\.gguf\Z")
_COMPACT_DATE = re.compile(r"-(20\d\d)(\d\d)(\d\d)(?=\Z|[-:])")
_LONGEST_NAME = 200


class Catalogue:
    """Token rates by provider and model, as `price_catalogue.py` writes them."""

    def __init__(self, providers: dict[str, Any]) -> None:
        self._providers = providers
        self._find = functools.lru_cache(maxsize=1024)(self._search)

    def price(self, usage: Usage) -> float | None:
        """Dollars, or None for a model without a known price. A tier without its own pays the standard one."""
        if (model := self._find(usage.model)) is None:
            return None
        moment = usage.timestamp or time.time()
        periods = (usage.tier and model.get("tiers", {}).get(usage.tier)) or model["periods"]
        steps = periods[0][1]
        for start, later in periods:
            if start <= moment:
                steps = later
        given = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
        # More than fits in one request is a total of many, whose sizes are unknown.
        size = given if given <= (model["window"] or given) else 0
        rates = steps[0][1] if steps else None
        for threshold, higher in steps:
            if size > threshold:
                rates = higher
        if rates is None:
            return None
        cost: float = (
            usage.input_tokens * rates[0]
            + usage.output_tokens * rates[1]
            + usage.cache_read_tokens * rates[2]
            + (usage.cache_write_tokens - usage.cache_write_1h_tokens) * rates[3]
            + usage.cache_write_1h_tokens * rates[4]
        )
        return cost / 1e6 or None

    def _search(self, name: str) -> dict[str, Any] | None:
        name = name.strip().lower().removeprefix("models/").removesuffix("[1m]")
        if len(name) > _LONGEST_NAME or _LOCAL_TAG.search(name):
            return None
        for provider, model_name in self._places(name):
            for spelling in (model_name, _COMPACT_DATE.sub(r"-\1-\2-\3", model_name)):
                for seller in (provider, *self._providers.get(provider, {}).get("fallbacks", ())):
                    for model in self._providers.get(seller, {}).get("models", ()):
                        if _matches(model["match"], spelling):
                            return dict(model)
        return None

    def _places(self, name: str) -> Iterator[tuple[str, str]]:
        """The providers that may sell a model, each with the name that it would use."""
        prefix, slash, rest = name.partition("/")
        if slash:
            # An unknown prefix, such as ollama/, is somebody's own server: the maker's price is not theirs.
            known = (key for key, each in self._providers.items() if _matches(each["provider_match"], prefix))
            if provider := prefix if prefix in self._providers else next(known, None):
                yield provider, rest
                yield "openrouter", name
        elif _BEDROCK_NAME.match(name):
            yield "aws", name
        elif maker := next((key for key, each in self._providers.items() if _matches(each["model_match"], name)), None):
            yield maker, name


def _matches(clause: Clause | None, name: str) -> bool:
    match clause:
        case ["equals", text]:
            return bool(name == text)
        case ["starts_with", text]:
            return name.startswith(text)
        case ["ends_with", text]:
            return name.endswith(text)
        case ["contains", text]:
            return text in name
        case ["regex", pattern]:
            return re.search(pattern, name) is not None
        case ["or", clauses]:
            return any(_matches(each, name) for each in clauses)
        case ["and", clauses]:
            return all(_matches(each, name) for each in clauses)
    return False


@functools.cache
def _installed() -> Catalogue:
    import pulse_sessions_prices

    return Catalogue(orjson.loads(Path(pulse_sessions_prices.__file__).with_name("catalogue.json").read_bytes()))


def price(usage: Usage) -> float | None:
    """The pricer that the plugin registers."""
    return _installed().price(usage)
