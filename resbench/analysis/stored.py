"""What follows from the figures in a results.json, whichever version computed them."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from resbench.analysis.evaluation import Evaluation, MetricSource, StudyEvaluation, TestKey
from resbench.analysis.measures import Groups, Parts, groups_of
from resbench.protocol.analysis_plan import Metric, RowMetric, ValueMetric
from resbench.protocol.model import Protocol
from resbench.text import Json

_LARGEST_DENOMINATOR = 10**7


def derived_values(protocol: Protocol, models: Json, across: Json | None) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each formula, adjusted p, gate and label that the other stored figures give, with its path in the results."""
    study = StudyEvaluation(protocol, _StoredMetrics(models, across or {}), list(models))
    owners: dict[tuple[str, ...], Evaluation] = {("models", name): each for name, each in study.models.items()}
    if across is not None:
        owners["across_models",] = study.across
    for keys, owner in owners.items():
        for metric in owner.scheme.metrics.values():
            for path, value in _derived_parts(metric, owner):
                yield (*keys, "metrics", metric.name, *path), value
        if owner.model is not None and protocol.scoring.gate:
            yield (*keys, "gate", "passed"), owner.gate_label is None
        for name, label in owner.labels().items():
            yield (*keys, "classifications", name, "label"), label


def _derived_parts(metric: Metric, owner: Evaluation) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(metric, ValueMetric):
        value = owner.number(metric.measure.formula)
        yield ("value",), None if value is None else float(value)
    for group in groups_of(owner[metric.name]):
        test = TestKey(owner.model, metric, group)
        if owner.study.family_of(test):
            yield ("p_adjusted",) if group is None else ("groups", group, "p_adjusted"), owner.study.adjusted_p(test)


def stored_metric(entry: Json) -> Parts | Groups:
    """A metric's entry in results.json, as rules read it."""
    if "groups" in entry:
        return Groups({name: _parts(group) for name, group in entry["groups"].items()})
    return _parts(entry)


def _parts(entry: Json) -> Parts:
    return Parts(**{**entry, "value": _as_computed(entry.get("value"))})


def _as_computed(value: Any) -> Any:
    """The fraction that a stored value was, since 2/3 - 1/6 >= 0.5 holds and does not in floating point."""
    if not isinstance(value, float):
        return value
    fraction = Fraction(value).limit_denominator(_LARGEST_DENOMINATOR)
    return fraction if float(fraction) == value else value


class _StoredMetrics(MetricSource):
    def __init__(self, models: Json, across: Json) -> None:
        self._models = models
        self._across = across

    def _entry(self, metric: Metric, owner: Evaluation) -> Json:
        scores = self._across if owner.model is None else self._models[owner.model]
        entry: Json = scores.get("metrics", {}).get(metric.name, {})
        return entry

    def of_rows(self, metric: RowMetric, owner: Evaluation) -> Parts | Groups:
        return stored_metric(self._entry(metric, owner))

    def of_formula(self, metric: ValueMetric, owner: Evaluation) -> Parts:
        return _parts(self._entry(metric, owner))
