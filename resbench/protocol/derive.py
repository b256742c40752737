"""The computed fields of scenarios, and the `where` that may read them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from resbench.expressions import DRAWS, FORMAT_1_NUMBERS, POSITION, Draws, EvaluationError, Expression, Position, Shape
from resbench.expressions.chance import ORDERINGS, Ordering
from resbench.expressions.guards import collect
from resbench.expressions.values import plain
from resbench.problems import InputError, Problem
from resbench.protocol.data_files import DataFiles
from resbench.protocol.design import Scenarios, shape_of_scenarios
from resbench.protocol.orderings import displaced, one_order_twice
from resbench.protocol.tables import Tables
from resbench.source.nodes import expression
from resbench.source.strict_yaml import Node
from resbench.text import Json, as_text


class Derivation:
    """Computes the fields of `derive` in order, each as late as possible, so that rows left out cannot fail."""

    def __init__(self, node: Node, data: DataFiles, tables: Tables, seed: int) -> None:
        self.formulas = {name: expression(child) for name, child in node.entries("derive").items()}
        self._spellings = {name: child.spelling for name, child in node.entries("derive").items()}
        self._waiting = list(self.formulas)
        self._problems = data.problems
        self._tables = tables
        self._seed = seed
        self._shuffles: dict[tuple[int, int], str] = {}  # for a row and a length, the field that shuffled such a list
        self._shared = dict(tables.scope)
        if data.conventions.is_format_1:
            self._shared[FORMAT_1_NUMBERS] = True

    def compute(self, scenarios: Scenarios, needed: Collection[str] | None = None) -> None:
        """Computes the waiting fields up to the last that is needed, or all of them."""
        keys = {scenarios.key(name) for name in (self._waiting if needed is None else needed)}
        while any(scenarios.key(name) in keys for name in self._waiting):
            self._compute_field(scenarios, self._waiting.pop(0))

    def passing(self, scenarios: Scenarios, where: Expression) -> list[int]:
        """The numbers of the rows for which `where` holds."""
        self.compute(scenarios, fields_read([where]))
        self._check(where, scenarios, as_truth=True)
        numbers = []
        for number in range(len(scenarios.rows)):
            try:
                held = where.holds(self._scope(scenarios, number, where, ""))
                if held is None:
                    raise EvaluationError("it is null", "test for that first, as in `x is not none and x > 0`")
            except EvaluationError as error:
                raise where.refuse(error, scenarios.describe(number)) from None
            if held:
                numbers.append(number)
        if not numbers:
            raise where.place.refuse("no scenario passes `where`", "correct it")
        return numbers

    def _compute_field(self, scenarios: Scenarios, name: str) -> None:
        formula = self.formulas[name]
        key = scenarios.key(name)
        self._check(formula, scenarios, as_truth=False)
        checks_orders = POSITION in formula.names
        for number, row in enumerate(scenarios.rows):
            scope = self._scope(scenarios, number, formula, key)
            try:
                value = formula(scope)
                if isinstance(value, dict):
                    collect([value])  # refuses one that is too large
                row[key] = _storable(value)
            except EvaluationError as error:
                raise formula.refuse(error, scenarios.describe(number)) from None
            if checks_orders and (problems := self._order_problems(name, scope[ORDERINGS], scenarios, number)):
                self._problems.extend(problems)
                checks_orders = False
        scenarios.derived[key] = self._spellings[name]

    def _order_problems(self, name: str, orderings: list[Ordering], scenarios: Scenarios, number: int) -> list[Problem]:
        """The problems of the shuffles that a field has made for one scenario."""
        place = self.formulas[name].place
        for ordering in orderings:
            if ordering.name == "shuffled" and not ordering.has_key and len(ordering.moving) > 1:
                shuffle = (id(scenarios.rows[number]), len(ordering.moving))
                if shuffle in self._shuffles:
                    return [one_order_twice(name, self._shuffles[shuffle], place, scenarios.id_field)]
                self._shuffles[shuffle] = name
        return displaced(orderings, place, lambda: scenarios.describe(number))

    def _check(self, formula: Expression, scenarios: Scenarios, as_truth: bool) -> None:
        names = Shape({"scenario": shape_of_scenarios(scenarios.rows), **self._tables.shapes})
        problems = formula.check(names, as_truth, may_draw=not as_truth)
        if any(problem.since is None for problem in problems):
            raise InputError(problems)
        self._problems.extend(problems)

    def _scope(self, scenarios: Scenarios, number: int, formula: Expression, variable: str) -> Json:
        row = scenarios.rows[number]
        scope = {"scenario": row, **self._shared}
        if POSITION in formula.names or DRAWS in formula.names:
            # Before a derived id is known, the row's place stands for it.
            name = as_text(row.get(scenarios.id_field, number + 1)).strip()
            scope[POSITION] = Position(self._seed, number, name, 1)
            scope[DRAWS] = Draws(self._seed, name, 0, variable)
            scope[ORDERINGS] = []
        return scope


def fields_read(parts: Collection[Any]) -> list[str]:
    """The fields of `scenario` that these expressions and templates name."""
    paths = (path for part in parts for path in part.reads)
    return list(dict.fromkeys(str(path[1]) for path in paths if path[0] == "scenario" and len(path) > 1))


def _storable(value: Any) -> Any:
    """A computed value as JSON can hold it."""
    if isinstance(value, dict):
        return {as_text(key): _storable(item) for key, item in value.items()}  # a copy: `scenario` may be in it
    if isinstance(value, list | tuple):
        return [_storable(item) for item in value]
    return plain(value)
