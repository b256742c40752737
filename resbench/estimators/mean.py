"""`mean`: the mean of the units' means."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Self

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
from resbench.estimators.inference import INFERENCE_KEYS, MIN_BOOTSTRAP_UNITS, Inference, tidy
from resbench.expressions.values import exact
from resbench.methods import MethodChange
from resbench.problems import Problems
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json
from resbench.version import SINCE_0_2

if TYPE_CHECKING:
    from resbench.estimators.student import UnitMeans
    from resbench.estimators.table import UnitTable

_NEW_INTERVALS = MethodChange(
    SINCE_0_2,
    "The interval and test of a mean suit yes/no readings, rating scales, skewed numbers and data that do not vary.",
    frozenset({"low", "high", "p", "p_adjusted"}),
)
_MOST_EXACT_TERMS = 5000  # the common denominator of more could be huge


@dataclass(frozen=True, kw_only=True)
class Mean(NumberEstimator):
    """The mean of a number, averaged within each unit first. `mean_bounds` has its methods of inference."""

    kind = "mean"
    keys = (*ROW_KEYS, *INFERENCE_KEYS, "interval", "draws", "weight", "against", "equivalence")
    changes = (_NEW_INTERVALS,)
    takes_crossed_units = True
    can_resample = True

    against: float = 0
    states_against: bool = False  # the protocol has the key, and so asks for the test
    margin: float | None = None  # of equivalence to `against`

    @classmethod
    def load(cls, node: Node, problems: Problems) -> Self:
        inference = Inference.load(node)
        if node.get("draws") and not inference.is_bootstrap:
            fix = "add `interval: bootstrap`, or remove it"
            problems.add(node["draws"].place, "'draws' has no effect on this mean", fix)
        return cls(
            number=expression(node[cls.kind]),
            inference=inference,
            against=node.value_of("against", 0),
            states_against=bool(node.get("against")),
            margin=node.value_of("equivalence"),
        )

    @property
    def parts(self) -> tuple[str, ...]:
        usual = ("n", "low", "high", "p")
        return usual if self.margin is None else (*usual, "p_equivalent", "equivalent")

    @property
    def null_value(self) -> float:
        return self.against

    @property
    def settings(self) -> Json:
        settings = {"against": self.against, "equivalence": self.margin}
        return {key: value for key, value in settings.items() if value}

    def describe(self, rows: str) -> Wording:
        return [f"the mean, over {rows}, of ", self.number]

    def describe_inference(self, domains: Mapping[str, Domain]) -> str:
        domain = domains["number"]
        method = test = "Student's t"
        if self.inference.interval != "t" and domain.is_scale:
            method = f"Gaffke's bound for values from {domain.low:g} to {domain.high:g}"
            test = "the same bound"
            if domain.is_difference:
                method += ", moved past 0 where the test shows a direction"
                test = "Student's t or, where all differences have one size, the exact sign test"
        elif self.inference.interval != "t" and not domain.is_difference:
            method = test = "Student's t, with Hall's correction if the data are skewed"
        p_value = "Its p value, if a rule reads it," if self.is_descriptive(domains) else "Its p value"
        text = f"{self.inference.describe(method)} {p_value} is against {self.against:g}, from {test}."
        if self.margin is not None:
            text += (
                f" It is equivalent to {self.against:g} if two one-sided tests, each at"
                f" {tidy(1 - self.inference.level):g}, show that it is within {self.margin:g} of that."
            )
        return text

    def limits(self, domains: Mapping[str, Domain]) -> Domain:
        return Domain(domains["number"].low, domains["number"].high)

    def is_descriptive(self, domains: Mapping[str, Domain]) -> bool:
        """The test against 0 is for numbers that can have either sign, such as differences."""
        domain = domains["number"]
        return not self.states_against and not domain.low < 0 < domain.high

    def least_units(self, parts_read: Collection[str]) -> int:
        if self.inference.is_bootstrap:
            return MIN_BOOTSTRAP_UNITS
        return 2 if set(parts_read) - {"n"} else 1

    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        from resbench.estimators.bootstrap import bootstrap_bounds
        from resbench.estimators.student import UnitMeans

        means = UnitMeans.of(table, table["number"].numbers)
        value = _exact_mean(table, means)
        if not options.wants("low", "high", "p", "p_equivalent", "equivalent"):
            return Estimate(value)
        if len(means.values) < 2:
            return Estimate(value, reason="one unit gives no bounds and no test")
        estimate = self._infer(value, means, table["number"].domain)
        if self.inference.is_bootstrap and options.wants("low", "high"):
            return estimate.with_bounds(bootstrap_bounds(self, table, options))
        return estimate

    def _infer(self, value: Number, means: UnitMeans, domain: Domain) -> Estimate:
        from resbench.estimators.mean_bounds import lower_bound

        inference = self.inference
        is_student = inference.interval == "t"
        lower = lower_bound(means, domain, is_student)
        mirrored_domain = replace(domain, low=-domain.high, high=-domain.low)
        upper = lower_bound(means.mirrored(), mirrored_domain, is_student)
        low = lower.at(inference.tail)
        high = -upper.at(inference.tail)
        parts: dict[str, Number | None] = {"p": inference.p_value(lower.p(self.against), upper.p(-self.against))}
        if self.margin is not None:
            p = tidy(max(lower.p(self.against - self.margin), upper.p(-self.against - self.margin)))
            parts["p_equivalent"] = p
            parts["equivalent"] = p < tidy(1 - inference.level)
        if math.isinf(low):
            return Estimate(value, parts, "the units are too few to bound data that do not vary", method=lower.method)
        parts.update(inference.bounds(max(low, domain.low), min(high, domain.high)))
        return Estimate(value, parts, method=lower.method)

    def statistic(self, table: UnitTable) -> Statistic:
        from resbench.estimators.student import UnitMeans

        means = UnitMeans.of(table, table["number"].numbers)
        totals = means.values * means.weights
        return lambda counts: (counts @ totals) / (counts @ means.weights)

    def with_unseen(self, table: UnitTable, share: float) -> tuple[float, float]:
        from resbench.estimators.mean_bounds import unseen_step
        from resbench.estimators.student import UnitMeans

        domain = table["number"].domain
        mean = UnitMeans.of(table, table["number"].numbers).mean
        reach = math.inf if domain.is_scale else unseen_step(mean)
        return mean - share * min(reach, mean - domain.low), mean + share * min(reach, domain.high - mean)

    def cost(self, table: UnitTable, options: FitOptions) -> float:
        from resbench.estimators.bootstrap import bootstrap_cost

        cost = (300 if options.wants("low", "high", "p") else 80) + len(table) / 10
        if self.inference.is_bootstrap and options.wants("low", "high"):
            cost += bootstrap_cost([table], self.inference, options)
        return cost


def _exact_mean(table: UnitTable, means: UnitMeans) -> Number:
    """As a fraction where that is practical, so that rounding cannot decide a tie with a threshold."""
    import numpy as np

    column = table["number"]
    sizes = table.clusters.sizes[table.clusters.index]
    terms, counts = np.unique(sizes * len(column.levels) + column.codes, return_counts=True)
    if table.weights or len(terms) > _MOST_EXACT_TERMS:
        return tidy(means.mean)
    numerators: dict[int, int] = {}
    for term, count in zip(terms.tolist(), counts.tolist(), strict=True):
        size, code = divmod(term, len(column.levels))
        numerator, denominator = exact(column.levels[code]).as_integer_ratio()
        numerators[denominator * size] = numerators.get(denominator * size, 0) + numerator * count
    common = math.lcm(*numerators)
    total = sum(numerator * (common // denominator) for denominator, numerator in numerators.items())
    return Fraction(total, common * table.clusters.count)
