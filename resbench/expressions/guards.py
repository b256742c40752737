"""Limits on size and time, so that a runaway template, expression or pattern ends in an error."""

from __future__ import annotations

import math
import operator
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeVar

from resbench.expressions.values import NUMBERS, EvaluationError, exact, floats, null_printed, refuse_numerals
from resbench.text import shorten

MAX_TEXT = 1_000_000
MAX_BITS = 10_000
MAX_SECONDS = 2.0

T = TypeVar("T")

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}
# A width of six digits or more, or one that an argument gives, in a % or a {} format.
_WIDE_FORMAT = re.compile(r"%(\([^%]{0,99}\))?[-+ #0]*+(\d{0,5}\.)?(\d{6}|\*)|\{[^{}:]*:[^{}]*(\d{6}|\{)")
_QUADRATIC = frozenset({"wordwrap", "striptags", "sum"})
_TAKES_A_SIZE = frozenset({"center", "ljust", "rjust", "zfill", "batch", "slice", "indent", "tojson", "round"})
COSTLY = _QUADRATIC | _TAKES_A_SIZE | {"replace", "join", "format"}


class _Clock(threading.local):
    ticks = 0
    deadline = 0.0


_clock = _Clock()


def restart_clock() -> None:
    """Gives the next piece of work its full time."""
    _clock.ticks = 0


def tick() -> None:
    """Counts one step. Ordinary templates finish before the clock is ever read."""
    _clock.ticks = ticks = _clock.ticks + 1
    if ticks == 16:
        _clock.deadline = time.thread_time() + MAX_SECONDS
    elif ticks % 16 == 0 and time.thread_time() > _clock.deadline:
        raise EvaluationError(f"it runs past the limit of {MAX_SECONDS:g} seconds", "use fewer or shorter loops")


def ticking(items: Iterable[T]) -> Iterator[T]:
    """The items of a loop, each counted as a step."""
    for item in items:
        tick()
        yield item


def too_large() -> EvaluationError:
    """The error for a value past MAX_TEXT."""
    return EvaluationError("it builds a value past the limit of 1 MB", "make it smaller")


def weight(value: object) -> int:
    """About how many characters the value would print as."""
    if isinstance(value, str):
        return len(value) + 1
    if isinstance(value, (list, tuple)):
        return 1 + sum(map(weight, value))
    if isinstance(value, dict):
        return 1 + sum(map(weight, value.values()))
    return 1


def bounded(value: T) -> T:
    """The value, unless it is too large."""
    tick()
    if weight(value) > MAX_TEXT + 1:
        raise too_large()
    return value


def collect(items: Iterable[T]) -> list[T]:
    """A list of the items, which stops as soon as they are too large."""
    collected = []
    total = 0
    for item in items:
        total += weight(item) - 1 or 1
        if total > MAX_TEXT:
            raise too_large()
        collected.append(item)
    return collected


def refuse_growth(name: str, value: Any, arguments: Sequence[Any]) -> None:
    """Refuses a filter or method before it allocates far more than the limit."""
    if name not in COSTLY:
        return
    if name in _QUADRATIC and weight(value) > MAX_TEXT // 10:
        raise EvaluationError(f"`{name}` is given more than its limit of 100,000 characters", "give it less")
    if name == "format" and _WIDE_FORMAT.search(str(value)):
        raise too_large()
    sizes = (int(abs(each)) if name in _TAKES_A_SIZE and isinstance(each, int) else weight(each) for each in arguments)
    if arguments and _insertions(name, value, arguments) * max(sizes) > 50 * MAX_TEXT:
        raise too_large()


def _insertions(name: str, value: Any, arguments: Sequence[Any]) -> int:
    """How many times an argument may end up in the result."""
    match name:
        case "replace":
            return str(value).count(str(arguments[0]))
        case "format":
            return str(value).count("{") + str(value).count("%")
        case "indent":
            return str(value).count("\n") + 1
        case "tojson":
            return weight(value)
        case "round":
            return 10_000  # it computes ten to that power
        case "join" | "wordwrap" if isinstance(value, Sequence | Mapping):
            return len(value)
    return 1


