"""The bootstrap and the permutation test of a formula. Both recompute the metrics that it reads in each draw."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from resbench.analysis.dependencies import row_references
from resbench.analysis.evaluation import Evaluation
from resbench.analysis.folds import fold_in, formula_limits
from resbench.analysis.formulas import SeriesKey, formula_in_draws
from resbench.analysis.readings import reads_replies
from resbench.analysis.scorer import RowSource
from resbench.analysis.swaps import swaps_for
from resbench.analysis.tabulation import SWAP, GroupRows, varying_samples, with_samples
from resbench.estimators import bootstrap
from resbench.estimators.base import Estimate
from resbench.estimators.bootstrap import Series, SeriesDraws
from resbench.estimators.inference import MIN_BOOTSTRAP_UNITS, Inference, tidy
from resbench.estimators.table import Clusters, Column, Floats, Ints, UnitTable
from resbench.protocol.analysis_plan import RowMetric, ValueMetric

if TYPE_CHECKING:
    from resbench.analysis.estimation import EstimatedMetrics

_MOST_SERIES_MOVED = 10  # each doubles the corners that are tried


def bootstrap_formula(metric: ValueMetric, owner: Evaluation, figures: EstimatedMetrics) -> Estimate:
    """An estimate that holds only `low` and `high`, or the reason for none."""
    estimation = figures.estimation
    inference = metric.measure.inference
    options = estimation.options(metric)
    series = _series_read(metric, owner, figures, is_swapped=False)
    samples = varying_samples([each.table for each in series.values()])
    series = {key: Series(each.estimator, with_samples(each.table, samples)) for key, each in series.items()}
    members = list(series.values())
    if bootstrap.count_units(members) < MIN_BOOTSTRAP_UNITS:
        return Estimate(reason=bootstrap.TOO_FEW_UNITS)
    estimation.effort.spend(bootstrap.bootstrap_cost([each.table for each in members], inference, options))
    # Groups that the design fixed keep their sizes. Those that replies chose are as random as the replies.
    are_assigned = not any(
        reads_replies(part, estimation.protocol)
        for key in series
        for part in (*key.metric.by, key.metric.where)
        if part
    )
    draws = bootstrap.resample(members, min(inference.draws, options.most_draws), options.seed, are_assigned)
    values = formula_in_draws(metric, owner, dict(zip(series, draws, strict=True)), estimation.effort)
    limits = formula_limits(estimation.protocol.scoring, metric, estimation.domains)
    estimate = bootstrap.percentile_bounds(values, inference, members, limits)
    if estimate is None:
        return _constant_bounds(metric, owner, figures, series)
    if estimate.reason or inference.interval == "percentile":
        return estimate
    reached = _with_unseen_answers(metric, owner, figures, series)
    ends = [*reached[np.isfinite(reached)].tolist(), *(end for end in estimate.parts.values() if end is not None)]
    return replace(estimate, parts=inference.bounds(min(ends), max(ends)))


def _with_unseen_answers(
    metric: ValueMetric, owner: Evaluation, figures: EstimatedMetrics, series: Mapping[SeriesKey, Series]
) -> Floats:
    """The formula with one yes/no series after another moved as far as units that were missed by chance could.

    Near 0% or 100% the draws hardly vary, and say too little of that.
    """
    actual = [_actual(each) for each in series.values()]
    points = [actual]
    for number, each in enumerate(series.values()):
        domains = [column.domain for column in each.table.columns.values()]
        if all(domain.is_scale and domain.low >= -1 and domain.high <= 1 for domain in domains):
            share = _share_missed(bootstrap.count_units([each]), metric.measure.inference)
            for moved in each.estimator.with_unseen(each.table, share) or ():
                points.append([*actual[:number], moved, *actual[number + 1 :]])
    return _formula_at(np.array(points), metric, owner, figures, series)


def _actual(series: Series) -> float:
    return float(series.draw(np.ones((1, series.table.clusters.count))).values[0])


def _share_missed(units: int, inference: Inference) -> float:
    """The largest share of all units that a sample of this size could plausibly hold none of."""
    return float(1 - inference.tail ** (1 / units))


def _formula_at(
    points: Floats,
    metric: ValueMetric,
    owner: Evaluation,
    figures: EstimatedMetrics,
    series: Mapping[SeriesKey, Series],
) -> Floats:
    """The formula at each point, which has a value for each series."""
    drawn = {}
    for number, (key, each) in enumerate(series.items()):
        drawn[key] = SeriesDraws(points[:, number], np.full(len(points), len(each.table), dtype=float))
    return formula_in_draws(metric, owner, drawn, figures.estimation.effort)


def _series_read(
    metric: ValueMetric, owner: Evaluation, figures: EstimatedMetrics, is_swapped: bool
) -> dict[SeriesKey, Series]:
    """The groups that the formula reads, but for those with no rows."""
    groups_read: dict[tuple[str | None, RowMetric], set[str | None]] = {}
    for source, model, group, _ in row_references(owner.study.protocol.scoring, metric):
        assert isinstance(source, RowMetric)
        groups_read.setdefault((model or owner.model, source), set()).add(group)
    series = {}
    for model, source in sorted(groups_read, key=lambda key: (key[0] or "", key[1].name)):
        groups: Mapping[str | None, GroupRows]
        if is_swapped:
            swapped = RowSource(source, metric)
            groups = figures.estimation.tabulate(swapped, figures.sets(swapped, model)).groups
        else:
            groups = figures.fit(source, owner.study.of(model)).tabulation.groups
        for name in sorted(groups, key=str):
            if len(groups[name].table) and groups_read[model, source] & {name, None}:
                series[SeriesKey(model, source, name)] = Series(source.measure, groups[name].table)
    return series


def _constant_bounds(
    metric: ValueMetric, owner: Evaluation, figures: EstimatedMetrics, series: Mapping[SeriesKey, Series]
) -> Estimate:
    """For draws that do not vary: how far the formula would move if unlike units had been missed by chance."""
    inference = metric.measure.inference
    value = float(owner[metric.name].unwrap())
    unseen = _share_missed(min(bootstrap.count_units([each]) for each in series.values()), inference)
    choices = [each.estimator.with_unseen(each.table, unseen) or [_actual(each)] for each in series.values()]
    if sum(len(each) > 1 for each in choices) > _MOST_SERIES_MOVED:
        return Estimate(reason="its draws do not vary, and it reads too many groups to bound them")
    values = _formula_at(np.array(list(itertools.product(*choices))), metric, owner, figures, series)
    low = float(values.min())
    high = float(values.max())
    if not low <= value + 1e-9 * abs(value) or not high >= value - 1e-9 * abs(value):
        return Estimate(reason="its draws do not vary, and it could be undefined nearby")
    if unseen <= 0.5:  # the sign test shows the direction, so the bounds follow the rule for a mean difference
        halfway = value * (1 - unseen) / 2
        low = max(low, halfway) if value > 0 else low
        high = min(high, halfway) if value < 0 else high
    return Estimate(parts=inference.bounds(low, high), method="exact bounds for data that do not vary")


def permute_formula(metric: ValueMetric, owner: Evaluation, figures: EstimatedMetrics) -> Estimate:
    """An estimate that holds only `p`, or the reason for none. All the sets of a unit get the same swap."""
    estimation = figures.estimation
    inference = metric.measure.inference
    options = estimation.options(metric)
    series = _series_read(metric, owner, figures, is_swapped=True)
    if not series:
        return Estimate(reason="no row entered it")
    swaps = len(swaps_for(estimation.protocol, metric))
    labels, multiplicities = bootstrap.distinct_units([_with_swap_column(each.table) for each in series.values()])
    # Each arrangement of each kind of unit becomes a unit of its own, and a draw picks one for every real unit.
    arranged = []
    for each in series.values():
        table = bootstrap.with_units(each.table, labels)
        places = bootstrap.places_among(labels, table.clusters.labels) * swaps + table.groupings[SWAP].labels
        arranged.append(Series(each.estimator, replace(table, samples=(Clusters(places),))))
    draws = min(inference.draws, options.most_draws)
    estimation.effort.spend(500 + draws * len(labels) * swaps * len(series) / 300)
    step = bootstrap.draws_at_once(max(len(labels) * swaps, *(len(each.table) for each in arranged)))
    chunks = []
    for counts in _arrangements(multiplicities, swaps, draws, step, options.seed):
        chunks.append([each.draw(counts[:, each.table.clusters.distinct]) for each in arranged])
    drawn = dict(zip(series, map(SeriesDraws.joined, zip(*chunks, strict=True)), strict=True))
    values = formula_in_draws(metric, owner, drawn, estimation.effort)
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
    if is_spread and inference.alternative == "two-sided":
        values = np.abs(values)  # any difference makes a spread larger, so it has only one tail
    noise = 1e-9 * float(np.nanmax(np.abs(values)))
    greater = float(np.mean(~(values < values[0] - noise)))
    less = float(np.mean(~(values > values[0] + noise)))
    if is_spread and inference.alternative == "two-sided":
        return tidy(greater)
    return inference.p_value(greater, less)
