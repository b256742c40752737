"""The bootstrap of a formula, which recomputes the metrics that it reads in each draw."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from resbench.analysis.evaluation import Evaluation
from resbench.analysis.folds import formula_limits
from resbench.analysis.formula_draws import formula_in_draws, series_read
from resbench.analysis.readings import reads_replies
from resbench.analysis.tabulation import varying_samples, with_samples
from resbench.estimators import bootstrap, resampling
from resbench.estimators.base import Estimate
from resbench.estimators.inference import MIN_BOOTSTRAP_UNITS
from resbench.estimators.resampling import Series, SeriesDraws
from resbench.estimators.table import Floats
from resbench.protocol.analysis_plan import ValueMetric

if TYPE_CHECKING:
    from resbench.analysis.estimation import EstimatedMetrics

_MOST_SERIES_MOVED = 10  # each doubles the corners that are tried


def bootstrap_formula(metric: ValueMetric, owner: Evaluation, figures: EstimatedMetrics) -> Estimate:
    """An estimate that holds only `low` and `high`, or the reason for none."""
    return _FormulaBootstrap(metric, owner, figures).bounds()


class _FormulaBootstrap:
    """A formula, with the series that it reads."""

    def __init__(self, metric: ValueMetric, owner: Evaluation, figures: EstimatedMetrics) -> None:
        self._metric = metric
        self._owner = owner
        self._estimation = figures.estimation
        self._inference = metric.measure.inference
        read = series_read(metric, owner, figures, is_swapped=False)
        samples = varying_samples([each.table for each in read.values()])
        self._keys = list(read)
        self._series = [Series(each.estimator, with_samples(each.table, samples)) for each in read.values()]

    def bounds(self) -> Estimate:
        """The percentiles of the draws, widened where those hardly vary."""
        if resampling.count_units(self._series) < MIN_BOOTSTRAP_UNITS:
            return Estimate(reason=bootstrap.TOO_FEW_UNITS)
        estimation = self._estimation
        inference = self._inference
        options = estimation.options(self._metric)
        estimation.effort.spend(bootstrap.bootstrap_cost([each.table for each in self._series], inference, options))
        draws = min(inference.draws, options.most_draws)
        values = self._formula_in(resampling.resample(self._series, draws, options.seed, self._are_assigned()))
        limits = formula_limits(estimation.protocol.scoring, self._metric, estimation.domains)
        estimate = bootstrap.percentile_bounds(values, inference, self._series, limits)
        if estimate is None:
            return self._constant_bounds()
        if estimate.reason or inference.interval == "percentile":
            return estimate
        ends = [end for end in estimate.parts.values() if end is not None]
        ends += self._with_unseen_answers()
        return replace(estimate, parts=inference.bounds(min(ends), max(ends)))

    def _are_assigned(self) -> bool:
        """Whether the design fixed the groups, which then keep their sizes. Those that replies chose do not."""
        choosers = [part for key in self._keys for part in (*key.metric.by, key.metric.where) if part]
        return not any(reads_replies(part, self._estimation.protocol) for part in choosers)

    def _with_unseen_answers(self) -> list[float]:
        """The formula with one yes/no series after another moved as far as units that were missed by chance could.

        Near 0% or 100% the draws hardly vary, and say too little of that.
        """
        actual = list(map(_actual, self._series))
        points = [actual]
        for number, each in enumerate(self._series):
            domains = each.table.domains.values()
            if all(domain.is_scale and domain.low >= -1 and domain.high <= 1 for domain in domains):
                share = self._inference.share_unseen(resampling.count_units([each]))
                for moved in each.estimator.with_unseen(each.table, share) or ():
                    points.append([*actual[:number], moved, *actual[number + 1 :]])
        return [value for value in self._formula_at(points).tolist() if math.isfinite(value)]

    def _constant_bounds(self) -> Estimate:
        """For draws that do not vary: how far the formula would move if unlike units had been missed by chance."""
        value = float(self._owner[self._metric.name].unwrap())
        unseen = self._inference.share_unseen(min(resampling.count_units([each]) for each in self._series))
        choices = [each.estimator.with_unseen(each.table, unseen) or [_actual(each)] for each in self._series]
        if sum(len(each) > 1 for each in choices) > _MOST_SERIES_MOVED:
            return Estimate(reason="its draws do not vary, and it reads too many groups to bound them")
        values = self._formula_at(list(itertools.product(*choices)))
        low = float(values.min())
        high = float(values.max())
        noise = 1e-9 * abs(value)
        if not low - noise <= value <= high + noise:
            return Estimate(reason="its draws do not vary, and it could be undefined nearby")
        if unseen <= 0.5:  # the sign test shows the direction, so the bounds follow the rule for a mean difference
            halfway = value * (1 - unseen) / 2
            if value > 0:
                low = max(low, halfway)
            elif value < 0:
                high = min(high, halfway)
        return Estimate(parts=self._inference.bounds(low, high), method="exact bounds for data that do not vary")

    def _formula_at(self, points: Sequence[Sequence[float]]) -> Floats:
        """The formula at each point, which has a value for each series."""
        drawn = []
        for values, each in zip(np.array(points).T, self._series, strict=True):
            drawn.append(SeriesDraws(values, np.full(len(points), len(each.table), dtype=float)))
        return self._formula_in(drawn)

    def _formula_in(self, drawn: Sequence[SeriesDraws]) -> Floats:
        by_key = dict(zip(self._keys, drawn, strict=True))
        return formula_in_draws(self._metric, self._owner, by_key, self._estimation.effort)


def _actual(series: Series) -> float:
    return float(series.draw(np.ones((1, series.table.clusters.count))).values[0])
