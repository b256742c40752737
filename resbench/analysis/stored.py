"""The labels that follow from the figures in a results.json, whichever version computed them."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

from resbench.analysis.evaluation import Evaluation, Labels, MetricSource, StudyEvaluation
from resbench.analysis.measures import Groups, Parts
from resbench.protocol.analysis_plan import Metric, RowMetric, ValueMetric
from resbench.protocol.model import Protocol
from resbench.text import Json

_LARGEST_DENOMINATOR = 10**7


def labels_from_values(protocol: Protocol, models: Json, across: Json | None) -> dict[str, Labels]:
    """The labels of each model, and under "across_models" those across them. The arguments are as stored."""
    study = StudyEvaluation(protocol, _StoredMetrics(models, across or {}), list(models))
    labels = {name: evaluation.labels() for name, evaluation in study.models.items()}
    if across is not None:
        labels["across_models"] = study.across.labels()
    return labels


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
