"""Reads the `factors` and `conditions` keys."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from resbench.expressions import Expression
from resbench.problems import Place, Problems
from resbench.protocol.data_files import DataFiles
from resbench.protocol.design import Condition
from resbench.protocol.tables import read_named_rows
from resbench.source.layout import TableRow
from resbench.source.nodes import RESERVED, claim_name, expression
from resbench.source.strict_yaml import Node
from resbench.text import Json, as_text, field_key

MAX_CONDITIONS = 1_000


class _Level(NamedTuple):
    """A factor's level, or a named condition."""

    value: Any
    variables: Mapping[str, tuple[Any, Place]]
    when: Node | None
    place: Place


def load_conditions(root: Node, data: DataFiles, unreadable: Problems) -> tuple[Condition, ...]:
    """The crossed conditions, with the first factor varying fastest, and then the named ones."""
    problems = data.problems
    factors = {name: _levels(name, node, data) for name, node in root.entries("factors").items()}
    named = root.entries("conditions")
    count = len(named) + (math.prod(map(len, factors.values())) if factors else 0)
    if count > MAX_CONDITIONS:
        raise root["factors" if factors else "conditions"].place.refuse(
            f"{count:,} conditions are past the limit of {MAX_CONDITIONS:,}",
            "move a factor into `scenarios.generate`",
        )
    conditions: dict[str, Condition] = {}

    def add(name: str, place: Place, factor_values: Json, levels: list[_Level]) -> None:
        claim_name(name, place, conditions, RESERVED, problems)
        variables = _variables({"name": name, **factor_values}, levels, problems)
        when: tuple[Expression, ...] = ()
        with unreadable.gathering():
            when = tuple(expression(level.when) for level in levels if level.when)
        conditions[name] = Condition(name, variables, when, place)

    if factors:
        for last_first in itertools.product(*reversed(factors.values())):
            levels = list(reversed(last_first))
            values = {factor: level.value for factor, level in zip(factors, levels, strict=True)}
            add("_".join(map(as_text, values.values())), root["factors"].place, values, levels)
    for name, node in named.items():
        add(name, node.place, {}, [_written_level(name, node)])
    return tuple(conditions.values())


def _variables(variables: Json, levels: list[_Level], problems: Problems) -> Json:
    for level in levels:
        for key, (value, place) in level.variables.items():
            claim_name(key, place, variables, ("name",), problems)
            if value is None:
                problems.add(place, f"'{key}' has no value", "give it one, or '' for empty text")
            variables[key] = value
    return variables


def _levels(name: str, factor: Node, data: DataFiles) -> list[_Level]:
    claim_name(name, factor.place, (), ("name", "when"), data.problems)
    if isinstance(factor.value_of("file"), str):
        return _levels_in_file(factor, data)
    if isinstance(factor.value, dict):
        return [_written_level(value, node) for value, node in factor.children.items()]
    for node in factor:
        if isinstance(node.value, str) and not node.value.strip():
            data.problems.add(node.place, "a level's name is empty", "name it, and give it '' as a variable")
    return [_written_level(node.value, node) for node in factor]


def _written_level(value: Any, node: Node) -> _Level:
    variables = {key: (child.value, child.place) for key, child in node.children.items() if key != "when"}
    return _Level(value, variables, node.get("when"), node.place)


def _levels_in_file(factor: Node, data: DataFiles) -> list[_Level]:
    """A level for each row. The id names it, and the other columns are its variables."""
    column = factor.value_of("id", "id")
    rows, names, file = read_named_rows(factor, "id", column, data)
    if isinstance(rows[0], TableRow):
        column = field_key(column)
    for reserved in ("name", "when"):
        if reserved != column and any(reserved in row for row in rows):
            fix = "rename it, or write `id: name` if it names the levels" if reserved == "name" else "rename it"
            raise factor.place.refuse(f"{file} has the column '{reserved}', which is reserved", fix)
    levels = []
    for name, row in zip(names, rows, strict=True):
        variables = {key: (value, factor.place) for key, value in row.items() if key != column}
        levels.append(_Level(name, variables, None, factor.place))
    return levels
