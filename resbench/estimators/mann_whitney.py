"""`mann_whitney`: the rank test of two independent groups."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Self

from resbench.estimators.base import ROW_KEYS, Estimate, Estimator, FitOptions, Variable, Wording
from resbench.estimators.inference import Inference, tidy
from resbench.expressions import Expression
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node

if TYPE_CHECKING:
    from resbench.estimators.table import UnitTable


@dataclass(frozen=True, kw_only=True)
class MannWhitney(Estimator):
    """Whether a number tends to be larger where a test holds than where it does not. Its value is its p."""

    kind = "mann_whitney"
    keys = (*ROW_KEYS, "alternative", "split")
    parts = ("n", "p", "u", "effect", "n_true", "n_false")
    value_is = "p value"
    needs_one_row_per_unit = True

    number: Expression
    split: Expression

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        if not node.get("split"):
            fix = "add `split: TEST`, which is true for one group and false for the other"
            raise node[cls.kind].place.refuse("mann_whitney needs two groups", fix)
        return cls(number=expression(node[cls.kind]), split=expression(node["split"]), inference=Inference.load(node))

    @property
    def variables(self) -> tuple[Variable, ...]:
        return Variable("number", self.number, "number"), Variable("split", self.split, "truth")

    def describe(self, rows: str) -> Wording:
        return ["the Mann–Whitney test of ", self.number, f", between the {rows} where ", self.split, " and the rest"]

    def least_units(self, parts_read: Collection[str]) -> int:
        return 2

    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        from scipy.stats import mannwhitneyu

        numbers = table["number"].numbers
        is_true = table["split"].numbers == 1
        sizes = {"n_true": int(is_true.sum()), "n_false": int((~is_true).sum())}
        if 0 in sizes.values():
            return Estimate(parts=sizes, reason="one of its two groups is empty")
        found = mannwhitneyu(numbers[is_true], numbers[~is_true], alternative=self.inference.alternative)
        p = 1.0 if numbers.min() == numbers.max() else tidy(found.pvalue)
        u = Fraction(float(found.statistic))
        effect = 2 * u / (sizes["n_true"] * sizes["n_false"]) - 1
        return Estimate(p, {"p": p, "u": u, "effect": effect, **sizes})

    def cost(self, table: UnitTable, options: FitOptions) -> float:
        return 800 + len(table) / 4
