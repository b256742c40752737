"""`median`: the median of all rows."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from resbench.estimators.base import ROW_KEYS, Estimate, FitOptions, Number, Wording
from resbench.estimators.inference import INFERENCE_KEYS, MIN_BOOTSTRAP_UNITS, Inference, reads_bounds
from resbench.estimators.quantile import Quantile
from resbench.methods import MethodChange
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json
from resbench.version import SINCE_0_2

if TYPE_CHECKING:
    from resbench.estimators.table import UnitTable

_NEW_INTERVALS = MethodChange(
    SINCE_0_2,
    "The interval of a median is from order statistics or, if the protocol asks for a bootstrap, expanded percentiles.",
    frozenset({"low", "high"}),
)


@dataclass(frozen=True, kw_only=True)
class Median(Quantile):
    """The quantile at one half. Its bounds may also come from a bootstrap."""

    kind = "median"
    keys = (*ROW_KEYS, *INFERENCE_KEYS, "interval", "draws")
    changes = (_NEW_INTERVALS,)

    at: float = 0.5

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        inference = Inference.load(node)
        if inference.interval == "t":
            problems.add(node["interval"].place, "a median has no t interval", "remove it, or use `bootstrap`")
        if node.get("draws") and inference.interval is None:
            inference = replace(inference, interval="bootstrap")
        return cls(number=expression(node[cls.kind]), inference=inference)

    @property
    def settings(self) -> Json:
        return {}

    def describe(self, rows: str) -> Wording:
        return [f"the median, over {rows}, of ", self.number]

    def least_units(self, parts_read: Collection[str]) -> int:
        if self.inference.is_bootstrap and reads_bounds(parts_read):
            return MIN_BOOTSTRAP_UNITS
        return super().least_units(parts_read)

    def _with_bounds(self, value: Number, table: UnitTable, options: FitOptions) -> Estimate:
        from resbench.estimators.bootstrap import bootstrap_bounds
        from resbench.estimators.order_statistics import quantile_bounds

        low, high = quantile_bounds(table, self.at, self.inference.tail)
        reason = "the units are too few to bound a median" if low is None else None
        estimate = Estimate(value, self.inference.bounds(low, high), reason, method="order statistics")
        if self.inference.is_bootstrap:
            return estimate.with_bounds(bootstrap_bounds(self, table, options))
        return estimate

    def cost(self, table: UnitTable, options: FitOptions) -> float:
        from resbench.estimators.bootstrap import bootstrap_cost

        cost = super().cost(table, options)
        if self.inference.is_bootstrap and options.wants("low", "high"):
            cost += 3 * bootstrap_cost([table], self.inference, options)
        return cost
