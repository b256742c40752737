"""An expression as a sentence, for readers of a report."""

from __future__ import annotations

from collections.abc import Callable

from jinja2 import nodes

from resbench.expressions.syntax import Path, path_of
from resbench.text import as_text

_WORDS = {
    "eq": "is",
    "ne": "is not",
    "lt": "is below",
    "lteq": "is at most",
    "gt": "is above",
    "gteq": "is at least",
    "in": "is among",
    "notin": "is not among",
    "+": "plus",
    "-": "minus",
    "*": "times",
    "/": "divided by",
    "min": "the least of",
    "max": "the greatest of",
    "abs": "the size of",
    "log": "the natural logarithm of",
    "exp": "e to the power of",
    "sqrt": "the square root of",
}


def in_words(node: nodes.Node, name: Callable[[Path], str], within: nodes.Node | None = None) -> str:
    """The expression as a sentence. Raises LookupError for syntax that has no plain wording."""

    def say(child: nodes.Node) -> str:
        return in_words(child, name, node)

    if path := path_of(node):
        return name(path)
    if isinstance(node, nodes.Const):
        return as_text(node.value)
    if isinstance(node, nodes.Neg):
        return f"−{say(node.node)}"
    if isinstance(node, nodes.List | nodes.Tuple):
        return f"({', '.join(map(say, node.items))})"
    if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Name):
        return f"{_WORDS[node.node.name]} {' and '.join(map(say, node.args))}"
    if isinstance(node, nodes.Not):
        return f"not ({in_words(node.node, name)})"
    if isinstance(node, nodes.Compare) and len(node.ops) == 1:
        text = f"{say(node.expr)} {_WORDS[node.ops[0].op]} {say(node.ops[0].expr)}"
        is_clear = isinstance(within, nodes.And | nodes.Or)
    elif isinstance(node, nodes.And | nodes.Or):
        text = f"{say(node.left)} {node.operator} {say(node.right)}"
        is_clear = type(within) is type(node)
    elif isinstance(node, nodes.BinExpr):
        text = f"{say(node.left)} {_WORDS[node.operator]} {say(node.right)}"
        is_clear = isinstance(within, nodes.Compare)
    else:
        raise LookupError(type(node).__name__)
    return text if within is None or is_clear else f"({text})"
