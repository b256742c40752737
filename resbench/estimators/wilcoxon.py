"""`wilcoxon`: the signed-rank test of a number against 0."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

from resbench.estimators.base import (
    ROW_KEYS,
    Estimate,
    FitOptions,
    NumberEstimator,
    Wording,
)
from resbench.estimators.inference import tidy

if TYPE_CHECKING:
    from resbench.estimators.table import UnitTable

_MOST_ROWS_EXACT = 13  # SciPy is exact up to here whatever the ties, but by listing every pattern of signs


@dataclass(frozen=True, kw_only=True)
class Wilcoxon(NumberEstimator):
    """Whether a number, most often a paired difference, tends to lie on one side of 0. Its value is its p."""

    kind = "wilcoxon"
    keys = (*ROW_KEYS, "alternative")
    parts = ("n", "p", "w", "effect", "nonzero")
    value_is = "p value"
    needs_one_row_per_unit = True

    def describe(self, rows: str) -> Wording:
        return [f"the Wilcoxon signed-rank test, over {rows}, of ", self.number, " against 0"]

    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        from scipy.stats import rankdata, wilcoxon

        from resbench.estimators.ranks import tails_of_signed_ranks

        numbers = table["number"].numbers
        nonzero = numbers[numbers != 0]
        ranks = rankdata(abs(nonzero))
        w = Fraction(float(ranks[nonzero > 0].sum()))
        if len(nonzero) <= _MOST_ROWS_EXACT:
            p = self.inference.p_value(*tails_of_signed_ranks(ranks, float(w)))
        else:
            p = tidy(wilcoxon(numbers, alternative=self.inference.alternative).pvalue)
        effect = 4 * w / (len(ranks) * (len(ranks) + 1)) - 1 if len(ranks) else 0
        return Estimate(p, {"p": p, "w": w, "effect": effect, "nonzero": len(nonzero)})

    def cost(self, table: UnitTable, options: FitOptions) -> float:
        return 800 + len(table) / 3
