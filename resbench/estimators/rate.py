"""`rate`: the share of rows for which something is true."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Self

from resbench.estimators.base import ROW_KEYS, Domain, Estimate, Estimator, FitOptions, Statistic, Variable, Wording
from resbench.estimators.inference import INFERENCE_KEYS, Inference
from resbench.expressions import Expression
from resbench.methods import MethodChange
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json
from resbench.version import SINCE_0_2

if TYPE_CHECKING:
    from resbench.estimators.table import UnitTable

_KISH_COUNT = MethodChange(
    SINCE_0_2,
    "The interval of a rate allows for scenarios that give unequal numbers of replies.",
    frozenset({"low", "high"}),
)


@dataclass(frozen=True, kw_only=True)
class Rate(Estimator):
    """The share of rows where a test holds, with Clopper–Pearson bounds on the effective number of units."""

    kind = "rate"
    keys = (*ROW_KEYS, *INFERENCE_KEYS, "against")
    has_open_side = False
    changes = (_KISH_COUNT,)
    value_is = "share"
    takes_crossed_units = True
    can_resample = True
    pools_rows = True

    test: Expression
    against: float | None = None

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        against = node.value_of("against")
        if against is not None and not 0 < against < 1:
            problems.add(node["against"].place, f"a rate cannot be tested against {against}", "give a share, as 0.5")
        return cls(test=expression(node[cls.kind]), inference=Inference.load(node), against=against)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (Variable("test", self.test, "truth"),)

    @property
    def parts(self) -> tuple[str, ...]:
        return ("n", "low", "high") if self.against is None else ("n", "low", "high", "p")

    @property
    def null_value(self) -> float | None:
        return self.against

    @property
    def settings(self) -> Json:
        return {} if self.against is None else {"against": self.against}

    def describe(self, rows: str) -> Wording:
        return [f"the share of {rows} where ", self.test]

    def describe_inference(self, domains: Mapping[str, Domain]) -> str:
        text = self.inference.describe("the Clopper–Pearson method")
        if self.against is not None:
            text += f" Its p value is from the exact binomial test against {self.against:g}."
        return text

    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        hits = table["test"].numbers
        value = Fraction(int(hits.sum()), len(table))
        if not options.wants("low", "high", "p"):
            return Estimate(value)
        from resbench.estimators import binomial
        from resbench.estimators.student import effective_trials

        inference = self.inference
        trials = effective_trials(table, hits, inference.tail)
        successes = float(value * Fraction(trials))
        low, high = binomial.clopper_pearson(successes, trials, inference.tail)
        parts = {"low": low, "high": high}
        if inference.alternative == "less":
            parts["low"] = 0.0
        elif inference.alternative == "greater":
            parts["high"] = 1.0
        if self.against is not None:
            greater = binomial.at_least(successes, trials, self.against)
            less = binomial.at_most(successes, trials, self.against)
            parts["p"] = inference.p_value(greater, less)
        return Estimate(value, parts, method="Clopper–Pearson")

    def statistic(self, table: UnitTable) -> Statistic:
        hits = table.clusters.sums(table["test"].numbers)
        return lambda counts: (counts @ hits) / (counts @ table.clusters.sizes)

    def with_unseen(self, table: UnitTable, share: float) -> tuple[float, float]:
        least = float(table["test"].numbers.mean()) * (1 - share)
        return least, least + share
