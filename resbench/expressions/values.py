"""What values mean: null spreads, arithmetic is exact, and text is never a number or a truth value."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any

from resbench.problems import suggest
from resbench.text import as_text, shorten

Scope = Mapping[str, Any]

# In a scope, this key asks for the values that format 1's hashes rest on: a template rounds to a float at each step
# and takes no field of null for null, and an expression writes a ratio inside a list as 1/3.
FORMAT_1_NUMBERS = "@format 1 numbers"

NUMBERS = (int, float, Fraction)
PYTHON_ERRORS = (TypeError, ValueError, ArithmeticError, LookupError, AttributeError, AssertionError, RecursionError)
_NUMERAL = re.compile(r"\s*[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?\s*")
_CONVERT = "convert the text with `| int` or `| float` (a table's values are always text)"

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "lteq": operator.le,
    "gt": operator.gt,
    "gteq": operator.ge,
}


class EvaluationError(Exception):
    """An expression or template fails on its values. Its caller knows for which scenario or cell."""

    def __init__(self, message: str, fix: str) -> None:
        super().__init__(f"{message}; {fix}")
        self.message = message
        self.fix = fix
        self.line = 1  # within the template


class TypeMismatchError(EvaluationError):
    """It would fail for any values of these types."""


class MissingNameError(EvaluationError):
    """What `is defined` and `default` catch."""


class Wrapped:
    """A value with parts: `name` stands for `unwrap()`, and `name.n` for one of its items."""

    def unwrap(self) -> Any:
        """The value that its bare name stands for."""
        raise NotImplementedError


class TextKeyed(dict[str, Any]):
    """A table's rows by their key. Keys compare as text, so 7 finds the row '7'."""

    __slots__ = ()

    def __missing__(self, key: Any) -> Any:
        if key in self:
            return self[_as_key(key)]
        raise KeyError(key)

    def __contains__(self, key: object) -> bool:
        return super().__contains__(_as_key(key))

    def get(self, key: Any, default: Any = None) -> Any:
        """The row with this key, or the default."""
        return super().get(_as_key(key), default)


def _as_key(key: Any) -> str:
    is_whole = isinstance(key, float | Fraction) and key == int(key)
    return as_text(int(key) if is_whole else plain(key)).strip()


def read(path: Iterable[Any], owner: Any) -> Any:
    """The value that these keys lead to. Whatever is read from null is null."""
    for key in path:
        owner = item(owner, key)
    return owner.unwrap() if isinstance(owner, Wrapped) else owner


def item(owner: Any, key: Any) -> Any:
    """`owner.key` or `owner[key]`, which mean the same: an item, or a public field of a record."""
    if owner is None or key is None:
        return None
    try:
        return owner[key]
    except (LookupError, TypeError):
        pass
    if isinstance(owner, dict):
        names = (name for name in map(str, owner) if not name.startswith("@"))
        raise MissingNameError(f"there is no '{key}' here", f"add it, or {suggest(str(key), names)}")
    if is_record(owner) and isinstance(key, str) and not key.startswith("_"):
        value = getattr(owner, key, item)
        if not callable(value):
            return value
    raise MissingNameError(f"{show(owner)} has no item {show(key)}", "check the data")


def is_record(value: object) -> bool:
    """Whether it is one of resbench's objects with named fields, such as a round or a tool call."""
    if isinstance(value, tuple):
        return hasattr(value, "_fields")
    return hasattr(value, "__slots__") and not hasattr(value, "__getitem__") and not isinstance(value, Fraction)


def from_python(verb: str, error: Exception) -> EvaluationError:
    """One of PYTHON_ERRORS, met while something was evaluated or rendered."""
    kind = TypeMismatchError if isinstance(error, TypeError) else EvaluationError
    return kind(f"it cannot be {verb} ({error})", "check the types of its values")


def null_printed(name: str = "") -> EvaluationError:
    """The error for a null that would become the text None."""
    message = f"it would print a null for {name}" if name else "it would print a null"
    return EvaluationError(message, "give it a value, or guard it with `when` or `{% if %}`")


def show(value: object) -> str:
    """A value as a message quotes it."""
    return shorten(repr(plain(value)))


def number(value: Any, function: str) -> Any:
    """The argument of a function that takes a number."""
    if not isinstance(value, NUMBERS):
        fix = _CONVERT if isinstance(value, str) else "give it a number"
        raise EvaluationError(f"{function} is given {show(value)}, which is not a number", fix)
    return value


def is_numeral(value: object) -> bool:
    """Whether it is a number written as text."""
    return isinstance(value, str) and _NUMERAL.fullmatch(value) is not None


