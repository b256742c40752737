"""Which metrics, models and parts the rules rest on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jinja2 import nodes

from resbench.expressions import Expression, Path
from resbench.expressions.syntax import constant_key
from resbench.protocol.analysis_plan import Family, Metric, RowMetric, Scheme, Scoring, ValueMetric
from resbench.text import as_text

PartsRead = dict[Metric, frozenset[str]]


class MetricReference(NamedTuple):
    """A reading of a metric, as in `models['luna'].lost['hard'].low`."""

    metric: Metric
    model: str | None = None  # None where it is the reader's own
    group: str | None = None  # None for all, or where it has none
    part: str | None = None  # None for the value


def reference_of(scoring: Scoring, scheme: Scheme, path: Path) -> MetricReference | None:
    """The metric that a path in one of the scheme's rules or formulas reads, if any."""
    model = None
    if path[0] == "models" and len(path) > 2:
        model = as_text(path[1])
        path = path[2:]
        scheme = scoring.each_model
    metric = scheme.metrics.get(path[0])
    if metric is None:
        return None
    keys = [as_text(key) for key in path[1:]]
    group = keys.pop(0) if metric.has_groups and keys else None
    return MetricReference(metric, model, group, keys[0] if keys else None)


def references_in(scoring: Scoring, scheme: Scheme, expression: Expression) -> Iterator[MetricReference]:
    """The metrics that one of the scheme's rules or formulas names."""
    tree = expression.tree
    subscripts = [node for node in (tree, *tree.find_all(nodes.Getitem)) if isinstance(node, nodes.Getitem)]
    computes_keys = not all(map(constant_key, subscripts))  # and so may read any part
    for path in expression.reads:
        if reference := reference_of(scoring, scheme, path):
            yield reference
            if computes_keys and reference.part is None:
                yield from (reference._replace(part=part) for part in (*reference.metric.measure.parts, "p_adjusted"))


def references_behind(scoring: Scoring, references: Iterable[MetricReference]) -> list[MetricReference]:
    """These, and all that they rest on through formulas and families of tests."""
    found = dict.fromkeys(references)
    waiting = list(found)
    while waiting:
        for reference in _rested_on(scoring, waiting.pop()):
            if reference not in found:
                found[reference] = None
                waiting.append(reference)
    return list(found)


def _rested_on(scoring: Scoring, reference: MetricReference) -> Iterator[MetricReference]:
    metric = reference.metric
    if isinstance(metric, ValueMetric):
        for inner in references_in(scoring, scoring.scheme_of(metric), metric.measure.formula):
            yield inner._replace(model=inner.model or reference.model)
    if reference.part == "p_adjusted":
        for family in families_of(scoring, metric):
            for member in family.members:
                model = member.model if family.spans_models else reference.model
                yield MetricReference(member.metric, model, member.group, "p")


def families_of(scoring: Scoring, metric: Metric) -> list[Family]:
    """The families that hold the metric, or some of its groups."""
    return [family for family in scoring.families if any(member.metric is metric for member in family.members)]


def row_references(scoring: Scoring, metric: Metric) -> list[MetricReference]:
    """The readings of metrics over rows that a metric rests on."""
    behind = references_behind(scoring, [MetricReference(metric)])
    return [reference for reference in behind if isinstance(reference.metric, RowMetric)]


def sources_of(scoring: Scoring, metric: Metric) -> list[RowMetric]:
    """The metrics over rows that a metric rests on, which may be just itself."""
    metrics = dict.fromkeys(reference.metric for reference in row_references(scoring, metric))
    return [each for each in metrics if isinstance(each, RowMetric)]


def rule_references(scoring: Scoring) -> list[MetricReference]:
    """The readings of metrics that the rules name, for each model and across models."""
    named: list[MetricReference] = []
    for scheme in (scoring.each_model, scoring.across_models):
        for expression in scheme.rule_expressions:
            named += references_in(scoring, scheme, expression)
    return named


def label_references(scoring: Scoring) -> list[MetricReference]:
    """Every reading of a metric that a gate or a label rests on."""
    named: list[MetricReference] = []
    for requirement in scoring.requirements:
        named += references_in(scoring, scoring.each_model, requirement)
    return references_behind(scoring, [*named, *rule_references(scoring)])


def all_references(scoring: Scoring) -> list[MetricReference]:
    """Every reading of a metric that a gate, a label or a formula rests on."""
    formulas = [MetricReference(metric) for metric in scoring.metrics if isinstance(metric, ValueMetric)]
    return [*label_references(scoring), *references_behind(scoring, formulas)]


def parts_read(references: Iterable[MetricReference]) -> PartsRead:
    """Each of these metrics, with the parts that are read of it besides its value."""
    found: PartsRead = {}
    for metric, _, _, part in references:
        found.setdefault(metric, frozenset())
        if part:
            found[metric] |= {part}
    return found


def label_metrics(scoring: Scoring) -> PartsRead:
    """The metrics and parts that labels rest on, in the protocol's order."""
    read = parts_read(label_references(scoring))
    return {metric: read[metric] for metric in scoring.metrics if metric in read}


def models_named(scoring: Scoring) -> list[str]:
    """The models that formulas and rules across models read by name."""
    scheme = scoring.across_models
    expressions = [*(metric.measure.formula for metric in scheme.value_metrics), *scheme.rule_expressions]
    paths = (path for expression in expressions for path in expression.reads)
    return list(dict.fromkeys(str(path[1]) for path in paths if path[0] == "models" and len(path) > 1))


def labels_need_draws(scoring: Scoring) -> bool:
    """Whether a label rests on a bootstrap or a permutation test."""
    for metric, parts in label_metrics(scoring).items():
        if metric.measure.inference.is_bootstrap and parts & {"low", "high"}:
            return True
        if isinstance(metric, ValueMetric) and "p" in parts:
            return True
    return False


def labels_read_units(scoring: Scoring) -> bool:
    """Whether it can matter to a label which unit a set belongs to. To plain counts and rates, it cannot."""
    for metric, parts in label_metrics(scoring).items():
        if parts - {"n"} or (isinstance(metric, RowMetric) and not metric.measure.pools_rows):
            return True
    return False
