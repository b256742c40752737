"""Refuses a scale whose items would be paired by their place in a loop that each cell plays in its own order."""

from __future__ import annotations

from jinja2 import nodes

from resbench.analysis.readings import course_paths
from resbench.estimators.reliability import Reliability
from resbench.expressions import DRAWS, POSITION, Expression, Path
from resbench.problems import Problems
from resbench.protocol.analysis_plan import RowMetric
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Loop, SetState


def check_item_order(metric: RowMetric, protocol: Protocol, problems: Problems) -> None:
    """Adds a problem if a `reliability` takes its items by position from a loop whose order varies."""
    if not isinstance(metric.measure, Reliability) or metric.over:
        return
    for variable in metric.measure.variables:
        expression = variable.expression
        takes_all = variable.type == "list" and not isinstance(expression.tree, nodes.List | nodes.Tuple)
        for path in course_paths([expression], protocol):
            loop = _loop_behind(path, protocol)
            is_by_position = any(isinstance(key, int) for key in path) or (takes_all and not _sorts_items(expression))
            if loop and is_by_position and loop.each.names & {POSITION, DRAWS, "cell", "state"}:
                problems.add(
                    expression.place,
                    f"the loop '{loop.name}' has another order in each cell, so this would pair unlike items",
                    f"give the score of one round, and add `over: {loop.name}`",
                )


def _loop_behind(path: Path, protocol: Protocol) -> Loop | None:
    """The loop whose rounds a path reads, or that sets the state which it reads."""
    loops = protocol.presentation.loops
    if len(path) > 2 and path[1] == "state":
        for loop in loops.values():
            assignments = [each for item in loop.body if isinstance(item, SetState) for each in item.assignments]
            if any(assignment.variable == path[2] for assignment in assignments):
                return loop
    return loops.get(path[1]) if len(path) > 1 else None


def _sorts_items(expression: Expression) -> bool:
    for node in (expression.tree, *expression.tree.find_all(nodes.Filter)):
        if isinstance(node, nodes.Filter) and node.name == "sort":
            keys = [each.value for each in node.kwargs if each.key == "attribute"]
            if any(isinstance(key, nodes.Const) and str(key.value).startswith("item") for key in keys):
                return True
    return False
