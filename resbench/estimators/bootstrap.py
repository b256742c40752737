"""Bounds from the draws of a bootstrap."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, stdtrit

from resbench.estimators.base import Domain, Estimate, Estimator, FitOptions
from resbench.estimators.inference import MIN_BOOTSTRAP_UNITS, Inference
from resbench.estimators.resampling import Series, count_units, resample
from resbench.estimators.student import quasi_f
from resbench.estimators.table import Floats, UnitTable

TOO_FEW_UNITS = f"a bootstrap needs {MIN_BOOTSTRAP_UNITS} or more units"


def bootstrap_bounds(estimator: Estimator, table: UnitTable, options: FitOptions) -> Estimate | None:
    """An estimate that holds only `low` and `high`, or the reason for none. None if the draws do not vary."""
    series = [Series(estimator, table)]
    if count_units(series) < MIN_BOOTSTRAP_UNITS:
        return Estimate(reason=TOO_FEW_UNITS)
    draws = resample(series, min(estimator.inference.draws, options.most_draws), options.seed)
    return percentile_bounds(draws[0].values, estimator.inference, series, estimator.limits(table.domains))


def bootstrap_cost(tables: Sequence[UnitTable], inference: Inference, options: FitOptions) -> float:
    """Roughly the microseconds that a bootstrap takes."""
    rows = sum(map(len, tables))
    draws = min(inference.draws, options.most_draws) * (2 * len(tables[0].samples) - 1)
    return 500 + rows / 5 + draws * (0.1 + min(rows, 2000) / 200)


def percentile_bounds(
    values: Floats, inference: Inference, series: Sequence[Series], limits: Domain
) -> Estimate | None:
    """As `bootstrap_bounds`, from the values that draws of these series gave."""
    defined = values[np.isfinite(values)]
    if len(defined) < (1 - inference.tail) * len(values):
        return Estimate(reason=f"it is undefined in {1 - len(defined) / len(values):.0%} of the bootstrap's draws")
    tail = inference.tail
    stretch = 1.0
    method = "percentile bootstrap"
    if (samples := len(series[0].table.samples)) > 1:
        blocks = np.split(values, samples + 1)
        stretch = _crossed_stretch(blocks, series, tail)
        defined = blocks[-1][np.isfinite(blocks[-1])]
        method = "bootstrap of crossed samples"
    elif inference.interval == "bootstrap":
        # Hesterberg's (2015) expansion: percentiles as far out as Student's t is, for the smallest sample read.
        units = min(each.table.clusters.count for each in series)
        if units < 2:
            return Estimate(reason="it reads a group that has one unit")
        # The draws of a smaller sample do not reach that far, so there the interval is stretched as well.
        reach = _student_reach(max(units, MIN_BOOTSTRAP_UNITS), tail)
        stretch = _student_reach(units, tail) / reach
        tail = float(ndtr(reach))
        method = "expanded percentile bootstrap"
    low, middle, high = np.quantile(defined, [tail, 0.5, 1 - tail]).tolist()
    low = max(limits.low, middle - stretch * (middle - low))
    high = min(limits.high, middle + stretch * (high - middle))
    scale = float(np.abs(defined).max())
    if high - low <= 1e-12 * max(scale, 1):
        return None
    # Rounding to the size of the draws turns the noise of a subtraction into 0.
    digits = 12 - max(0, math.ceil(math.log10(scale)))
    return Estimate(parts=inference.bounds(round(low, digits), round(high, digits)), method=method)


def _student_reach(units: int, tail: float) -> float:
    """Student's lower bound, in standard deviations of the bootstrap's draws."""
    return math.sqrt(units / (units - 1)) * float(stdtrit(units - 1, tail))


def _crossed_stretch(blocks: Sequence[Floats], series: Sequence[Series], tail: float) -> float:
    """How much wider the quasi-F's interval is than that of the last block, which takes no account of the samples."""
    samples = zip(*(each.table.samples for each in series), strict=True)
    sizes = [max(2, min(one.count for one in sample)) for sample in samples]
    total = max(2, *(each.table.clusters.count for each in series))
    variances = [_unbiased_variance(block, size) for block, size in zip(blocks[:-1], sizes, strict=True)]
    overall = _unbiased_variance(blocks[-1], total)
    if max(variances) <= 0 or overall <= 0:
        return 1.0
    residual = freedom = math.inf  # where one sample is nested in another
    if total > sum(sizes):
        explained = sum(variance * size for variance, size in zip(variances, sizes, strict=True))
        residual = max(0, (overall * total - explained) / (total - sum(sizes)))
        freedom = total - sum(sizes) + 1
    error = quasi_f(np.array(variances), np.array(sizes) - 1.0, residual, freedom)
    return error.size * error.widening(tail) / float(np.nanstd(blocks[-1]))


def _unbiased_variance(values: Floats, units: int) -> float:
    return float(np.nanvar(values)) * units / (units - 1)
