"""Finds what the gate and the rules compare with a fixed number."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from jinja2 import nodes

from resbench.expressions import EvaluationError, Expression
from resbench.expressions.syntax import Path, path_of
from resbench.expressions.values import NUMBERS
from resbench.report.numbers import whole_or_figure
from resbench.report.rules import part_of

_SIGNS = {"eq": "=", "ne": "≠", "lt": "<", "lteq": "≤", "gt": ">", "gteq": "≥"}
_MIRRORED = {"<": ">", "≤": "≥", ">": "<", "≥": "≤"}


class Threshold(NamedTuple):
    """A fixed number that something is compared with."""

    subject: Path | Expression  # a metric or one of its parts; or a calculation on several
    value: float
    caption: str  # such as "≥ 12 (strong)"


def thresholds_in(expressions: Iterable[Expression], named: Mapping[str, float]) -> Iterator[Threshold]:
    """Every comparison with a fixed number. `named` holds the protocol's `thresholds`."""
    for expression in expressions:
        for left, sign, right in _comparisons(expression):
            yield from _against_a_number(left, sign, right, named)
            yield from _against_a_number(right, _MIRRORED.get(sign, sign), left, named)


def _against_a_number(
    subject: Expression, sign: str, other: Expression, named: Mapping[str, float]
) -> Iterator[Threshold]:
    """Nothing, unless the subject reads a metric and the other side is a fixed number."""
    value = _fixed(other, named)
    if value is None or subject.names <= {"thresholds"}:
        return
    caption = f"{sign} {whole_or_figure(value, 6)}"
    if path := path_of(other.tree):
        caption += f" ({path[-1]})"
    yield from _subjects(subject, value, caption)


def _comparisons(expression: Expression) -> Iterator[tuple[Expression, str, Expression]]:
    tree = expression.tree
    for node in (tree, *tree.find_all(nodes.Compare)):
        if isinstance(node, nodes.Compare):
            sides = [part_of(expression, side) for side in (node.expr, *(operand.expr for operand in node.ops))]
            for left, operand, right in zip(sides, node.ops, sides[1:], strict=False):
                if operand.op in _SIGNS:
                    yield left, _SIGNS[operand.op], right


def _fixed(side: Expression, named: Mapping[str, float]) -> float | None:
    if side.names - {"thresholds"}:
        return None
    try:
        value = side({"thresholds": named})
        return float(value) if isinstance(value, NUMBERS) and not isinstance(value, bool) else None
    except (EvaluationError, OverflowError):
        return None


def _subjects(subject: Expression, value: float, caption: str) -> Iterator[Threshold]:
    """`min(a, b) >= 3` is drawn on a and on b, and `abs(a) < 3` on both sides of 0."""
    node = subject.tree
    if path := path_of(node):
        yield Threshold(path, value, caption)
        return
    if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Name):
        function = node.node.name
        paths = [path for path in map(path_of, node.args) if path and path[0] != "thresholds"]
        if len(paths) == len(node.args):
            yield from (Threshold(path, value, f"{function} {caption}") for path in paths)
            if function == "abs":
                yield Threshold(paths[0], -value, "")
            return
    yield Threshold(subject, value, caption)
