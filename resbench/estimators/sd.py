"""`sd`: the standard deviation of all rows."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from resbench.estimators.base import (
    ROW_KEYS,
    Domain,
    Estimate,
    FitOptions,
    NumberEstimator,
    Statistic,
    Wording,
)
from resbench.estimators.inference import INFERENCE_KEYS, reads_bounds, tidy

if TYPE_CHECKING:
    from resbench.estimators.table import Floats, UnitTable

_LEAST_UNITS = 5


@dataclass(frozen=True, kw_only=True)
class StandardDeviation(NumberEstimator):
    """The sample standard deviation of a number. Its bounds are those of the mean squared deviation, over units."""

    kind = "sd"
    keys = (*ROW_KEYS, *INFERENCE_KEYS)
    parts = ("n", "low", "high")
    takes_crossed_units = True
    can_resample = True
    pools_rows = True

    def describe(self, rows: str) -> Wording:
        return [f"the standard deviation, over {rows}, of ", self.number]

    def describe_inference(self, domains: Mapping[str, Domain]) -> str:
        return self.inference.describe(_method(domains["number"]))

    def limits(self, domains: Mapping[str, Domain]) -> Domain:
        return Domain(low=0)

    def least_units(self, parts_read: Collection[str]) -> int:
        return _LEAST_UNITS if reads_bounds(parts_read) else 1

    def fit(self, table: UnitTable, options: FitOptions) -> Estimate:
        column = table["number"]
        if len(table) < 2:
            return Estimate(reason="one row has no spread")
        varies = column.numbers.min() < column.numbers.max()
        value = tidy(column.numbers.std(ddof=1)) if varies else 0.0
        if not options.wants("low", "high"):
            return Estimate(value)
        if max(sample.count for sample in table.samples) < _LEAST_UNITS:
            return Estimate(value, reason=f"bounds need {_LEAST_UNITS} or more units")
        if column.domain.is_scale:
            low, high = _bounds_on_scale(table, self.inference.tail)
        elif varies:
            low, high = _bounds_on_logs(table, self.inference.tail)
        else:
            return Estimate(value, reason="numbers that do not vary and have no known range give no bounds")
        bounds = self.inference.bounds(min(value, math.sqrt(low)), max(value, math.sqrt(high)))
        return Estimate(value, bounds, method=_method(column.domain))

    def statistic(self, table: UnitTable) -> Statistic:
        import numpy as np

        numbers = table["number"].numbers
        deviations = numbers - numbers[0]  # smaller numbers lose less to rounding
        totals = table.clusters.sums(deviations)
        squares = table.clusters.sums(deviations**2)

        def in_draws(counts: Floats) -> Floats:
            sizes = counts @ table.clusters.sizes
            about_mean = counts @ squares - (counts @ totals) ** 2 / sizes
            return np.asarray(np.sqrt(np.maximum(about_mean, 0) / (sizes - 1)))

        return in_draws

    def cost(self, table: UnitTable, options: FitOptions) -> float:
        return 400 + len(table) / 5


def _method(domain: Domain) -> str:
    return "Gaffke's bound on the squared deviations" if domain.is_scale else "Student's t on the log of the variance"


def _bounds_on_scale(table: UnitTable, tail: float) -> tuple[float, float]:
    """For the variance. They allow for unseen units at the mean, and at the far end of the scale."""
    from resbench.estimators.mean_bounds import lower_bound
    from resbench.estimators.student import UnitMeans

    column = table["number"]
    mean = float(column.numbers.mean())
    farthest = max(mean - column.domain.low, column.domain.high - mean) ** 2
    squares = UnitMeans.of(table, (column.numbers - mean) ** 2, is_pooled=True)
    low = lower_bound(squares, Domain(0, farthest, is_scale=True)).at(tail)
    high = -lower_bound(squares.mirrored(), Domain(-farthest, 0, is_scale=True)).at(tail)
    units = min(sample.count for sample in table.samples)
    widest = (column.domain.high - column.domain.low) ** 2 / 4
    return max(low, 0), min(high * units / max(units - 1, 1), widest)


def _bounds_on_logs(table: UnitTable, tail: float) -> tuple[float, float]:
    """For the variance, after Bonett (2006). The error is never taken to be less than that of normal numbers."""
    from scipy.special import ndtri, stdtrit

    from resbench.estimators.student import UnitMeans, standard_error

    numbers = table["number"].numbers
    squares = UnitMeans.of(table, (numbers - numbers.mean()) ** 2, is_pooled=True)
    error = standard_error(squares)
    size = math.sqrt(2 / (len(table) - 1))
    if error.size < math.inf:
        size = max(size, error.size / squares.mean)
    units = max(squares.count, _LEAST_UNITS)
    stretch = units / (units + max(float(ndtri(tail)), 1 - _LEAST_UNITS))
    reach = -float(stdtrit(error.freedom, tail)) * size
    variance = float(numbers.var(ddof=1))
    return variance * math.exp(-reach), stretch * variance * math.exp(stretch * reach)
