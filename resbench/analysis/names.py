"""Checks the names in metrics, exclusions, the gate and the rules."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from resbench.analysis.dependencies import families_of
from resbench.analysis.item_order import check_item_order
from resbench.analysis.readings import reads_replies
from resbench.estimators.base import Unit
from resbench.expressions import Shape
from resbench.expressions.shapes import ANYTHING, NUMBER
from resbench.plan.names import cell_shape, finished_round_shape, plan_names
from resbench.plan.reading_shapes import YES_OR_NO
from resbench.plan.rendering import Rendering
from resbench.problems import Problems, suggest
from resbench.protocol.analysis_plan import Metric, RowMetric, Scheme, Scoring, ValueMetric, reads_cells
from resbench.protocol.model import Protocol
from resbench.text import listing

GroupNames = Mapping[Metric, Collection[str]]  # a metric that is absent may have any

_A_NUMBER = Shape({}, values=NUMBER.values, open_ended=True)


def check_row_names(protocol: Protocol, rendering: Rendering | None, problems: Problems) -> None:
    """Checks what is read of the plan and the replies."""
    scoring = protocol.scoring
    shapes = _RowShapes(protocol, rendering)
    for reason in scoring.exclude.values():
        problems.extend(reason.check(shapes.of_row(reads_cells(reason)), as_truth=True))
    for unit in scoring.units:
        _check_unit(unit, shapes.of_row(over_cells=True), protocol, problems)
    for metric in (*scoring.each_model.row_metrics, *scoring.across_models.row_metrics):
        _check_row_metric(metric, shapes, protocol, problems)


class _RowShapes:
    """What a set and a cell can read."""

    def __init__(self, protocol: Protocol, rendering: Rendering | None) -> None:
        self._plan = {**plan_names(protocol), "complete": YES_OR_NO, "thresholds": _thresholds(protocol.scoring)}
        self._conditions = {
            each.name: cell_shape(protocol, rendering, [number]) for number, each in enumerate(protocol.conditions)
        }
        self._cell = cell_shape(protocol, rendering, range(len(protocol.conditions)))
        self._model = _model_shape(protocol)
        loops = protocol.presentation.loops
        self.rounds = {name: finished_round_shape(protocol, rendering, loop) for name, loop in loops.items()}
        self._refused = dict.fromkeys(
            protocol.scoring.each_model.metrics,
            ("a metric over rows cannot read another metric", "use `value` for that"),
        )
        self._refused["model"] = "each model is analysed by itself here", "move the metric to `across_models`"
        for name in loops:
            self._refused[name] = f"'{name}' is a loop, and this is not a metric over its rounds", f"add `over: {name}`"

    def of_row(self, over_cells: bool, metric: RowMetric | None = None, is_where: bool = False) -> Shape:
        names = dict(self._plan)
        refused = dict(self._refused)
        if metric and metric.is_across_models:
            names["model"] = self._model
        if metric and metric.over:
            names[metric.over] = self.rounds[metric.over]
        if over_cells:
            names["cell"] = self._cell
        if over_cells and not is_where:
            mixed = (
                "this runs over cells, so only its `where` can name a condition",
                "read `cell`, or only conditions",
            )
            refused.update(dict.fromkeys(self._conditions, mixed))
        else:
            names.update(self._conditions)
        return Shape(names, refused)


def _model_shape(protocol: Protocol) -> Shape:
    """A model's name may be any, since `--model` can replace the models."""
    fields = {name: ANYTHING for model in protocol.models for name in model.variables}
    return Shape({**fields, "name": ANYTHING}, sealed=True)


def _check_row_metric(metric: RowMetric, shapes: _RowShapes, protocol: Protocol, problems: Problems) -> None:
    if metric.over and metric.over not in shapes.rounds:
        problems.add(metric.place, f"there is no loop '{metric.over}'", suggest(metric.over, shapes.rounds))
        return
    row = shapes.of_row(metric.over_cells, metric)
    for variable in metric.measure.variables:
        problems.extend(variable.expression.check(row, as_truth=variable.type == "truth"))
    for expression in (*metric.by, *filter(None, [metric.weight])):
        problems.extend(expression.check(row))
    if metric.where:
        where = shapes.of_row(metric.over_cells, metric, is_where=True)
        problems.extend(metric.where.check(where, as_truth=True))
    for unit in (*metric.own_units, *metric.measure.groupings.values()):
        _check_unit(unit, shapes.of_row(True, metric), protocol, problems)
        if unit.expression and reads_cells(unit.expression) and not metric.over_cells:
            message = f"`{unit.name}` varies within a set, but '{metric.name}' has one row for each set"
            problems.add(unit.expression.place, message, "write the metric over `cell`, or choose another unit")
    check_item_order(metric, protocol, problems)
    if len(metric.units) > 1 and not metric.measure.takes_crossed_units:
        problems.add(metric.place, f"a {metric.kind} cannot allow for crossed samples", "give it its own single `unit`")


def _check_unit(unit: Unit, shape: Shape, protocol: Protocol, problems: Problems) -> None:
    if unit.expression is None:
        return
    if unit.name.isidentifier() and unit.name not in (shape.fields or ()):
        known = ["scenario", "repeat", "cell", *(f"scenario.{field}" for field in protocol.scenarios.fields())]
        problems.add(unit.expression.place, f"'{unit.name}' is not a unit", suggest(unit.name, known))
        return
    problems.extend(unit.expression.check(shape))
    if reads_replies(unit.expression, protocol):
        message = f"the unit `{unit.name}` reads a reply"
        problems.add(unit.expression.place, message, "read only the scenario, the condition or the repeat")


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
        for member in family.members:
            if member.model is not None and member.model not in names:
                problems.add(member.place, f"there is no model '{member.model}'", suggest(member.model, names))
            keys = groups.get(member.metric)
            if member.group is not None and keys is not None and member.group not in keys:
                problems.add(
                    member.place, f"'{member.metric.name}' has no '{member.group}'", suggest(member.group, keys)
                )


def _thresholds(scoring: Scoring) -> Shape:
    return Shape(dict.fromkeys(scoring.thresholds, _A_NUMBER), sealed=True)


def _check_scheme(
    scoring: Scoring, scheme: Scheme, given: dict[str, Shape], groups: GroupNames, problems: Problems
) -> dict[str, Shape]:
    known = {**given, "thresholds": _thresholds(scoring)}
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
        labels = {*(rule.label for rule in rules), *([scoring.gate.label] if scoring.gate else [])}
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
    for part, keys in (
        ("p", ("against", "test")),
        ("equivalent", ("equivalence",)),
        ("p_equivalent", ("equivalence",)),
    ):
        if needed := [f"`{key}`" for key in keys if key in measure.keys]:
            refused[part] = f"'{metric.name}' has no '{part}'", f"give it {listing(needed)}"
    alternative = measure.inference.alternative
    open_side = {"greater": "high", "less": "low"}.get(alternative, "")
    if measure.has_open_side and open_side in parts:
        del parts[open_side]
        refused[open_side] = f"with `alternative: {alternative}`, '{open_side}' is always null", "read the other bound"
    return Shape(parts, refused, values=NUMBER.values, open_ended=True)
