"""A metric's entry in results.json."""

from __future__ import annotations

from typing import cast

from resbench.analysis.dependencies import all_references, families_of, parts_read, sources_of
from resbench.analysis.estimation import EstimatedMetrics, Estimation, GroupFit
from resbench.analysis.evaluation import Evaluation, TestKey
from resbench.analysis.measures import Parts, groups_of
from resbench.analysis.readings import readings_in, reads_replies, turns_meant
from resbench.analysis.results import GroupResult, MetricResult
from resbench.analysis.tabulation import varying_samples
from resbench.estimators.base import Estimate
from resbench.expressions.values import plain
from resbench.protocol.analysis_plan import Metric, RowMetric, ValueMetric
from resbench.protocol.model import Protocol
from resbench.text import Json

_UNITS_COUNTED_AS = {"scenario": "scenarios", "repeat": "sets"}


def metric_result(metric: Metric, evaluation: Evaluation) -> MetricResult:
    """The figures of one of the evaluation's metrics, with what a reader needs to know of them."""
    figures = evaluation.study.figures
    assert isinstance(figures, EstimatedMetrics)
    entry: Json = {"kind": metric.kind}
    if isinstance(metric, RowMetric):
        entry.update(_of_rows(metric, evaluation, figures))
    else:
        assert isinstance(metric, ValueMetric)
        fit = figures.formula(metric, evaluation)
        entry.update(_figures(metric, evaluation, None, evaluation[metric.name]))
        entry.update(_remarks(fit.bootstrap, fit.permutation))
    if "low" in metric.measure.parts:
        entry["level"] = metric.measure.inference.level
    entry.update(metric.measure.settings)
    if metric.note:
        entry["note"] = metric.note.strip()
    if _is_model_labelled(metric, evaluation.study.protocol):
        entry["model_labelled"] = True
    return cast("MetricResult", entry)


def _of_rows(metric: RowMetric, evaluation: Evaluation, figures: EstimatedMetrics) -> Json:
    fit = figures.fit(metric, evaluation)
    entry: Json = {"unit": metric.row_name}
    names = [unit.name for unit in metric.units]
    if metric.own_units or len(names) > 1 or names[0] not in _UNITS_COUNTED_AS:
        entry["inference_unit"] = names
    if _is_descriptive(metric, figures.estimation):
        entry["descriptive"] = True
    groups = {}
    for name, parts in groups_of(evaluation[metric.name]).items():
        groups[name] = _group(metric, fit.groups[name], _figures(metric, evaluation, name, parts))
    if not metric.has_groups:
        return {**entry, **groups[None]}
    entry["groups"] = groups
    if fit.whole:
        entry["terms"] = True
        entry.update({**_remarks(fit.whole.estimate), **fit.whole.estimate.parts})
    if any(reads_replies(each, evaluation.study.protocol) for each in metric.by):
        entry["groups_assigned"] = False
        entry["left_out"] = dict(sorted(fit.tabulation.ungrouped.items()))
    return entry


def _figures(metric: Metric, evaluation: Evaluation, group: str | None, parts: Parts) -> Json:
    figures = {"value": plain(parts.unwrap())}
    for part in metric.measure.parts:
        figures[part] = plain(parts[part])
    if family := evaluation.study.family_of(TestKey(evaluation.model, metric, group)):
        figures["p_adjusted"] = parts["p_adjusted"]
        if family.name:
            figures["family"] = family.name
    return figures


def _group(metric: RowMetric, fit: GroupFit, figures: Json) -> GroupResult:
    table = fit.rows.table
    sizes = {metric.units[number].name: table.samples[number].count for number in varying_samples([table])}
    if "low" in metric.measure.parts and list(sizes.values()) != [len(table)]:
        first = next(iter(sizes))
        if len(sizes) == 1 and first in _UNITS_COUNTED_AS:
            figures[_UNITS_COUNTED_AS[first]] = sizes[first]
        else:
            figures["units"] = sizes
    figures["left_out"] = dict(sorted(fit.rows.left_out.items()))
    return cast("GroupResult", {**figures, **_remarks(fit.estimate)})


def _remarks(*estimates: Estimate) -> Json:
    """The methods that were used, and the reasons for any nulls."""
    remarks = {
        "method": "; ".join(each.method for each in estimates if each.method),
        "reason": "; ".join(each.reason for each in estimates if each.reason),
    }
    return {key: text for key, text in remarks.items() if text}


def _is_descriptive(metric: RowMetric, estimation: Estimation) -> bool:
    """Whether its p says nothing and nothing reads it, as with a mean of ratings from 1 to 5."""
    scoring = estimation.protocol.scoring
    if not metric.measure.is_descriptive(estimation.domains.of_variables(metric)) or families_of(scoring, metric):
        return False
    return "p" not in parts_read(all_references(scoring)).get(metric, ())


def _is_model_labelled(metric: Metric, protocol: Protocol) -> bool:
    for source in sources_of(protocol.scoring, metric):
        for reference in readings_in(source.row_expressions(), protocol):
            if any(turn.judge for turn in turns_meant(reference, protocol.turns[-1:], protocol)):
                return True
    return False
