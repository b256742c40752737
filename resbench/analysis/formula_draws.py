"""Evaluates a formula with the metrics that it reads replaced by their values in many draws."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from jinja2 import nodes

from resbench.analysis.dependencies import reference_of, row_references
from resbench.analysis.effort import Effort
from resbench.analysis.evaluation import Evaluation
from resbench.analysis.measures import Groups, Parts
from resbench.analysis.scorer import RowSource
from resbench.analysis.tabulation import GroupRows
from resbench.estimators.resampling import Series, SeriesDraws
from resbench.estimators.table import Floats
from resbench.expressions import EvaluationError
from resbench.expressions.syntax import path_of
from resbench.expressions.values import NUMBERS
from resbench.protocol.analysis_plan import RowMetric, ValueMetric

if TYPE_CHECKING:
    from resbench.analysis.estimation import EstimatedMetrics

_SUMS_AND_PRODUCTS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


class SeriesKey(NamedTuple):
    """Names a series: one group of one metric of one model."""

    model: str | None
    metric: RowMetric
    group: str | None


def series_read(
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


def formula_in_draws(
    metric: ValueMetric, owner: Evaluation, drawn: Mapping[SeriesKey, SeriesDraws], effort: Effort
) -> Floats:
    """The formula's value in each draw, with NaN for null."""
    values = _as_arrays(metric.measure.formula.tree, owner, drawn)
    if values is not None:
        return values
    table = np.column_stack([array for draws in drawn.values() for array in (draws.values, draws.sizes)])
    known: dict[bytes, float] = {}
    values = np.empty(len(table))
    for number, row in enumerate(table):
        key = row.tobytes()
        if key not in known:
            known[key] = _in_one_draw(metric, owner, list(drawn), row.tolist())
        values[number] = known[key]
    effort.spend(len(table) + len(known) * (10 + 10 * len(drawn)))
    return values


def _as_arrays(node: nodes.Node, owner: Evaluation, drawn: Mapping[SeriesKey, SeriesDraws]) -> Floats | None:
    """All the draws at once, if the formula only adds, subtracts and multiplies metrics, and divides by fixed numbers.

    In those steps NaN spreads just as null does. Anything else goes through the language's own evaluation.
    """
    if isinstance(node, nodes.BinExpr) and node.operator in _SUMS_AND_PRODUCTS:
        left = _as_arrays(node.left, owner, drawn)
        right = _as_arrays(node.right, owner, drawn)
        return None if left is None or right is None else np.asarray(_SUMS_AND_PRODUCTS[node.operator](left, right))
    match node:
        case nodes.Div(left=dividend, right=nodes.Const(value=int() | float() as divisor)) if divisor:
            values = _as_arrays(dividend, owner, drawn)
            return None if values is None else values / divisor
    if isinstance(node, nodes.Const) and isinstance(node.value, int | float):
        return np.full(len(next(iter(drawn.values())).values), float(node.value))
    path = path_of(node)
    reference = reference_of(owner.study.protocol.scoring, owner.scheme, path) if path else None
    if reference is None or reference.part is not None:
        return None
    if reference.model:
        owner = owner.study.models[reference.model]
    if isinstance(reference.metric, ValueMetric):
        return _as_arrays(reference.metric.measure.formula.tree, owner, drawn)
    assert isinstance(reference.metric, RowMetric)
    draws = drawn.get(SeriesKey(owner.model, reference.metric, reference.group))
    return draws.values if draws else None


def _in_one_draw(metric: ValueMetric, owner: Evaluation, keys: Sequence[SeriesKey], numbers: Sequence[float]) -> float:
    """The formula's value, where `numbers` has the value and then the n of each series."""
    figures: dict[tuple[str | None, str], dict[Any, Parts]] = {}
    for key, value, size in zip(keys, numbers[::2], numbers[1::2], strict=True):
        # Fifteen digits, so that two values that are equal but for rounding differ by exactly 0.
        parts = Parts(None if math.isnan(value) else float(f"{value:.15g}"), n=round(size))
        figures.setdefault((key.model, key.metric.name), {})[key.group] = parts
    try:
        value = _Drawn(owner, figures)[metric.name].unwrap()
        return float(value) if isinstance(value, NUMBERS) else np.nan
    except (EvaluationError, OverflowError):
        return np.nan


class _Drawn(dict[str, Any]):
    """The names of an evaluation, as they are in one draw."""

    def __init__(self, real: Evaluation, figures: Mapping[tuple[str | None, str], Mapping[Any, Parts]]) -> None:
        self._real = real
        self._figures = figures

    def __missing__(self, name: str) -> Any:
        real = self._real
        if name == "models":
            return {model: _Drawn(member, self._figures) for model, member in real["models"].items()}
        metric = real.scheme.metrics.get(name)
        if metric is None:
            return real[name]
        if isinstance(metric, ValueMetric):
            return Parts(metric.measure.formula(self))
        groups = self._figures.get((real.model, name), {})
        return Groups(groups) if metric.has_groups else groups.get(None)
