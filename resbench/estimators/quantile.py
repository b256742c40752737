"""`quantile`: the value below which a given share of all rows lie."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

from resbench.estimators.base import (
    ROW_KEYS,
    Domain,
    Estimate,
    FitOptions,
    Number,
    NumberEstimator,
    Statistic,
    Wording,
)
from resbench.estimators.inference import INFERENCE_KEYS, Inference
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json

if TYPE_CHECKING:
    from resbench.estimators.table import UnitTable


@dataclass(frozen=True, kw_only=True)
class Quantile(NumberEstimator):
    """A quantile, interpolated as R and NumPy do by default, with bounds from order statistics."""

    kind = "quantile"
    keys: ClassVar[tuple[str, ...]] = (*ROW_KEYS, *INFERENCE_KEYS, "at")
    parts = ("n", "low", "high")
    takes_crossed_units = True
    can_resample = True
    pools_rows = True

    at: float

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        if not node.get("at"):
            raise node[cls.kind].place.refuse("it does not say which quantile", "add `at: 0.9`, or another share")
        return cls(number=expression(node[cls.kind]), at=node["at"].value, inference=Inference.load(node))

    @property
    def settings(self) -> Json:
        return {"at": self.at}

    def describe(self, rows: str) -> Wording:
        return [f"the {self.at:g} quantile, over {rows}, of ", self.number]

    def describe_inference(self, domains: Mapping[str, Domain]) -> str:
        return self.inference.describe("order statistics")

    def limits(self, domains: Mapping[str, Domain]) -> Domain:
        return Domain(domains["number"].low, domains["number"].high)

    def least_units(self, parts_read: Collection[str]) -> int:
        """A bound exists once it is unlikely that every unit lies on the other side of the quantile."""
        least = 1
        for part, share in (("low", 1 - self.at), ("high", self.at)):
            if part in parts_read:
                least = max(least, math.ceil(math.log(self.inference.tail, share)))
        return least

    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        from resbench.estimators.order_statistics import exact_quantile

        value = exact_quantile(table["number"], self.at)
        if not options.wants("low", "high"):
            return Estimate(value)
        return self._with_bounds(value, table, options)

    def _with_bounds(self, value: Number, table: UnitTable, options: FitOptions) -> Estimate:
        from resbench.estimators.order_statistics import quantile_bounds

        domain = table["number"].domain
        low, high = quantile_bounds(table, self.at, self.inference.tail)
        if low is None and domain.low > -math.inf:
            low = domain.low
        if high is None and domain.high < math.inf:
            high = domain.high
        reason = "the units are too few to bound this quantile on both sides" if None in (low, high) else None
        return Estimate(value, self.inference.bounds(low, high), reason, method="order statistics")

    def statistic(self, table: UnitTable) -> Statistic:
        from resbench.estimators.order_statistics import quantile_statistic

        return quantile_statistic(table, self.at)

    def cost(self, table: UnitTable, options: FitOptions) -> float:
        return 100 + len(table) / 5
