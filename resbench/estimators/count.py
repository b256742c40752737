"""`count`: the number of rows for which something is true."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from resbench.estimators.base import ROW_KEYS, Domain, Estimate, Estimator, FitOptions, Statistic, Variable, Wording
from resbench.expressions import Expression
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node

if TYPE_CHECKING:
    from resbench.estimators.table import UnitTable


@dataclass(frozen=True, kw_only=True)
class Count(Estimator):
    """The number of rows where a test holds."""

    kind = "count"
    keys = ROW_KEYS
    parts = ("n",)
    value_is = "count"
    takes_crossed_units = True
    can_resample = True
    pools_rows = True

    test: Expression

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        return cls(test=expression(node[cls.kind]))

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (Variable("test", self.test, "truth"),)

    def describe(self, rows: str) -> Wording:
        return [f"the number of {rows} where ", self.test]

    def limits(self, domains: Mapping[str, Domain]) -> Domain:
        return Domain(low=0)

    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        return Estimate(int(table["test"].numbers.sum()))

    def statistic(self, table: UnitTable) -> Statistic:
        hits = table.clusters.sums(table["test"].numbers)
        return lambda counts: counts @ hits

    def with_unseen(self, table: UnitTable, share: float) -> tuple[float, float]:
        least = float(table["test"].numbers.sum()) * (1 - share)
        return least, least + share * len(table)
