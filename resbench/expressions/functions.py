"""The functions that any expression or template may call.

A name is a function only where it is called, so a protocol may use `range` or `log` as a name of its own.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from resbench.expressions import guards
from resbench.expressions.values import EvaluationError, exact, extreme, number, show

MAX_RANGE = 100_000


class Signature(NamedTuple):
    """How many arguments a function takes, and a call to show as the fix."""

    least: int
    most: float
    example: str


def _abs(value: Any) -> Any:
    return None if value is None else abs(value)


def _range(*bounds: Any) -> list[int] | None:
    if None in bounds:
        return None
    for bound in bounds:
        if number(bound, "range") != int(bound):
            raise EvaluationError(f"range is given {show(bound)}", "give whole numbers")
    numbers = range(*map(int, bounds))
    if numbers[MAX_RANGE:]:
        raise EvaluationError(f"a range is past the limit of {MAX_RANGE:,} numbers", "make it shorter")
    guards.tick()
    return list(numbers)


def _log(value: Any) -> float | None:
    if value is None or number(value, "log") <= 0:
        return None
    return math.log(value)


def _exp(value: Any) -> float | None:
    return None if value is None else math.exp(number(value, "exp"))


def _sqrt(value: Any) -> Fraction | float | None:
    if value is None or number(value, "sqrt") < 0:
        return None
    square = Fraction(exact(value))
    root = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
    return root if root * root == square else math.sqrt(square)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": partial(extreme, min),
    "max": partial(extreme, max),
    "abs": _abs,
    "range": _range,
    "log": _log,
    "exp": _exp,
    "sqrt": _sqrt,
}

# With those of the draws.
SIGNATURES = {
    "min": Signature(0, math.inf, "min(a, b)"),
    "max": Signature(0, math.inf, "max(a, b)"),
    "abs": Signature(1, 1, "abs(x)"),
    "range": Signature(1, 3, "range(10) or range(1, 11)"),
    "log": Signature(1, 1, "log(x), or log(x) / log(2) for another base"),
    "exp": Signature(1, 1, "exp(x)"),
    "sqrt": Signature(1, 1, "sqrt(x)"),
    "chance": Signature(1, 1, "chance(0.3)"),
    "pick": Signature(1, 1, "pick(['a', 'b'])"),
    "uniform": Signature(2, 2, "uniform(0, 10)"),
    "normal": Signature(2, 2, "normal(100, 15)"),
}
