"""Which metrics, models and readings the rules rest on."""

from __future__ import annotations

from collections.abc import Sequence

from resbench.expressions import Expression
from resbench.protocol.analysis_plan import Metric, Scheme
from resbench.protocol.model import Protocol


def scheme_expressions(scheme: Scheme) -> list[Expression]:
    values = [each for metric in scheme.metrics.values() if metric.kind == "value" for each in metric.expressions]
    return [*values, *rule_expressions(scheme)]


def rule_expressions(scheme: Scheme) -> list[Expression]:
    return [rule.when for rules in scheme.classifications.values() for rule in rules if rule.when]


def models_read(scheme: Scheme) -> list[str]:
    paths = (path for each in scheme_expressions(scheme) for path in each.reads)
    return list(dict.fromkeys(str(path[1]) for path in paths if path[0] == "models" and len(path) > 1))


def unit_metrics(protocol: Protocol) -> list[Metric]:
    return [metric for metric in protocol.scoring.each_model.metrics.values() if metric.kind != "value"]


def metrics_behind(protocol: Protocol, expressions: Sequence[Expression]) -> list[Metric]:
    """The per-model metrics that these expressions read, directly or not."""
    scoring = protocol.scoring
    paths = [path for each in expressions for path in each.reads]
    names = {path[2] if path[0] == "models" and len(path) > 2 else path[0] for path in paths}
    if any("p_adjusted" in path for path in paths):
        names.update(scoring.holm)
    for metric in reversed(list(scoring.each_model.metrics.values())):  # a value reads only those above it
        if metric.name in names and metric.kind == "value":
            for path in metric.expressions[0].reads:
                names.update([path[0], *(scoring.holm if "p_adjusted" in path else ())])
    return [metric for metric in scoring.each_model.metrics.values() if metric.name in names]


def with_values_across(protocol: Protocol, expressions: Sequence[Expression]) -> list[Expression]:
    """These expressions, and those of the metrics across models that they read, directly or not."""
    found = list(expressions)
    for name, metric in reversed(list(protocol.scoring.across_models.metrics.items())):
        if any(name in each.names for each in found):
            found += metric.expressions
    return found


def sources_of(protocol: Protocol, metric: Metric) -> list[Metric]:
    """The metrics over units that a metric rests on, whether it is a model's or one across models."""
    if metric.kind != "value":
        return [metric]
    expressions, across = list(metric.expressions), protocol.scoring.across_models.metrics
    if across.get(metric.name) is metric:
        expressions = with_values_across(protocol, expressions)
    return [each for each in metrics_behind(protocol, expressions) if each.kind != "value"]


def label_expressions(protocol: Protocol) -> list[Expression]:
    scoring = protocol.scoring
    return [*scoring.requirements, *rule_expressions(scoring.each_model), *scheme_expressions(scoring.across_models)]


def label_metrics(protocol: Protocol) -> list[Metric]:
    """The metrics over units that any label depends on."""
    return [metric for metric in metrics_behind(protocol, label_expressions(protocol)) if metric.kind != "value"]


def labels_need_bootstrap(protocol: Protocol) -> bool:
    metrics = [*metrics_behind(protocol, label_expressions(protocol)), *protocol.scoring.across_models.metrics.values()]
    return any(metric.bootstrap for metric in metrics)


def labels_read_clusters(protocol: Protocol) -> bool:
    """Whether it can matter to a label which scenario a set belongs to. To plain counts and rates, it cannot."""
    expressions = [*label_expressions(protocol), *scheme_expressions(protocol.scoring.each_model)]
    reads_bounds = any({"low", "high"} & set(path) for each in expressions for path in each.reads)
    return reads_bounds or any(metric.kind == "mean" for metric in label_metrics(protocol))
