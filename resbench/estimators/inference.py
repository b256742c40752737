"""The settings that bounds and tests share."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, SupportsFloat

from resbench.source.strict_yaml import Node
from resbench.text import Json

INFERENCE_KEYS = ("level", "alternative")
MIN_BOOTSTRAP_UNITS = 10

Alternative = Literal["two-sided", "greater", "less"]


def tidy(number: SupportsFloat) -> float:
    """Twelve significant digits, so that floating-point noise cannot decide a tie with a threshold."""
    return float(f"{float(number):.12g}") + 0.0


def tidy_coefficient(number: SupportsFloat) -> float:
    """Twelve decimal places, which also turns the noise in a coefficient of 0 into 0."""
    return round(float(number), 12) + 0.0


def reads_bounds(parts_read: Collection[str]) -> bool:
    """Whether one of these parts is a bound."""
    return "low" in parts_read or "high" in parts_read


@dataclass(frozen=True)
class Inference:
    """The level, the side and the method that a protocol asks for."""

    level: float = 0.95
    alternative: Alternative = "two-sided"
    interval: Literal["t", "bootstrap", "percentile"] | None = None  # None for the kind's own
    draws: int = 10_000

    @staticmethod
    def load(node: Node) -> Inference:
        """Reads the keys from a metric's mapping."""
        return Inference(
            level=node.value_of("level", 0.95),
            alternative=node.value_of("alternative", "two-sided"),
            interval=node.value_of("interval"),
            draws=int(node.value_of("draws", 10_000)),
        )

    def canonical(self) -> Json:
        """The settings that differ from the defaults."""
        defaults = {"level": 0.95, "alternative": "two-sided", "interval": None, "draws": 10_000}
        return {key: getattr(self, key) for key, default in defaults.items() if getattr(self, key) != default}

    @property
    def is_bootstrap(self) -> bool:
        """Whether the protocol names a bootstrap."""
        return self.interval in ("bootstrap", "percentile")

    @property
    def tail(self) -> float:
        """The chance that one bound may miss."""
        return (1 - self.level) / (2 if self.alternative == "two-sided" else 1)

    def bounds(self, low: SupportsFloat | None, high: SupportsFloat | None) -> dict[str, float | None]:
        """The parts `low` and `high`, tidied, with the open side of a one-sided interval null."""
        return {
            "low": None if low is None or self.alternative == "less" else tidy(low),
            "high": None if high is None or self.alternative == "greater" else tidy(high),
        }

    def p_value(self, greater: float, less: float) -> float:
        """The p for this alternative, from those of the two one-sided tests."""
        if self.alternative == "two-sided":
            return tidy(min(1.0, 2 * min(greater, less)))
        return tidy(greater if self.alternative == "greater" else less)

    def p_of_extreme(self, value: float, chance: float) -> float:
        """The p of data that lie as far as they can on the side of `value`, which has this chance under the null."""
        greater = chance if value > 0 else 1
        less = chance if value < 0 else 1
        return self.p_value(greater, less)

    def share_unseen(self, units: int) -> float:
        """The largest share of all units that a sample of this size could plausibly hold none of."""
        return float(1 - self.tail ** (1 / units))

    def describe(self, method: str) -> str:
        """A sentence on the interval. A bootstrap that the protocol names replaces `method`."""
        if self.is_bootstrap:
            kind = "an expanded percentile" if self.interval == "bootstrap" else "a percentile"
            method = f"{kind} bootstrap of {self.draws:,} draws"
        return f"Its {100 * self.level:g}% interval is from {method}."
