"""`mcnemar`: the exact test of two paired yes/no readings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from resbench.estimators.base import ROW_KEYS, Estimate, Estimator, FitOptions, Variable, Wording
from resbench.estimators.inference import INFERENCE_KEYS, Inference
from resbench.expressions import Expression
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node

if TYPE_CHECKING:
    from resbench.estimators.table import UnitTable


@dataclass(frozen=True, kw_only=True)
class McNemar(Estimator):
    """The binomial test of the pairs in which only one reading holds. Its value is its p."""

    kind = "mcnemar"
    keys = (*ROW_KEYS, *INFERENCE_KEYS)
    parts = ("n", "p", "only_first", "only_second")
    value_is = "p value"
    needs_one_row_per_unit = True

    first: Expression
    second: Expression

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        first, second = map(expression, node[cls.kind])
        return cls(first=first, second=second, inference=Inference.load(node))

    @property
    def variables(self) -> tuple[Variable, ...]:
        return Variable("first", self.first, "truth"), Variable("second", self.second, "truth")

    def describe(self, rows: str) -> Wording:
        return [f"the exact McNemar test, over {rows}, of whether ", self.first, " against whether ", self.second]

    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        from resbench.estimators.binomial import at_least

        differences = table["first"].numbers - table["second"].numbers
        only_first = int((differences > 0).sum())
        only_second = int((differences < 0).sum())
        discordant = only_first + only_second
        p = self.inference.p_value(at_least(only_first, discordant, 0.5), at_least(only_second, discordant, 0.5))
        return Estimate(p, {"p": p, "only_first": only_first, "only_second": only_second})
