"""Refuses a way of writing `or` and `and` that would drop the rows in which a turn was left out by design."""

from __future__ import annotations

from collections.abc import Iterator

from jinja2 import nodes

from resbench.expressions.syntax import function_called, paths_read
from resbench.problems import Problems
from resbench.protocol.model import Protocol
from resbench.version import SINCE_0_2

_CONNECTIVES = {"max": "or", "min": "and"}


def check_optional_turns(protocol: Protocol, problems: Problems) -> None:
    """`max(true, null)` is null, though `true or null` is true."""
    optional = {turn.name for turn in protocol.turns if turn.when and turn.is_live(turn.when)}
    for expression in protocol.scoring.unit_expressions() if optional else ():
        for name, tests in _extremes_of_tests(expression.tree):
            read = {key for test in tests for path in paths_read(test) for key in path[1:]}
            for turn in sorted(optional & read):
                message = f"`{name}` would drop every row in which '{turn}' is left out, even one that is decided"
                problems.add(expression.place, message, f"join the tests with `{_CONNECTIVES[name]}`", SINCE_0_2)


def _extremes_of_tests(tree: nodes.Node) -> Iterator[tuple[str, list[nodes.Expr]]]:
    """Each `max` or `min` over comparisons, as a function or as a filter."""
    for node in (tree, *tree.find_all((nodes.Call, nodes.Filter))):
        if isinstance(node, nodes.Call):
            name = function_called(node)
            items = node.args
        elif isinstance(node, nodes.Filter) and node.node:
            name = node.name
            items = [node.node]
        else:
            continue
        if len(items) == 1 and isinstance(items[0], nodes.List):
            items = items[0].items
        if name and name in _CONNECTIVES and any(isinstance(item, nodes.Compare) for item in items):
            yield name, items
