"""What tokens cost. An unknown price is None, never 0."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from resbench.adapters import Failure, ModelResponse, Usage
from resbench.adapters.services import IN_PROCESS, service_of
from resbench.model_spec import ModelSpec
from resbench.problems import UsageError
from resbench.providers.endpoints import variable

_FLAT_UP_TO = 30_000  # input tokens; longer calls may be in a dearer tier


@dataclass(frozen=True)
class Price:
    """USD per million tokens."""

    input: float
    output: float
    cached: float
    cache_write: float
    tiered: Callable[[Mapping[str, int]], float] | None = None

    def of(self, usage: Usage | Mapping[str, int]) -> float:
        """What a call cost, in USD."""
        if isinstance(usage, Usage):
            # Anthropic's entries for an hour cost twice the input, and `counts` does not tell them from the others.
            extra = usage.cache_write_1h * max(2 * self.input - self.cache_write, 0) / 1e6
            return round(self.of(usage.counts()) + extra, 9)
        cached, written = usage.get("cached", 0), usage.get("cache_write", 0)
        fresh = usage["input"] - cached - written
        if self.tiered and usage["input"] > _FLAT_UP_TO and fresh >= 0:
            return round(self.tiered(usage), 9)
        read = max(fresh, 0) * self.input + cached * self.cached + written * self.cache_write
        return round((read + usage["output"] * self.output) / 1e6, 9)

    def at_most(self, input_tokens: int, output_tokens: int) -> float:
        written = input_tokens if self.cache_write > self.input else 0
        return self.of({"input": input_tokens, "output": output_tokens, "cache_write": written})


FREE = Price(0, 0, 0, 0)


def cost_of(result: ModelResponse | Failure, price: Price | None) -> float | None:
    """What a call cost in USD: what the service says, or else its tokens at this price. None if that is unknown."""
    usage = result.usage
    if usage and usage.cost is not None:
        return usage.cost
    if usage:
        return price.of(usage) if price else None
    if isinstance(result, Failure) and not result.maybe_billed:
        return 0
    if price and not (price.input or price.output):
        return 0
    return None


def price_of(model: ModelSpec, batch: bool = False) -> Price | None:
    if model.provider in IN_PROCESS:
        return FREE
    if stated := os.environ.get(name := variable(model.provider, "PRICE")):
        read, written = (rate / 2 if batch else rate for rate in _stated_rates(name, stated))
        return Price(read, written, read, read)
    if (provider := service_of(model.provider).price_id) is None:
        return None
    tier = "batch" if batch else model.request.get("service_tier")
    listed = partial(_listed, model.model, provider, tier if tier in ("batch", "flex", "priority") else None)
    try:
        read, written, cached, stored = (
            listed(usage) * 1000
            for usage in (
                {"input": 1000, "output": 0},
                {"input": 0, "output": 1000},
                {"input": 1000, "output": 0, "cached": 1000},
                {"input": 1000, "output": 0, "cache_write": 1000},
            )
        )
    except LookupError:
        return None
    return Price(read, written, cached, stored, listed) if read or written or model.model.endswith(":free") else None


def _stated_rates(name: str, stated: str) -> list[float]:
    try:
        rates = [float(part) for part in stated.split(",")]
    except ValueError:
        rates = []
    if len(rates) != 2 or not all(0 <= rate < math.inf for rate in rates):
        raise UsageError(f"{name} must be two prices in USD per million tokens, input then output, as 2.00,12.00")
    return rates


def _listed(model: str, provider: str, tier: str | None, usage: Mapping[str, int]) -> float:
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage["input"],
        output_tokens=usage["output"],
        cache_read_tokens=usage.get("cached", 0),
        cache_write_tokens=usage.get("cache_write", 0),
    )
    context = {"processing": tier} if tier else None
    return float(genai_prices.calc_price(tokens, model, provider_id=provider, price_context=context).total_price)
