"""The `factors` and `conditions` keys."""

from __future__ import annotations

import itertools
import math
from typing import Any

from resbench.expressions import Expression
from resbench.problems import Place, Problems
from resbench.protocol.design import Condition
from resbench.source.nodes import RESERVED, claim_name, expression
from resbench.source.strict_yaml import Node
from resbench.text import Json, as_text

MAX_CONDITIONS = 1_000


def load_conditions(root: Node, problems: Problems, unreadable: Problems) -> tuple[Condition, ...]:
    factors, named = root.entries("factors"), root.entries("conditions")
    crossed = math.prod(len(factor.children) for factor in factors.values()) if factors else 0
    if crossed + len(named) > MAX_CONDITIONS:
        raise root["factors" if factors else "conditions"].place.refuse(
            f"{crossed + len(named):,} conditions are past the limit of {MAX_CONDITIONS:,}",
            "move a factor into `scenarios.generate`",
        )
    conditions: dict[str, Condition] = {}

    def add(name: str, place: Place, levels: Json, sources: list[Node]) -> None:
        claim_name(name, place, conditions, RESERVED, problems)
        variables = {"name": name, **levels}
        for key, child in (entry for source in sources for entry in source.children.items() if entry[0] != "when"):
            claim_name(key, child.place, variables, ("name",), problems)
            if child.value is None:
                problems.add(child.place, f"'{key}' has no value", "give it one, or '' for empty text")
            variables[key] = child.value
        when: tuple[Expression, ...] = ()
        with unreadable.gathering():
            when = tuple(expression(source["when"]) for source in sources if source.get("when"))
        conditions[name] = Condition(name, variables, when, place)

    for name, factor in factors.items():
        claim_name(name, factor.place, (), ("name", "when"), problems)
        for _, level in _levels(factor):
            if isinstance(level.value, str) and not level.value.strip():
                problems.add(level.place, "a level's name is empty", "name it, and give it '' as a variable")
    for last_first in itertools.product(*map(_levels, reversed(factors.values()))) if factors else ():
        levels, nodes = zip(*reversed(last_first), strict=True)
        add("_".join(map(as_text, levels)), root["factors"].place, dict(zip(factors, levels, strict=True)), list(nodes))
    for name, node in named.items():
        add(name, node.place, {}, [node])
    return tuple(conditions.values())


def _levels(factor: Node) -> list[tuple[Any, Node]]:
    return list(factor.children.items()) if isinstance(factor.value, dict) else [(node.value, node) for node in factor]