@lru_cache(maxsize=4096)
def _decimal_fraction(number: float) -> Fraction:
    return Fraction(repr(number))


def exact(value: Any) -> Any:
    """A float as the decimal that it is written as, so that 0.7 - 0.5 equals 0.2."""
    return _decimal_fraction(value) if type(value) is float else value


def plain(value: Any) -> Any:
    """A value as JSON can hold it."""
    if type(value) is Fraction:
        return float(value)
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return value


def floats(value: Any) -> Any:
    """A value with each ratio in it as a float, and nothing else changed."""
    if type(value) is Fraction:
        return float(value)
    if type(value) in (list, tuple):
        return type(value)(map(floats, value))
    if type(value) is dict:
        return {key: floats(each) for key, each in value.items()}
    return value


def truth(value: object) -> bool | None:
    """True, false or null. Of other values only 0 and 1 are allowed."""
    if value is True or value is False or value is None:
        return value
    if isinstance(value, NUMBERS) and value in (0, 1):
        return bool(value)
    if isinstance(value, str):
        raise EvaluationError(f"the text {show(value)} is used as true or false", f"compare it, as in == {show(value)}")
    raise EvaluationError(f"{show(value)} is used as true or false", "compare it with something, as in `> 0`")


def compare(name: str, left: Any, right: Any) -> bool | None:
    """Applies one of the COMPARISONS, `in` or `notin`."""
    if left is None or right is None:
        return None
    if name in ("in", "notin"):
        found = _contains(right, left)
        return found if found is None or name == "in" else not found
    if type(left) is str or type(right) is str:
        if not (isinstance(left, str) and isinstance(right, str)):
            raise TypeMismatchError(f"{show(left)} and {show(right)} are compared, but only one is text", _CONVERT)
        if name not in ("eq", "ne") and is_numeral(left) and is_numeral(right):
            raise EvaluationError(f"{show(left)} and {show(right)} would be put in alphabetical order", _CONVERT)
    elif type(left) is not type(right):
        left, right = exact(left), exact(right)
    elif type(left) is list:
        left, right = list(map(exact, left)), list(map(exact, right))
    return bool(COMPARISONS[name](left, right))


def _contains(container: Any, item: Any) -> bool | None:
    if isinstance(container, str):
        if not isinstance(item, str):
            raise EvaluationError(f"{show(item)} is looked for in text", "convert it with `| string`")
        return item in container
    if isinstance(container, TextKeyed):
        return item in container
    members = [exact(member) for member in container]
    if exact(item) in members:
        return True
    if None in members:
        return None
    if members and all(isinstance(member, str) != isinstance(item, str) for member in members):
        raise TypeMismatchError(f"{show(item)} is looked for in {show(members)}, but only one side is text", _CONVERT)
    return False


def extreme(pick: Callable[[Iterable[Any]], Any], *arguments: Any) -> Any:
    """`min` or `max`: null if there is nothing, or if anything is null."""
    if len(arguments) == 1 and arguments[0] is None:
        return None
    items = list(arguments[0] if len(arguments) == 1 else arguments)
    if not items or any(item is None for item in items):
        return None
    if any(is_numeral(item) for item in items):
        raise EvaluationError(f"{show(items)} would be put in alphabetical order", _CONVERT)
    return pick(items)


def to_float(value: Any, default: Any = None) -> Any:
    """The filter `float`, which unlike Jinja's never falls back on 0."""
    if (is_numeral(value) or isinstance(value, NUMBERS)) and math.isfinite(number := float(value)):
        return number
    if default is not None:
        return default
    raise EvaluationError(f"{show(value)} is not a number", "write it with digits and a decimal point only, as 1200.5")


def to_int(value: Any, default: Any = None) -> Any:
    """The filter `int`, which unlike Jinja's never falls back on 0."""
    if isinstance(value, NUMBERS):
        return int(value)
    if is_numeral(value) and (number := Fraction(value.strip())).denominator == 1:
        return int(number)
    if default is not None:
        return default
    raise EvaluationError(f"{show(value)} is not a whole number", "write it with digits only, or use `| float`")


def refuse_numerals(symbol: str, left: object, right: object) -> None:
    """Stops '3' * 2 from becoming '33'."""
    if symbol == "+":  # '3' + ' apples' joins text
        is_sum = is_numeral(left) and (is_numeral(right) or isinstance(right, NUMBERS))
        on_text = is_sum or (is_numeral(right) and isinstance(left, NUMBERS))
    else:  # '%s kg' % '3' formats it
        on_text = is_numeral(left) or (symbol != "%" and is_numeral(right))
    if on_text:
        raise EvaluationError(f"{show(left)} {symbol} {show(right)} does arithmetic on text", _CONVERT)
