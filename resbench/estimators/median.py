"""`median`: the median of all rows."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Self

from resbench.estimators.base import ROW_KEYS, Domain, Estimate, Estimator, FitOptions, Variable, Wording
from resbench.estimators.inference import INFERENCE_KEYS, MIN_BOOTSTRAP_UNITS, Inference
from resbench.expressions import Expression
from resbench.expressions.values import exact
from resbench.methods import MethodChange
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node

if TYPE_CHECKING:
    from resbench.estimators.table import Floats, UnitTable

_NEW_INTERVALS = MethodChange(
    "0.2.0.dev0",
    "The interval of a median is from order statistics or, if the protocol asks for a bootstrap, expanded percentiles.",
    frozenset({"low", "high"}),
)


@dataclass(frozen=True, kw_only=True)
class Median(Estimator):
    """The median of a number, with bounds from order statistics."""

    kind = "median"
    keys = (*ROW_KEYS, *INFERENCE_KEYS, "interval", "draws")
    takes_crossed_units = True
    can_resample = True
    pools_rows = True

    number: Expression

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        inference = Inference.load(node)
        if inference.interval == "t":
            problems.add(node["interval"].place, "a median has no t interval", "remove it, or use `bootstrap`")
        if node.get("draws") and inference.interval is None:
            inference = replace(inference, interval="bootstrap")
        return cls(number=expression(node[cls.kind]), inference=inference)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (Variable("number", self.number, "number"),)

    @property
    def parts(self) -> tuple[str, ...]:
        return ("n", "low", "high")

    @property
    def changes(self) -> tuple[MethodChange, ...]:
        return (_NEW_INTERVALS,)

    def describe(self, rows: str) -> Wording:
        return [f"the median, over {rows}, of ", self.number]

    def describe_inference(self, domains: Mapping[str, Domain]) -> str:
        return self.inference.describe("order statistics")

    def limits(self, domains: Mapping[str, Domain]) -> Domain:
        return Domain(domains["number"].low, domains["number"].high)

    def least_units(self, parts_read: Collection[str]) -> int:
        if not {"low", "high"} & set(parts_read):
            return 1
        return MIN_BOOTSTRAP_UNITS if self.inference.is_bootstrap else math.ceil(-math.log2(self.inference.tail))

    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        from resbench.estimators.bootstrap import bootstrap_bounds
        from resbench.estimators.order_statistics import quantile_bounds

        column = table["number"]
        ranked = column.codes[column.numbers.argsort()]
        middle = (exact(column.levels[ranked[place]]) for place in ((len(table) - 1) // 2, len(table) // 2))
        value = Fraction(sum(middle), 2)
        if not options.wants("low", "high"):
            return Estimate(value)
        low, high = quantile_bounds(table, column, 0.5, self.inference)
        reason = "the units are too few to bound a median" if low is None else None
        estimate = Estimate(value, self.inference.bounds(low, high), reason, method="order statistics")
        if self.inference.is_bootstrap:
            return estimate.with_bounds(bootstrap_bounds(self, table, options))
        return estimate

    def resample(self, table: UnitTable, counts: Floats) -> Floats:
        import numpy as np

        if not len(table):
            return np.full(len(counts), np.nan)
        order = table["number"].numbers.argsort()
        ranked = table["number"].numbers[order]
        passed = counts[:, table.clusters.index[order]].cumsum(axis=1)
        sizes = passed[:, -1:]
        lower = ranked[(passed > (sizes - 1) // 2).argmax(axis=1)]
        upper = ranked[(passed > sizes // 2).argmax(axis=1)]
        return np.asarray((lower + upper) / 2)

    def cost(self, table: UnitTable, options: FitOptions) -> float:
        from resbench.estimators.bootstrap import bootstrap_cost

        cost = 100 + len(table) / 5
        if self.inference.is_bootstrap and options.wants("low", "high"):
            cost += 3 * bootstrap_cost([table], self.inference, options)
        return cost
