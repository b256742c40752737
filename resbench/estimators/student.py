"""The standard error of a mean over units, which may be weighted or crossed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from resbench.estimators.table import Clusters, Floats, UnitTable

_NOISE = 1e-12  # values that differ by less than this share of their size are equal
_SWEEPS = 10


def kish_count(weights: Floats) -> float:
    """How many units of equal weight would be as informative as these."""
    return float(weights.sum() ** 2 / (weights @ weights))


@dataclass(frozen=True)
class UnitMeans:
    """A value and a weight for each unit, or for each combination of crossed samples."""

    values: Floats
    weights: Floats
    samples: Sequence[Clusters] = ()  # where they are crossed, the member of each sample that each value has

    @staticmethod
    def of(table: UnitTable, numbers: Floats, is_pooled: bool = False) -> UnitMeans:
        """Averages the rows of each unit. Units count alike unless `is_pooled`, where rows do."""
        clusters = table.clusters
        row_weights = table.row_weights
        totals = clusters.sums(row_weights)
        values = clusters.sums(numbers * row_weights) / totals
        weights = totals if is_pooled else totals / clusters.sizes
        if len(table.samples) == 1:
            return UnitMeans(values, weights)
        samples = [Clusters(sample.labels[clusters.first_rows]) for sample in table.samples]
        return UnitMeans(values, weights, samples)

    @cached_property
    def shares(self) -> Floats:
        """The weights, scaled to add up to 1."""
        return self.weights / float(self.weights.sum())

    @cached_property
    def mean(self) -> float:
        """The weighted mean."""
        return float(self.shares @ self.values)

    @cached_property
    def count(self) -> float:
        """Kish's count of the values."""
        return kish_count(self.weights)

    @cached_property
    def noise(self) -> float:
        """The size of a difference that is only rounding."""
        return _NOISE * float(np.abs(self.values).max())

    @cached_property
    def vary(self) -> bool:
        """Whether the values differ by more than rounding."""
        return float(self.values.max() - self.values.min()) > self.noise

    def mirrored(self) -> UnitMeans:
        """The same with each sign changed, which turns an upper bound into a lower one."""
        return replace(self, values=-self.values)

    def of_largest_sample(self) -> UnitMeans:
        """Of crossed samples: the mean of each member of the one that has most."""
        largest = max(self.samples, key=lambda sample: sample.count)
        weights = largest.sums(self.weights)
        return UnitMeans(largest.sums(self.values * self.weights) / weights, weights)


@dataclass(frozen=True)
class StandardError:
    """The standard error of a mean, and its degrees of freedom."""

    size: float
    freedom: float

    def widening(self, tail: float) -> float:
        """How many times as wide Student's interval is as the normal one."""
        return float(stdtrit(self.freedom, tail) / ndtri(tail))


def standard_error(means: UnitMeans) -> StandardError:
    """Student's for one sample, and the quasi-F's for crossed ones. Each sample needs two members or more."""
    deviations = means.shares * (means.values - means.mean)
    if not means.samples:
        return StandardError(math.sqrt(_variance(deviations, means.shares)), max(means.count - 1, 1))
    variances = [_variance(sample.sums(deviations), sample.sums(means.shares)) for sample in means.samples]
    freedoms = [max(kish_count(sample.sums(means.shares)) - 1, 1) for sample in means.samples]
    residual, residual_freedom = _residual_variance(means)
    if max(variances) <= means.noise**2:
        return StandardError(math.sqrt(residual), residual_freedom)
    return quasi_f(np.array(variances), np.array(freedoms), residual, residual_freedom)


def quasi_f(variances: Floats, freedoms: Floats, residual: float, residual_freedom: float) -> StandardError:
    """Combines the variances that each of some crossed samples gives an estimate, with Satterthwaite's freedom.

    Each holds the residual variance too, which must count once. The result is never below the largest of them.
    """
    surplus = np.minimum((len(variances) - 1) * residual, variances.sum() - variances.max())
    variance = variances.sum() - surplus
    spread = (variances**2 / freedoms).sum() + surplus**2 / residual_freedom
    return StandardError(math.sqrt(variance), float(np.fmax(variance**2 / spread, freedoms.min())))


def _variance(deviations: Floats, shares: Floats) -> float:
    """Of a weighted mean, corrected for each unit's leverage. With equal shares it is s² / n."""
    return float((deviations**2 / np.maximum(1 - shares, _NOISE)).sum())


def _residual_variance(means: UnitMeans) -> tuple[float, float]:
    """What is left of the mean's variance once each sample's own effects are taken out, and its freedom."""
    size = len(means.values)
    freedom = size - 1 - sum(sample.count - 1 for sample in means.samples)
    if freedom < 1:
        return math.inf, math.inf  # one sample is nested in another, whose variance holds it whole
    residuals = means.values - means.mean
    for _ in range(_SWEEPS):
        for sample in means.samples:
            effects = sample.sums(means.shares * residuals) / sample.sums(means.shares)
            residuals = residuals - effects[sample.index]
    return float(((means.shares * residuals) ** 2).sum()) * size / freedom, freedom


def effective_trials(table: UnitTable, hits: Floats, tail: float) -> float:
    """How many independent yes/no trials these rows are worth, if a unit's rows could all be alike."""
    trials = max(kish_count(sample.sizes.astype(float)) for sample in table.samples)
    if len(table.samples) == 1:
        return trials
    means = UnitMeans.of(table, hits, is_pooled=True)
    error = standard_error(means)
    if not means.vary or not 0 < error.size < math.inf:
        return trials
    widening = error.widening(tail)
    return min(trials, means.mean * (1 - means.mean) / (widening * error.size) ** 2)
