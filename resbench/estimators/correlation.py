"""`correlation`: how closely two numbers go together."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

from resbench.estimators.base import ROW_KEYS, Domain, Estimate, Estimator, FitOptions, Number, Variable, Wording
from resbench.estimators.inference import INFERENCE_KEYS, Inference, tidy, tidy_coefficient
from resbench.expressions import Expression
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json

if TYPE_CHECKING:
    from resbench.estimators.table import Floats, UnitTable

_NAMES = {"pearson": "Pearson's correlation", "spearman": "Spearman's rank correlation", "kendall": "Kendall's tau-b"}
_LEAST_ROWS = 5
_MOST_ROWS_PERMUTED = 8


@dataclass(frozen=True, kw_only=True)
class Correlation(Estimator):
    """Pearson's, Spearman's or Kendall's coefficient, with bounds on Fisher's scale."""

    kind = "correlation"
    keys = (*ROW_KEYS, *INFERENCE_KEYS, "method")
    parts = ("n", "low", "high", "p")
    null_value = 0
    needs_one_row_per_unit = True

    first: Expression
    second: Expression
    method: Literal["pearson", "spearman", "kendall"] = "pearson"

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        first, second = map(expression, node[cls.kind])
        method = node.value_of("method", "pearson")
        return cls(first=first, second=second, method=method, inference=Inference.load(node))

    @property
    def variables(self) -> tuple[Variable, ...]:
        return Variable("first", self.first, "number"), Variable("second", self.second, "number")

    def canonical(self) -> Json:
        form = super().canonical()
        return form if self.method == "pearson" else {**form, "method": self.method}

    def describe(self, rows: str) -> Wording:
        return [f"{_NAMES[self.method]}, over {rows}, of ", self.first, " with ", self.second]

    def describe_inference(self, domains: Mapping[str, Domain]) -> str:
        return self.inference.describe("Fisher's z") + " Its p value is against 0."

    def limits(self, domains: Mapping[str, Domain]) -> Domain:
        return Domain(-1, 1)

    def least_units(self, parts_read: Collection[str]) -> int:
        return _LEAST_ROWS if set(parts_read) - {"n"} else 2

    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        from scipy import stats

        first = table["first"].numbers
        second = table["second"].numbers
        if first.min() == first.max() or second.min() == second.max():
            return Estimate(reason="one of its two numbers does not vary")
        test = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}[self.method]
        found = test(first, second, alternative=self.inference.alternative)  # type: ignore[operator]
        value = tidy_coefficient(found.statistic)
        if len(table) < _LEAST_ROWS:
            return Estimate(value, reason=f"bounds and a test need {_LEAST_ROWS} or more units")
        parts: dict[str, Number | None] = dict(self.inference.bounds(*self._bounds(value, first, second)))
        if options.wants("p"):
            parts["p"] = self._p(first, second, float(found.pvalue), value)
        return Estimate(value, parts, method=f"{_NAMES[self.method]}, with Fisher's z")

    def _bounds(self, value: float, first: Floats, second: Floats) -> tuple[float, float]:
        """Bounds on Fisher's scale.

        The variances for ranks are those of Bonett and Wright (2000), and of Fieller, Hartley and Pearson (1957).
        """
        from scipy.special import ndtri

        from resbench.estimators.ranks import widening_by_ties

        rows = len(first)
        variance = 1 / (rows - 3)
        if self.method == "spearman":
            variance *= 1 + value**2 / 2
        elif self.method == "kendall":
            variance = 0.437 / (rows - 4) * widening_by_ties(first) * widening_by_ties(second)
        reach = -float(ndtri(self.inference.tail)) * math.sqrt(variance)
        # A perfect correlation is infinite on Fisher's scale, so it is bounded as if one more row had disagreed.
        centre = math.atanh(value * (rows - 1) / (rows + 1) if abs(value) == 1 else value)
        return min(value, math.tanh(centre - reach)), max(value, math.tanh(centre + reach))

    def _is_exact(self, rows: int) -> bool:
        return self.method != "pearson" and rows <= _MOST_ROWS_PERMUTED

    def _p(self, first: Floats, second: Floats, approximate: float, value: float) -> float:
        """The library's p, but where ranks are few or the correlation is perfect, that of all orders of the rows."""
        from resbench.estimators import ranks

        if self._is_exact(len(first)):
            return self.inference.p_value(*ranks.tails_of_correlation(first, second, self.method))
        if abs(value) == 1:
            return self.inference.p_of_extreme(value, ranks.chance_of_same_order(first))
        return tidy(approximate)

    def cost(self, table: UnitTable, options: FitOptions) -> float:
        cost = 800 + len(table) / 3
        if self._is_exact(len(table)):
            cost += math.factorial(len(table)) / 8
        return cost
