"""The permutation test of a formula, which recomputes the metrics that it reads with conditions swapped."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from resbench.analysis.evaluation import Evaluation
from resbench.analysis.folds import fold_in
from resbench.analysis.formula_draws import formula_in_draws, series_read
from resbench.analysis.swaps import swaps_for
from resbench.analysis.tabulation import SWAP
from resbench.estimators import resampling
from resbench.estimators.base import Estimate
from resbench.estimators.inference import Inference, tidy
from resbench.estimators.resampling import Series
from resbench.estimators.table import Clusters, Column, Floats, Ints, UnitTable
from resbench.protocol.analysis_plan import ValueMetric

if TYPE_CHECKING:
    from resbench.analysis.estimation import EstimatedMetrics


def permute_formula(metric: ValueMetric, owner: Evaluation, figures: EstimatedMetrics) -> Estimate:
    """An estimate that holds only `p`, or the reason for none. All the sets of a unit get the same swap."""
    estimation = figures.estimation
    inference = metric.measure.inference
    options = estimation.options(metric)
    series = series_read(metric, owner, figures, is_swapped=True)
    if not series:
        return Estimate(reason="no row entered it")
    swaps = len(swaps_for(estimation.protocol, metric))
    labels, multiplicities = resampling.distinct_units([_with_swap_column(each.table) for each in series.values()])
    # Each arrangement of each kind of unit becomes a unit of its own, and a draw picks one for every real unit.
    arranged = []
    for each in series.values():
        table = resampling.with_units(each.table, labels)
        places = resampling.places_among(labels, table.clusters.labels) * swaps + table.groupings[SWAP].labels
        arranged.append(Series(each.estimator, replace(table, samples=(Clusters(places),))))
    draws = min(inference.draws, options.most_draws)
    estimation.effort.spend(500 + draws * len(labels) * swaps * len(series) / 300)
    step = resampling.draws_at_once(max(len(labels) * swaps, *(len(each.table) for each in arranged)))
    counts = _arrangements(multiplicities, swaps, draws, step, options.seed)
    drawn = resampling.draw_all(arranged, [each.table.clusters.distinct for each in arranged], counts)
    values = formula_in_draws(metric, owner, dict(zip(series, drawn, strict=True)), estimation.effort)
    if np.isnan(values[0]):
        return Estimate(reason="it could not be recomputed under swaps")
    is_spread = fold_in(estimation.protocol.scoring, metric, estimation.domains) is not None
    return Estimate(parts={"p": _p_value(values, inference, is_spread)}, method="permutation test")


def _with_swap_column(table: UnitTable) -> UnitTable:
    swaps = table.groupings[SWAP].labels
    known = range(int(swaps.max()) + 1)
    return replace(table, columns={**table.columns, SWAP: Column(swaps, known, np.array(known, dtype=float))})


def _arrangements(multiplicities: Ints, swaps: int, draws: int, step: int, seed: int) -> Iterator[Floats]:
    """How many units of each kind have each swap: first as they really are, then in each draw."""
    kinds = len(multiplicities)
    real = np.zeros((1, kinds * swaps))
    real[0, ::swaps] = multiplicities
    yield real
    random = np.random.RandomState(seed % 2**32)
    is_common = multiplicities > 8 * swaps  # such a kind is dealt out at once, and the rest unit by unit
    kind_of_rare = np.repeat(np.arange(kinds), np.where(is_common, 0, multiplicities))
    for start in range(0, draws, step):
        size = min(step, draws - start)
        picks = random.randint(swaps, size=(size, len(kind_of_rare)), dtype=np.int64)
        picks += (np.arange(size)[:, None] * kinds + kind_of_rare) * swaps
        counts = np.bincount(picks.ravel(), minlength=size * kinds * swaps).astype(float).reshape(size, kinds, swaps)
        for kind in np.flatnonzero(is_common):
            counts[:, kind] = random.multinomial(multiplicities[kind], [1 / swaps] * swaps, size=size)
        yield counts.reshape(size, -1)


def _p_value(values: Floats, inference: Inference, is_spread: bool) -> float:
    """The first value is the real one, and counts as a draw. So does any draw in which the formula is null."""
    has_one_tail = is_spread and inference.alternative == "two-sided"  # any difference makes a spread larger
    if has_one_tail:
        values = np.abs(values)
    noise = 1e-9 * float(np.nanmax(np.abs(values)))
    greater = float(np.mean(~(values < values[0] - noise)))
    less = float(np.mean(~(values > values[0] + noise)))
    if has_one_tail:
        return tidy(greater)
    return inference.p_value(greater, less)
