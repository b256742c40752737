"""Checks the names that metrics over rows, units and exclusions read."""

from __future__ import annotations

from resbench.analysis.item_order import check_item_order
from resbench.analysis.readings import reads_replies
from resbench.analysis.rule_names import thresholds_shape
from resbench.estimators.base import Unit
from resbench.expressions import Shape
from resbench.expressions.shapes import ANYTHING
from resbench.plan.names import cell_shape, finished_round_shape, plan_names
from resbench.plan.reading_shapes import YES_OR_NO
from resbench.plan.rendering import Rendering
from resbench.problems import Problems, suggest
from resbench.protocol.analysis_plan import RowMetric, reads_cells
from resbench.protocol.model import Protocol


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
        self._plan = {**plan_names(protocol), "complete": YES_OR_NO, "thresholds": thresholds_shape(protocol.scoring)}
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
        """The names of one row: of a metric, of its `where`, or of an exclusion."""
        names = dict(self._plan)
        refused = dict(self._refused)
        if metric and metric.is_across_models:
            names["model"] = self._model
        if metric and metric.over:
            names[metric.over] = self.rounds[metric.over]
        if over_cells:
            names["cell"] = self._cell
        if over_cells and not is_where:
            message = "this runs over cells, so only its `where` can name a condition"
            refused.update(dict.fromkeys(self._conditions, (message, "read `cell`, or only conditions")))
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
