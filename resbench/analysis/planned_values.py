"""The values of expressions that read only the plan, and so are known before any reply."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from resbench.analysis.readings import course_paths
from resbench.expressions import POSITION, EvaluationError, Expression
from resbench.expressions.values import NUMBERS
from resbench.plan.plan import Plan
from resbench.plan.steps import TurnError, items_of
from resbench.protocol.presentation import MAX_CALLS, Loop
from resbench.text import Json

_PLAN_NAMES = frozenset({"scenario", "condition", "repeat", "model", "thresholds", "tables", POSITION})


def model_variables(plan: Plan) -> list[Json]:
    """What `model` stands for, for each model."""
    return [{**model.variables, "name": model.name} for model in plan.protocol.models]


class PlannedValues:
    """Evaluates such expressions over the cells and rounds of one plan."""

    def __init__(self, plan: Plan, thresholds: Mapping[str, float]) -> None:
        self._plan = plan
        self._thresholds = thresholds
        self._loops = plan.protocol.presentation.loops
        self.names = _PLAN_NAMES - {condition.name for condition in plan.protocol.conditions}

    def covers(self, expression: Expression) -> bool:
        """Whether it reads only the plan, which has the numbers and items of rounds."""
        protocol = self._plan.protocol
        if not expression.names <= self.names.union(self._loops):
            return False
        return not course_paths([expression], protocol) and len(expression.names & self._loops.keys()) < 2

    def most_rounds(self, loop: Loop) -> int | None:
        """The most rounds that any cell has of this loop. None if only replies can tell."""
        if loop.has_live_items:
            return None
        return max(len(_items(loop, scope)) for scope in self._scopes_of_cells(loop.each.names))

    def of(self, expression: Expression, where: Sequence[Expression] = ()) -> list[Any]:
        """The distinct values of an expression that reads no reply, in the order of the plan."""
        values: dict[Any, None] = {}
        for scope in self._scopes(expression.names.union(*(each.names for each in where))):
            try:
                value = expression(scope) if all(each.holds(scope) for each in where) else None
            except EvaluationError:
                continue  # a `where` may keep such rows out; if none does, the dry run refuses it
            if value is not None:
                values[value if isinstance(value, (str, *NUMBERS)) else ()] = None
        return list(values)

    def _scopes(self, names: frozenset[str]) -> Iterator[Json]:
        """A scope for each combination of these names that the plan has."""
        loop = next((each for each in self._loops.values() if each.name in names), None)
        if loop is None:
            yield from self._scopes_of_cells(names)
            return
        for scope in self._scopes_of_cells(names | loop.each.names):
            for number, item in enumerate(_items(loop, scope), 1):
                yield {**scope, loop.name: {"item": item, "number": number}}

    def _scopes_of_cells(self, names: frozenset[str]) -> Iterator[Json]:
        protocol = self._plan.protocol
        models = model_variables(self._plan) if "model" in names else [{}]
        repeats = range(1, 1 + (protocol.repeats if names & {"repeat", POSITION} else 1))
        conditions = range(len(protocol.conditions) if "condition" in names else 1)
        scenarios = range(len(protocol.scenarios.ids) if names & {"scenario", POSITION} else 1)
        for model, condition, repeat, scenario in itertools.product(models, conditions, repeats, scenarios):
            scope = self._plan.rendering.scope(condition, scenario, repeat)
            scope["model"] = model
            scope["thresholds"] = self._thresholds
            yield scope


def _items(loop: Loop, scope: Json) -> Sequence[Any]:
    """What a loop goes over. Those that are known only as it runs stand as nulls."""
    if loop.has_live_items:
        return [None] * MAX_CALLS
    try:
        return items_of(loop, scope) or ()
    except TurnError:
        return ()  # the plan has no such cell
