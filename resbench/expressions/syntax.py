"""Reading Jinja's syntax tree: what it names, and what it means apart from layout."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from typing import Any

from jinja2 import nodes

from resbench.expressions.chance import DISTRIBUTIONS, DRAWS, ORDERS, POSITION
from resbench.expressions.functions import SIGNATURES

Path = tuple[Any, ...]  # a name, then the constant keys read from it

_MAX_DEPTH = 120


def refuse_excess(tree: nodes.Node) -> None:
    """Raises now what a very deep tree, or 1e999, would raise in a later walk over it."""
    level = [tree]
    for _ in range(_MAX_DEPTH):
        if any(isinstance(node, nodes.Const) and node.value == math.inf for node in level):
            raise ValueError("a number is too large")
        if not (level := [child for node in level for child in node.iter_child_nodes()]):
            return
    raise RecursionError


def constant_key(node: nodes.Node) -> tuple[nodes.Node, Any] | None:
    """For `x.key` or `x['key']`: `x` and the key."""
    if isinstance(node, nodes.Getattr):
        return node.node, node.attr
    if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
        return node.node, node.arg.value
    return None


def constants(node: nodes.Node) -> Iterator[Any]:
    """The value of a literal, or the literals in a list."""
    for item in node.items if isinstance(node, nodes.List | nodes.Tuple) else [node]:
        if isinstance(item, nodes.Const):
            yield item.value


def function_called(node: nodes.Node, own_names: Collection[str] = ()) -> str | None:
    """The built-in function that this node calls, if any. A template's own names, such as its macros, come first."""
    if not isinstance(node, nodes.Call) or not isinstance(node.node, nodes.Name):
        return None
    name = node.node.name
    return name if name in SIGNATURES and name not in own_names else None


def path_of(node: nodes.Node) -> Path | None:
    """For `a.b['c']`: ('a', 'b', 'c'). None for any other kind of node."""
    if isinstance(node, nodes.Name):
        return (node.name,) if node.ctx == "load" else None
    if (step := constant_key(node)) and (parent := path_of(step[0])):
        return (*parent, step[1])
    return None


def operands(node: nodes.Node) -> Iterator[nodes.Node]:
    """The children whose values a node reads: of a method call its object, and of a function call no name."""
    for child in node.iter_child_nodes():
        is_called = isinstance(node, nodes.Call) and child is node.node
        if is_called and isinstance(child, nodes.Getattr):
            yield child.node
        elif not (is_called and function_called(node)):
            yield child


def paths_read(node: nodes.Node) -> Iterator[Path]:
    """Every path that is read below this node. Orders read POSITION, and draws read DRAWS."""
    if path := path_of(node):
        yield path
        return
    if isinstance(node, nodes.Filter) and node.name in ORDERS:
        yield (POSITION,)
    if function_called(node) in DISTRIBUTIONS:
        yield (DRAWS,)
    for child in operands(node):
        yield from paths_read(child)


def spell(path: Path) -> str:
    """A path as a protocol would write it."""
    steps = (f".{key}" if isinstance(key, str) and key.isidentifier() else f"[{key!r}]" for key in path[1:])
    return str(path[0]) + "".join(steps)
