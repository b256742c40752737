"""Bounds for a quantile that assume nothing about the shape of the data."""

from __future__ import annotations

import bisect

import numpy as np

from resbench.estimators.binomial import at_most
from resbench.estimators.inference import Inference, Interval
from resbench.estimators.student import effective_trials
from resbench.estimators.table import Column, UnitTable


def quantile_bounds(table: UnitTable, column: Column, at: float, inference: Inference) -> Interval:
    """The two values whose ranks the sign test just allows. A bound is None where the units are too few."""
    ranked = np.sort(column.numbers)
    size = len(ranked)
    is_below = column.numbers <= ranked[int(at * (size - 1))]
    trials = effective_trials(table, is_below.astype(float), inference.tail)

    def ruled_out(share: float) -> int:
        """How many ranks, counted from one end, are too extreme for the quantile that has this share before it."""
        return bisect.bisect_left(
            range(size), True, key=lambda rank: at_most(rank * trials / size, trials, share) > inference.tail
        )

    below = ruled_out(at)
    above = ruled_out(1 - at)
    return Interval(float(ranked[below - 1]) if below else None, float(ranked[-above]) if above else None)
