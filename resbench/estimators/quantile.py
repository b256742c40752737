"""`quantile`: the value below which a given share of all rows lie."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from resbench.estimators.base import ROW_KEYS, Domain, Estimate, Estimator, FitOptions, Variable, Wording
from resbench.estimators.inference import INFERENCE_KEYS, Inference
from resbench.expressions import Expression
from resbench.expressions.values import exact
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json

if TYPE_CHECKING:
    from resbench.estimators.table import Floats, UnitTable


@dataclass(frozen=True, kw_only=True)
class Quantile(Estimator):
    """A quantile, interpolated as R and NumPy do by default, with bounds from order statistics."""

    kind = "quantile"
    keys = (*ROW_KEYS, *INFERENCE_KEYS, "at")
    takes_crossed_units = True
    can_resample = True
    pools_rows = True

    number: Expression
    at: float

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        if not node.get("at"):
            raise node[cls.kind].place.refuse("it does not say which quantile", "add `at: 0.9`, or another share")
        return cls(number=expression(node[cls.kind]), at=node["at"].value, inference=Inference.load(node))

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (Variable("number", self.number, "number"),)

    @property
    def parts(self) -> tuple[str, ...]:
        return ("n", "low", "high")

    @property
    def settings(self) -> Json:
        return {"at": self.at}

    def canonical(self) -> Json:
        return {**super().canonical(), **self.settings}

    def describe(self, rows: str) -> Wording:
        return [f"the {self.at:g} quantile, over {rows}, of ", self.number]

    def describe_inference(self, domains: Mapping[str, Domain]) -> str:
        return self.inference.describe("order statistics")

    def limits(self, domains: Mapping[str, Domain]) -> Domain:
        return Domain(domains["number"].low, domains["number"].high)

    def least_units(self, parts_read: Collection[str]) -> int:
        """A bound exists once it is unlikely that every unit lies on the other side of the quantile."""
        shares = [share for part, share in (("low", 1 - self.at), ("high", self.at)) if part in parts_read]
        return max((math.ceil(math.log(self.inference.tail, share)) for share in shares), default=1)

    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        from resbench.estimators.order_statistics import quantile_bounds

        column = table["number"]
        ranked = column.codes[column.numbers.argsort()]
        position = exact(self.at) * (len(table) - 1)
        lower = exact(column.levels[ranked[math.floor(position)]])
        upper = exact(column.levels[ranked[math.ceil(position)]])
        value = lower + (upper - lower) * (position % 1)
        if not options.wants("low", "high"):
            return Estimate(value)
        low, high = quantile_bounds(table, column, self.at, self.inference)
        if low is None and column.domain.low > -math.inf:
            low = column.domain.low
        if high is None and column.domain.high < math.inf:
            high = column.domain.high
        reason = "the units are too few to bound this quantile on both sides" if None in (low, high) else None
        return Estimate(value, self.inference.bounds(low, high), reason, method="order statistics")

    def resample(self, table: UnitTable, counts: Floats) -> Floats:
        import numpy as np

        if not len(table):
            return np.full(len(counts), np.nan)
        order = table["number"].numbers.argsort()
        ranked = table["number"].numbers[order]
        passed = counts[:, table.clusters.index[order]].cumsum(axis=1)
        position = self.at * (passed[:, -1:] - 1)
        lower = ranked[(passed > np.floor(position)).argmax(axis=1)]
        upper = ranked[(passed > np.ceil(position)).argmax(axis=1)]
        return np.asarray(lower + (upper - lower) * (position[:, 0] % 1))

    def cost(self, table: UnitTable, options: FitOptions) -> float:
        return 100 + len(table) / 5
