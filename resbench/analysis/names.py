"""Checks the names in metrics, exclusions, the gate and the rules."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from resbench.analysis.units import reads_replies
from resbench.expressions import Expression, Shape
from resbench.expressions.shapes import ANYTHING, NUMBER
from resbench.plan.names import YES_OR_NO, cell_shape, plan_names
from resbench.plan.rendering import Rendering
from resbench.problems import Problems
from resbench.protocol.analysis_plan import Metric, Scheme, reads_cells
from resbench.protocol.model import Protocol

GroupKeys = Mapping[str, Collection[str]]

_A_NUMBER = Shape({}, values=NUMBER.values, open_ended=True)


def check_unit_names(protocol: Protocol, rendering: Rendering | None, problems: Problems) -> None:
    names = {**plan_names(protocol), "complete": YES_OR_NO}
    conditions = {each.name: cell_shape(protocol, rendering, [index]) for index, each in enumerate(protocol.conditions)}
    elsewhere = dict.fromkeys(
        protocol.scoring.each_model.metrics, ("a metric over units cannot read another metric", "use `value` for that")
    )
    thresholds = _thresholds(protocol)
    over_sets = Shape({**names, **conditions, "thresholds": thresholds}, elsewhere)
    mixed = ("this runs over cells, so it cannot read a condition by name", "read `cell`, or only conditions")
    cell = cell_shape(protocol, rendering, range(len(protocol.conditions)))
    over_cells = Shape(
        {**names, "cell": cell, "thresholds": thresholds}, {**elsewhere, **dict.fromkeys(conditions, mixed)}
    )
    for reason in protocol.scoring.exclude.values():
        problems.extend(reason.check(over_cells if reads_cells(reason) else over_sets, as_truth=True))
    for metric in protocol.scoring.each_model.metrics.values():
        if metric.kind == "value":
            continue
        for part in metric.parts():
            is_truth = part is metric.where or (part is not metric.by and metric.kind not in ("mean", "median"))
            problems.extend(part.check(over_cells if metric.over_cells else over_sets, as_truth=is_truth))
        if metric.by and reads_replies(metric.by, protocol):
            problems.add(metric.by.place, "`by` reads a reply", "group by the scenario, the condition or the repeat")


def check_rule_names(protocol: Protocol, groups: GroupKeys | None, problems: Problems) -> None:
    """`groups` is None where the plan could not be rendered, and then any key passes."""
    scoring = protocol.scoring
    known = _check_scheme(protocol, scoring.each_model, {}, groups, problems)
    if scoring.gate:
        metrics = {name: shape for name, shape in known.items() if name not in scoring.each_model.classifications}
        for requirement in scoring.gate.require:
            problems.extend(requirement.check(Shape(metrics), as_truth=True))
    model = Shape({name: shape for name, shape in known.items() if name != "thresholds"}, sealed=True)
    models = Shape(dict.fromkeys((each.name for each in protocol.models), model), sealed=True)
    _check_scheme(protocol, scoring.across_models, {"models": models}, groups, problems)


def _thresholds(protocol: Protocol) -> Shape:
    return Shape(dict.fromkeys(protocol.scoring.thresholds, _A_NUMBER), sealed=True)


def _check_scheme(
    protocol: Protocol, scheme: Scheme, given: dict[str, Shape], groups: GroupKeys | None, problems: Problems
) -> dict[str, Shape]:
    known = {**given, "thresholds": _thresholds(protocol)}
    later = {
        name: (f"'{name}' is not known yet at this point", "define it above the line that reads it")
        for name in (*scheme.metrics, *scheme.classifications)
    }
    for name, metric in scheme.metrics.items():
        if metric.kind == "value" and metric.expressions:
            slips = metric.expressions[0].check(Shape(known, later))
            problems.extend(slips)
            if metric.bootstrap and not slips:
                _check_resampled(protocol, scheme, metric.expressions[0], problems)
        known[name] = _metric_shape(metric, name in protocol.scoring.holm, groups)
    gate = protocol.scoring.gate
    for name, rules in scheme.classifications.items():
        for rule in rules:
            if rule.when:
                problems.extend(rule.when.check(Shape(known, later), as_truth=True))
        labels = {*(rule.label for rule in rules), *([gate.label] if gate else [])}
        known[name] = Shape({}, values=labels.copy)
    return known


def _metric_shape(metric: Metric, in_family: bool, groups: GroupKeys | None) -> Shape:
    if not metric.expressions:
        return ANYTHING  # it could not be read, which is already reported
    parts = dict.fromkeys([*metric.gives, *(["p_adjusted"] if in_family else [])], _A_NUMBER)
    bounds = (f"a {metric.kind} has no bounds", "use `rate` or `mean`, or a `value` with `interval: bootstrap`")
    refused = {"low": bounds, "high": bounds, "p_adjusted": (f"'{metric.name}' is in no family", "list it in `holm`")}
    side = {"greater": "high", "less": "low"}.get(metric.alternative, "")
    if metric.kind != "rate" and side in parts:
        del parts[side]
        refused[side] = f"with `alternative: {metric.alternative}`, '{side}' is always null", "read the other bound"
    shape = Shape(parts, refused, values=NUMBER.values, open_ended=True)
    if not metric.by:
        return shape
    return ANYTHING if groups is None else Shape(dict.fromkeys(groups[metric.name], shape))


def _check_resampled(protocol: Protocol, scheme: Scheme, expression: Expression, problems: Problems) -> None:
    for path in expression.reads:
        owner, rest = (protocol.scoring.each_model, path[2:]) if path[0] == "models" else (scheme, path)
        if not rest or (metric := owner.metrics.get(rest[0])) is None:
            continue
        part = rest[2:] if metric.by else rest[1:]
        if metric.kind == "mcnemar" or part not in ((), ("n",)):
            fix = "read only the values and n of counts, rates, means and medians"
            problems.add(expression.place, "a bootstrap cannot recompute bounds or a test in each draw", fix)
        elif metric.kind == "value" and metric.expressions and metric.expressions[0] is not expression:
            _check_resampled(protocol, owner, metric.expressions[0], problems)