def calculate_exactly(symbol: str, left: Any, right: Any) -> Any:
    """Applies an operator, with decimals and quotients as exact ratios."""
    if not (isinstance(left, NUMBERS) and isinstance(right, NUMBERS)):
        return calculate(symbol, floats(left), floats(right))
    left = exact(left)
    if symbol == "/" or (symbol == "**" and right < 0):
        left = Fraction(left)
    return calculate(symbol, left, exact(right))


def calculate(symbol: str, left: Any, right: Any) -> Any:
    """Applies an operator as Python does, within the limits."""
    if not (isinstance(left, NUMBERS) and isinstance(right, NUMBERS)):
        return bounded(_combine(symbol, left, right))
    if symbol == "**" and _bits(left) > 1 and _bits(left) * max(right, -right) > MAX_BITS:
        raise _too_many_digits()
    result = _OPERATORS[symbol](left, right)
    if isinstance(result, complex):
        raise EvaluationError("it takes a root of a negative number", "use abs() first")
    if (type(result) is float and not math.isfinite(result)) or (symbol == "*" and _bits(result) > MAX_BITS):
        raise _too_many_digits()
    return result


def _combine(symbol: str, left: Any, right: Any) -> Any:
    refuse_numerals(symbol, left, right)
    if symbol == "*":
        times, repeated = (left, right) if isinstance(left, int) else (right, left)
        if isinstance(times, int) and times * (weight(repeated) - 1) > MAX_TEXT:
            raise too_large()
    elif symbol == "%":
        if right is None or (isinstance(right, tuple) and None in right):
            raise null_printed()
        refuse_growth("format", left, [right])
    return _OPERATORS[symbol](left, right)


def _bits(number: Any) -> int:
    return int(max(abs(part) for part in number.as_integer_ratio())).bit_length()


def _too_many_digits() -> EvaluationError:
    return EvaluationError("it computes a number past the limit of 3,000 digits", "use smaller numbers")


def _unrolled_size(pattern: str) -> int:
    """Counted repeats multiply where they nest, and add where they follow each other."""
    open_groups, last = [0], 1
    for token in re.finditer(r"\\.|\[(?:\\.|[^\[\]\\])*\]|\{(\d{1,12})(?:,\d*)?\}|.", pattern, re.DOTALL):
        if token[0].isspace():  # (?x) allows one before a count
            continue
        if token[0] == "(":
            open_groups.append(0)
            continue
        if token[1]:
            last *= max(int(token[1]) - 1, 0)
        else:
            last = open_groups.pop() if token[0] == ")" and len(open_groups) > 1 else 1
        open_groups[-1] += last
        if last > MAX_TEXT:
            break
    return sum(open_groups)


@lru_cache(maxsize=256)
def compile_pattern(pattern: str, ignore_case: bool = False) -> Any:
    """A user's regular expression, compiled."""
    import regex  # unlike `re`, it can time out

    # It unrolls counted repeats while compiling.
    if _unrolled_size(pattern) > MAX_TEXT:
        raise EvaluationError("the pattern's counted repeats multiply past the limit of 1,000,000", "use + or *")
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        raise EvaluationError(f"the pattern is not a regular expression ({error})", "correct it") from None


def search(pattern: str, text: str, ignore_case: bool = False) -> Any:
    """The first match of a user's regular expression, or None."""
    try:
        return compile_pattern(pattern, ignore_case).search(text, timeout=MAX_SECONDS)
    except TimeoutError:
        raise EvaluationError(
            f"the pattern {shorten(pattern)} backtracks past the limit of {MAX_SECONDS:g} seconds",
            "remove the repeat inside a repeat",
        ) from None
