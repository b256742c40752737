"""What tokens cost. An unknown price is None, never 0."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from resbench.adapters import Failure, ModelResponse, Usage
from resbench.adapters.services import IN_PROCESS
from resbench.adapters.settings import TIER_SETTINGS, value_at
from resbench.model_spec import ModelSpec
from resbench.problems import UsageError
from resbench.providers.endpoints import variable

_FLAT_UP_TO = 30_000  # input tokens; longer calls may be in a dearer tier
_DEARER_TIERS = frozenset({"priority", "fast", "ultrafast"})
_SAMPLE = 1000  # tokens from which a rate is worked out


@dataclass(frozen=True)
class Price:
    """A model's rates in USD per million tokens. `listed` asks genai-prices, which is too slow to ask for each call."""

    input: float
    output: float
    cached: float
    cache_write: float
    listed: Callable[[Usage], float] | None = None

    def of(self, usage: Usage) -> float:
        """What a call cost, in USD."""
        fresh = usage.input - usage.cached - usage.cache_write
        is_special = usage.input > _FLAT_UP_TO or usage.cache_write_1h or usage.searches
        if self.listed and is_special and fresh >= 0 and 0 <= usage.cache_write_1h <= usage.cache_write:
            return round(self.listed(usage), 9)
        read = max(fresh, 0) * self.input + usage.cached * self.cached + usage.cache_write * self.cache_write
        return round((read + usage.output * self.output) / 1e6, 9)

    def at_most(self, input_tokens: int, output_tokens: int) -> float:
        """The most that a call with so many tokens can cost."""
        written = input_tokens if self.cache_write > self.input else 0
        return self.of(Usage(input_tokens, output_tokens, cache_write=written))


FREE = Price(0, 0, 0, 0)


def cost_of(result: ModelResponse | Failure, price: Price | None) -> float | None:
    """What a call cost in USD: what the service says, or else its tokens at this price. None if that is unknown."""
    usage = result.usage
    if usage and usage.cost is not None:
        return usage.cost
    if price and not (price.input or price.output):
        return 0
    if usage:
        return price.of(usage) if price else None
    if isinstance(result, Failure) and not result.maybe_billed:
        return 0
    return None


def price_of(model: ModelSpec, batch: bool = False) -> Price | None:
    """A model's price: the one that the environment states, or else the one that genai-prices lists."""
    if model.provider in IN_PROCESS:
        return FREE
    if stated := _stated_price(model.provider, batch):
        return stated
    if model.service.price_id is None:
        return None
    try:
        return _listed_price(model, _price_context(model, batch))
    except LookupError:
        return None


def _listed_price(model: ModelSpec, context: dict[str, str]) -> Price | None:
    """The rates that follow from what genai-prices charges for sample calls."""
    listed = partial(_listed_cost, model, context)
    sample = Usage(_SAMPLE, _SAMPLE)
    if _DEARER_TIERS.intersection(context.values()) and listed(sample) <= _listed_cost(model, {}, sample):
        return None  # the package lists only this model's standard rate
    per_million = 1e6 / _SAMPLE
    price = Price(
        input=listed(Usage(_SAMPLE, 0)) * per_million,
        output=listed(Usage(0, _SAMPLE)) * per_million,
        cached=listed(Usage(_SAMPLE, 0, cached=_SAMPLE)) * per_million,
        cache_write=listed(_cache_write(model)) * per_million,
        listed=listed,
    )
    if price.input or price.output or model.model.endswith(":free"):
        return price
    return None


def _price_context(model: ModelSpec, batch: bool) -> dict[str, str]:
    """The tier that the calls ask for, as genai-prices names it."""
    if batch:
        return {"processing": "batch"}
    context = {}
    for key in TIER_SETTINGS:
        if tier := model.request.get(key):
            context[key.replace("serviceTier", "service_tier")] = str(tier).lower()
    return context


def _cache_write(model: ModelSpec) -> Usage:
    """Tokens that are all written to the cache, for as long as the model's settings say."""
    is_for_an_hour = value_at(model.request, "cache_control.ttl") == "1h"
    return Usage(_SAMPLE, 0, cache_write=_SAMPLE, cache_write_1h=_SAMPLE if is_for_an_hour else 0)


def _stated_price(provider: str, batch: bool) -> Price | None:
    name = variable(provider, "PRICE")
    if not (stated := os.environ.get(name)):
        return None
    try:
        rates = [float(part) for part in stated.split(",")]
    except ValueError:
        rates = []
    if len(rates) != 2 or not all(0 <= rate < math.inf for rate in rates):
        raise UsageError(f"{name} must be two prices in USD per million tokens, input then output, as 2.00,12.00")
    share = 0.5 if batch else 1
    read = rates[0] * share
    return Price(input=read, output=rates[1] * share, cached=read, cache_write=read)


def _listed_cost(model: ModelSpec, context: dict[str, str], usage: Usage) -> float:
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cached,
        cache_write_tokens=usage.cache_write,
        cache_write_1h_tokens=usage.cache_write_1h,
        web_searches=usage.searches,
    )
    cost = genai_prices.calc_price(tokens, model.model, provider_id=model.service.price_id, price_context=context)
    return float(cost.total_price)
