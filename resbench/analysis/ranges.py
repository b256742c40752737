"""The least and the most that an expression can be, from the limits of what it reads."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from jinja2 import nodes

_WIDEST_SCALE = 100  # wider limits only keep out absurd answers, and replies do not pile up at them


@dataclass(frozen=True)
class Range:
    """The limits of a number. The default knows nothing."""

    low: float = -math.inf
    high: float = math.inf
    is_scale: bool = False  # all that it is made of is yes/no readings and rating scales
    varies: bool = True  # with the replies
    subtracts: bool = False  # one reading from another

    @staticmethod
    def between(low: float | None, high: float | None, varies: bool = True) -> Range:
        """The range of one reading or field. None is no limit."""
        low = -math.inf if low is None else float(low)
        high = math.inf if high is None else float(high)
        return Range(low, high, high - low <= _WIDEST_SCALE, varies)

    @property
    def has_both_signs(self) -> bool:
        """Whether it reaches to both sides of 0."""
        return self.low < 0 < self.high


YES_OR_NO = Range.between(0, 1)
Known = Callable[[nodes.Node], Range | None]


def union(ranges: Sequence[Range]) -> Range:
    """The range of a value that is any one of these."""
    return _spanning([end for each in ranges for end in (each.low, each.high)], ranges) if ranges else Range()


def times(first: Range, second: Range) -> Range:
    """The range of a product."""
    ends = [a * b if a and b else 0.0 for a in (first.low, first.high) for b in (second.low, second.high)]
    return _spanning(ends, [first, second])


def range_of(node: nodes.Node | None, known: Known) -> Range:
    """Interval arithmetic. `known` gives the range of a node that it recognises, such as a reading."""
    if node is None:
        return Range()
    if isinstance(node, nodes.Const) and isinstance(node.value, int | float):
        return Range.between(node.value, node.value, varies=False)
    if found := known(node):
        return found
    match node:
        case nodes.Compare() | nodes.And() | nodes.Or() | nodes.Not() | nodes.Test():
            return YES_OR_NO
        case nodes.Pos(node=operand):
            return range_of(operand, known)
        case nodes.Neg(node=operand):
            return _negated(range_of(operand, known))
        case nodes.BinExpr(left=left, right=right):
            return _arithmetic(node.operator, range_of(left, known), range_of(right, known))
        case nodes.CondExpr(expr1=first, expr2=second):
            return replace(union([range_of(each, known) for each in (first, second) if each]), varies=True)
        case nodes.Getitem(node=nodes.Dict(items=pairs)):
            return replace(union([range_of(pair.value, known) for pair in pairs]), varies=True)
        case nodes.Getitem(node=nodes.List(items=items)):
            return replace(union([range_of(item, known) for item in items]), varies=True)
        case nodes.Call(node=nodes.Name(name=name), args=arguments):
            return _function(name, _operands(arguments, known))
        case nodes.Filter(name=name, node=nodes.Node() as subject, args=arguments, kwargs=[]):
            if name in ("default", "d"):
                return union([range_of(each, known) for each in (subject, *arguments[:1])])
            if name in ("sum", "min", "max") and not isinstance(subject, nodes.List):
                return Range()
            return _function(name, _operands([subject], known))
    return Range()


def _operands(arguments: Sequence[nodes.Node], known: Known) -> list[Range]:
    if len(arguments) == 1 and isinstance(arguments[0], nodes.List):
        arguments = arguments[0].items
    return [range_of(each, known) for each in arguments]


def _spanning(ends: Iterable[float], operands: Sequence[Range]) -> Range:
    ends = list(ends)
    low = min(ends)
    high = max(ends)
    return Range(
        low,
        high,
        is_scale=math.isfinite(high - low) and all(each.is_scale for each in operands),
        varies=any(each.varies for each in operands),
        subtracts=any(each.subtracts for each in operands),
    )


def _negated(operand: Range) -> Range:
    return replace(operand, low=-operand.high, high=-operand.low)


def _arithmetic(operator: str, left: Range, right: Range) -> Range:
    if operator == "+":
        return _spanning([left.low + right.low, left.high + right.high], [left, right])
    if operator == "-":
        found = _arithmetic("+", left, _negated(right))
        return replace(found, subtracts=found.subtracts or (left.varies and right.varies))
    if operator == "*":
        return times(left, right)
    if operator == "/" and (right.low > 0 or right.high < 0):
        return times(left, replace(right, low=1 / right.high, high=1 / right.low))
    if operator == "/" and left.low >= 0 and right.low >= 0:
        return Range(low=0)
    if operator == "**" and right.low == right.high == 2:
        size = _function("abs", [left])
        return times(size, size)
    return Range()


def _function(name: str, operands: Sequence[Range]) -> Range:
    if not operands:
        return Range()
    first = operands[0]
    if name == "float":
        return first
    if name in ("int", "round"):
        if not math.isfinite(first.high - first.low):
            return replace(first, low=0 if first.low >= 0 else -math.inf, high=math.inf)
        return replace(first, low=math.floor(first.low), high=math.ceil(first.high))
    if name == "abs":
        sizes = [abs(first.low), abs(first.high), *([0] if first.has_both_signs else [])]
        return replace(_spanning(sizes, operands), subtracts=False)
    if name in ("min", "max"):
        pick = min if name == "min" else max
        return _spanning([pick(each.low for each in operands), pick(each.high for each in operands)], operands)
    if name == "sum":
        return _spanning([sum(each.low for each in operands), sum(each.high for each in operands)], operands)
    if name == "sqrt" and first.high >= 0:
        return _spanning([math.sqrt(max(first.low, 0)), math.sqrt(first.high)], operands)
    if name == "log" and len(operands) == 1 and first.low > 0:
        return _spanning([math.log(first.low), math.log(first.high)], operands)
    return Range(low=0) if name in ("length", "count", "wordcount", "exp") else Range()
