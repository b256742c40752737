"""The ways in which a permutation test swaps the conditions of a set."""

from __future__ import annotations

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Collection, Sequence

from resbench.analysis.dependencies import row_references
from resbench.analysis.observations import group_key
from resbench.expressions import Expression
from resbench.protocol.analysis_plan import RowMetric, ValueMetric
from resbench.protocol.design import Condition
from resbench.protocol.model import Protocol
from resbench.protocol.references import field_references

Swap = dict[int, int]  # for each condition that moves, the one whose replies it gets

MOST_SWAPS = 120  # all the orders of five conditions
MOST_SWAPPED_CELLS = 10_000_000  # cells times swaps
_FEW_SWAPPED_CELLS = 500_000


def swaps_for(protocol: Protocol, test: ValueMetric) -> list[Swap]:
    """Every arrangement of the conditions that the formula compares or, past MOST_SWAPS, a seeded sample of them.

    A large study has only the rotations, which give an exact test too. The first leaves each condition where it is.
    """
    blocks = _exchangeable(protocol, test)
    places = [condition for block in blocks for condition in block]
    count = math.prod(math.factorial(len(block)) for block in blocks)
    orders: list[tuple[Sequence[int], ...]] = []
    if min(count, MOST_SWAPS) * count_cells(protocol) > _FEW_SWAPPED_CELLS:
        for shift in range(math.lcm(*map(len, blocks))):
            orders.append(tuple(block[shift % len(block) :] + block[: shift % len(block)] for block in blocks))
    elif count <= MOST_SWAPS:
        orders = list(itertools.product(*map(itertools.permutations, blocks)))
    else:
        chance = random.Random(protocol.seed)
        orders = [tuple(map(tuple, blocks))]
        for _ in range(MOST_SWAPS - 1):
            orders.append(tuple(tuple(sorted(block, key=lambda _: chance.random())) for block in blocks))
    return [dict(zip(places, itertools.chain(*order), strict=True)) for order in orders]


def count_cells(protocol: Protocol) -> int:
    """The most cells that one model has."""
    return len(protocol.scenarios.ids) * protocol.repeats * len(protocol.conditions)


def source_of(condition: int, swap: Swap, present: Collection[int]) -> int:
    """The condition whose replies this one gets, in a set that has only some of the conditions."""
    source = swap.get(condition, condition)
    while source not in present:
        source = swap[source]
    return source


def _exchangeable(protocol: Protocol, test: ValueMetric) -> list[list[int]]:
    """The conditions that enter the formula, in blocks that agree on every factor that it does not read."""
    entering: set[int] = set()
    variables: set[object] = set()
    for reference in row_references(protocol.scoring, test):
        metric = reference.metric
        assert isinstance(metric, RowMetric)
        named = {name for each in metric.row_expressions() for name in each.names}
        variables.update(each.key for each in field_references(metric.row_expressions(), ["condition"]))
        for number, condition in enumerate(protocol.conditions):
            if metric.over_cells and _can_enter(protocol, condition, metric, reference.group):
                entering.add(number)
            elif not metric.over_cells and condition.name in named:
                entering.add(number)
                variables.add("name")
    if not variables:
        return []
    unread = [factor for factor in protocol.factors if factor not in variables]
    if not variables <= set(protocol.factors):
        unread = []
    blocks = defaultdict(list)
    for number in sorted(entering):
        levels = protocol.conditions[number].variables
        blocks[tuple(repr(levels.get(factor)) for factor in unread)].append(number)
    return [block for block in blocks.values() if len(block) > 1]


def _can_enter(protocol: Protocol, condition: Condition, metric: RowMetric, group: str | None) -> bool:
    """False where the condition alone keeps its cells out of this group of the metric."""
    scope = {**protocol.tables.scope, "condition": condition.variables, "thresholds": protocol.scoring.thresholds}

    def are_decided(expressions: Sequence[Expression]) -> bool:
        return all(each.names <= scope.keys() for each in expressions)

    for part in metric.where.conjuncts() if metric.where else ():
        if are_decided([part]) and not part.holds(scope):
            return False
    if group is None or not metric.by or not are_decided(metric.by):
        return True
    return group == "_".join(group_key(each(scope)) for each in metric.by)
