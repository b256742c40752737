"""Checks the names that formulas, families, the gate and the rules read."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from resbench.analysis.dependencies import families_of
from resbench.expressions import Shape
from resbench.expressions.shapes import ANYTHING, NUMBER
from resbench.problems import Problems, suggest
from resbench.protocol.analysis_plan import Family, Metric, Scheme, Scoring, ValueMetric
from resbench.protocol.model import Protocol
from resbench.text import listing

GroupNames = Mapping[Metric, Collection[str]]  # a metric that is absent may have any

_A_NUMBER = Shape({}, values=NUMBER.values, open_ended=True)
_KEYS_THAT_GIVE = {"p": ("against", "test"), "equivalent": ("equivalence",), "p_equivalent": ("equivalence",)}


def check_rule_names(protocol: Protocol, groups: GroupNames, problems: Problems) -> None:
    """Checks what formulas, families, the gate and the rules read of the metrics."""
    scoring = protocol.scoring
    known = _check_scheme(scoring, scoring.each_model, dict(protocol.tables.shapes), groups, problems)
    metrics = {name: shape for name, shape in known.items() if name not in scoring.each_model.classifications}
    for requirement in scoring.requirements:
        problems.extend(requirement.check(Shape(metrics), as_truth=True))
    own = (*scoring.each_model.metrics, *scoring.each_model.classifications)
    model = Shape({name: known[name] for name in own}, sealed=True)
    names = [each.name for each in protocol.models]
    given = {**protocol.tables.shapes, "models": Shape(dict.fromkeys(names, model), sealed=True)}
    _check_scheme(scoring, scoring.across_models, given, groups, problems)
    for family in scoring.families:
        _check_family(family, names, groups, problems)


def _check_family(family: Family, models: Collection[str], groups: GroupNames, problems: Problems) -> None:
    for member in family.members:
        if member.model is not None and member.model not in models:
            problems.add(member.place, f"there is no model '{member.model}'", suggest(member.model, models))
        keys = groups.get(member.metric)
        if member.group is not None and keys is not None and member.group not in keys:
            problems.add(member.place, f"'{member.metric.name}' has no '{member.group}'", suggest(member.group, keys))


def thresholds_shape(scoring: Scoring) -> Shape:
    """What `thresholds` holds."""
    return Shape(dict.fromkeys(scoring.thresholds, _A_NUMBER), sealed=True)


def _check_scheme(
    scoring: Scoring, scheme: Scheme, given: dict[str, Shape], groups: GroupNames, problems: Problems
) -> dict[str, Shape]:
    """Checks formulas and rules in their order, and returns every name that is known at the end."""
    known = {**given, "thresholds": thresholds_shape(scoring)}
    later = {
        name: (f"'{name}' is not known yet at this point", "define it above the line that reads it")
        for name in (*scheme.metrics, *scheme.classifications)
    }
    for name, metric in scheme.metrics.items():
        if isinstance(metric, ValueMetric):
            problems.extend(metric.measure.formula.check(Shape(known, later)))
        known[name] = _metric_shape(scoring, metric, groups.get(metric))
    for name, rules in scheme.classifications.items():
        for rule in rules:
            if rule.when:
                problems.extend(rule.when.check(Shape(known, later), as_truth=True))
        labels = {rule.label for rule in rules}
        if scoring.gate:
            labels.add(scoring.gate.label)
        known[name] = Shape({}, values=labels.copy)
    return known


def _metric_shape(scoring: Scoring, metric: Metric, groups: Collection[str] | None) -> Shape:
    if isinstance(metric, ValueMetric) and metric.is_unreadable:
        return ANYTHING
    if not metric.has_groups:
        return _parts_shape(scoring, metric, None)
    if groups is None:
        return ANYTHING
    return Shape({group: _parts_shape(scoring, metric, group) for group in groups})


def _parts_shape(scoring: Scoring, metric: Metric, group: str | None) -> Shape:
    measure = metric.measure
    parts = dict.fromkeys(measure.parts, _A_NUMBER)
    members = (member for family in families_of(scoring, metric) for member in family.members)
    if any(member.metric is metric and member.group in (None, group) for member in members):
        parts["p_adjusted"] = _A_NUMBER
    no_bounds = (f"a {metric.kind} has no bounds", "use `rate` or `mean`, or a `value` with `interval: bootstrap`")
    refused = {
        "low": no_bounds,
        "high": no_bounds,
        "p_adjusted": (f"'{metric.name}' is in no family", "list it in `holm`"),
    }
    for part, keys in _KEYS_THAT_GIVE.items():
        if needed := [f"`{key}`" for key in keys if key in measure.keys]:
            refused[part] = f"'{metric.name}' has no '{part}'", f"give it {listing(needed)}"
    alternative = measure.inference.alternative
    open_side = {"greater": "high", "less": "low"}.get(alternative, "")
    if measure.has_open_side and open_side in parts:
        del parts[open_side]
        refused[open_side] = f"with `alternative: {alternative}`, '{open_side}' is always null", "read the other bound"
    return Shape(parts, refused, values=NUMBER.values, open_ended=True)
