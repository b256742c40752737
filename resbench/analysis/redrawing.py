"""The bootstrap of a `value`: the metrics that it reads are recomputed in each draw."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from resbench.analysis.bootstrap import Draws, Resampling, percentiles
from resbench.analysis.measures import Groups, Parts
from resbench.analysis.statistics import Bounds
from resbench.analysis.tally import Values
from resbench.expressions import EvaluationError
from resbench.expressions.values import PYTHON_ERRORS
from resbench.protocol.analysis_plan import Metric

if TYPE_CHECKING:
    from resbench.analysis.reckoning import Reckoning, Scope

_FAILURES = (*PYTHON_ERRORS, EvaluationError)


class _Series(NamedTuple):
    member: Reckoning
    metric: Metric
    group: str | None


def bounds_of_value(scope: Scope, metric: Metric) -> Bounds:
    method = scope.method
    leaves = sorted(set(_leaves(scope, metric)), key=lambda pair: (pair[0].name, pair[1].name))
    series = [
        _Series(member, leaf, group) for member, leaf in leaves for group in sorted(member.samples(leaf), key=str)
    ]
    resampling = Resampling(_clusters(scope, series), [each.metric.kind for each in series], method, metric)
    if not resampling.is_enough:
        return None, None

    def compute(pick: Callable[[Draws], Any]) -> Any:
        drawn: dict[tuple[Scope, str], dict[Any, Parts]] = {}
        for each, values, sizes in zip(series, resampling.values, resampling.sizes, strict=True):
            drawn.setdefault((each.member, each.metric.name), {})[each.group] = Parts(pick(values), n=pick(sizes))
        return _Drawn(scope, drawn)[metric.name].unwrap()

    # Plain arithmetic works on all the draws at once. The rest, and any draw with a null, go one by one.
    values = np.full(resampling.draws, np.nan)
    with suppress(*_FAILURES), np.errstate(all="ignore"):
        values[:] = np.asarray(compute(lambda draws: draws), dtype=float)
    unsettled = np.flatnonzero(~np.isfinite(values))
    method.effort.spend(len(unsettled) * (5 + 3 * len(series)))
    values[unsettled] = np.array([_in_one_draw(compute, int(draw)) for draw in unsettled], dtype=float)
    return percentiles(values, metric)


def _in_one_draw(compute: Callable[[Callable[[Draws], Any]], Any], draw: int) -> Any:
    try:
        return compute(lambda draws: None if np.isnan(draws[draw]) else float(draws[draw]))
    except _FAILURES:
        return None


def _leaves(scope: Any, metric: Metric) -> Iterator[tuple[Reckoning, Metric]]:
    """The metrics over units that a metric rests on, each with its model."""
    if metric.kind != "value":
        yield scope, metric
        return
    for path in metric.expressions[0].reads:
        owner, name = ((scope["models"] or {}).get(path[1]), path[2]) if path[0] == "models" else (scope, path[0])
        if owner is not None and name in owner.scheme.metrics:
            yield from _leaves(owner, owner.scheme.metrics[name])


def _clusters(scope: Scope, series: list[_Series]) -> Counter[tuple[Values, ...]]:
    """How often each cluster occurs, given as its values in every series."""
    catalogue = scope.method.catalogue
    members = list(dict.fromkeys(each.member for each in series))
    places = [(members.index(each.member), catalogue.column[each.metric.name], each.group) for each in series]
    clusters: Counter[tuple[Values, ...]] = Counter()
    for numbers, count in scope.joint(members).items():
        shares = (catalogue.shares(numbers[member], column).get(group) for member, column, group in places)
        clusters[tuple(share.values if share else () for share in shares)] += count
    return clusters


class _Drawn(dict[str, Any]):
    """A scope as it would be with resampled data."""

    def __init__(self, scope: Scope, drawn: Mapping[tuple[Scope, str], Mapping[Any, Parts]]) -> None:
        self._scope, self._drawn = scope, drawn

    def __missing__(self, name: str) -> Any:
        scope = self._scope
        if name == "models":
            return {key: _Drawn(member, self._drawn) for key, member in scope["models"].items()}
        if (metric := scope.scheme.metrics.get(name)) is None:
            return scope[name]
        if metric.kind == "value":
            return Parts(metric.expressions[0].approximately(self))
        groups = self._drawn.get((scope, name), {})
        return Groups(groups) if metric.by else groups.get(None)
