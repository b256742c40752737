"""The bootstrap of a formula, which recomputes the metrics that it reads in each draw."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from resbench.analysis.evaluation import Evaluation
from resbench.analysis.folds import formula_limits
from resbench.analysis.formulas import SeriesKey, formula_in_draws
from resbench.analysis.readings import reads_replies
from resbench.analysis.series import series_read
from resbench.analysis.tabulation import varying_samples, with_samples
from resbench.estimators import bootstrap, resampling
from resbench.estimators.base import Estimate
from resbench.estimators.inference import MIN_BOOTSTRAP_UNITS, Inference
from resbench.estimators.resampling import Series, SeriesDraws
from resbench.estimators.table import Floats
from resbench.protocol.analysis_plan import ValueMetric

if TYPE_CHECKING:
    from resbench.analysis.estimation import EstimatedMetrics

_MOST_SERIES_MOVED = 10  # each doubles the corners that are tried


def bootstrap_formula(metric: ValueMetric, owner: Evaluation, figures: EstimatedMetrics) -> Estimate:
    """An estimate that holds only `low` and `high`, or the reason for none."""
    estimation = figures.estimation
    inference = metric.measure.inference
    options = estimation.options(metric)
    series = series_read(metric, owner, figures, is_swapped=False)
    samples = varying_samples([each.table for each in series.values()])
    series = {key: Series(each.estimator, with_samples(each.table, samples)) for key, each in series.items()}
    members = list(series.values())
    if resampling.count_units(members) < MIN_BOOTSTRAP_UNITS:
        return Estimate(reason=bootstrap.TOO_FEW_UNITS)
    estimation.effort.spend(bootstrap.bootstrap_cost([each.table for each in members], inference, options))
    # Groups that the design fixed keep their sizes. Those that replies chose are as random as the replies.
    are_assigned = not any(
        reads_replies(part, estimation.protocol)
        for key in series
        for part in (*key.metric.by, key.metric.where)
        if part
    )
    draws = resampling.resample(members, min(inference.draws, options.most_draws), options.seed, are_assigned)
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
            share = _share_missed(resampling.count_units([each]), metric.measure.inference)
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


def _constant_bounds(
    metric: ValueMetric, owner: Evaluation, figures: EstimatedMetrics, series: Mapping[SeriesKey, Series]
) -> Estimate:
    """For draws that do not vary: how far the formula would move if unlike units had been missed by chance."""
    inference = metric.measure.inference
    value = float(owner[metric.name].unwrap())
    unseen = _share_missed(min(resampling.count_units([each]) for each in series.values()), inference)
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
