"""Quantiles of the column `number`, with bounds that assume nothing about the shape of the data."""

from __future__ import annotations

import bisect
import math

import numpy as np

from resbench.estimators.base import Number, Statistic
from resbench.estimators.binomial import at_most
from resbench.estimators.student import effective_trials
from resbench.estimators.table import Column, Floats, UnitTable
from resbench.expressions.values import exact


def exact_quantile(column: Column, at: float) -> Number:
    """The quantile as a fraction, so that rounding cannot decide a tie with a threshold."""
    ranked = column.codes[column.numbers.argsort()]
    position = exact(at) * (len(ranked) - 1)
    lower = exact(column.levels[ranked[math.floor(position)]])
    upper = exact(column.levels[ranked[math.ceil(position)]])
    value: Number = lower + (upper - lower) * (position % 1)
    return value


def quantile_statistic(table: UnitTable, at: float) -> Statistic:
    """The function that gives the quantile in each draw of the units."""
    order = table["number"].numbers.argsort()
    ranked = table["number"].numbers[order]
    units = table.clusters.index[order]

    def in_draws(counts: Floats) -> Floats:
        passed = counts.take(units, axis=1).cumsum(axis=1)
        position = at * (passed[:, -1:] - 1)
        lower = ranked[(passed > np.floor(position)).argmax(axis=1)]
        upper = ranked[(passed > np.ceil(position)).argmax(axis=1)]
        return np.asarray(lower + (upper - lower) * (position[:, 0] % 1))

    return in_draws


def quantile_bounds(table: UnitTable, at: float, tail: float) -> tuple[float | None, float | None]:
    """The two values whose ranks the sign test just allows. A bound is None where the units are too few."""
    numbers = table["number"].numbers
    ranked = np.sort(numbers)
    size = len(ranked)
    is_below = numbers <= ranked[int(at * (size - 1))]
    trials = effective_trials(table, is_below.astype(float), tail)

    def ruled_out(share: float) -> int:
        """How many ranks, counted from one end, are too extreme for the quantile that has this share before it."""
        return bisect.bisect(range(size), tail, key=lambda rank: at_most(rank * trials / size, trials, share))

    below = ruled_out(at)
    above = ruled_out(1 - at)
    low = float(ranked[below - 1]) if below else None
    high = float(ranked[-above]) if above else None
    return low, high
