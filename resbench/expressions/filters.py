"""The filters, tests and text methods that templates and expressions share, each behind the guards."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from jinja2 import Environment, Undefined
from jinja2.runtime import Context

from resbench.expressions import guards, values

TEXT_METHODS = frozenset(
    {"capitalize", "casefold", "center", "count", "endswith", "find", "format", "index", "isalnum", "isalpha"}
    | {"isdigit", "islower", "isupper", "join", "ljust", "lower", "lstrip", "partition", "removeprefix"}
    | {"removesuffix", "replace", "rjust", "rsplit", "rstrip", "split", "splitlines", "startswith", "strip"}
    | {"title", "upper", "zfill"}
)
WRITES_TEXT = frozenset({"format", "join", "string", "tojson", "replace"})  # in which a ratio must be a decimal

_WRITES_ARGUMENTS = frozenset({"format", "join"})
_KEEPS_RATIOS = frozenset({"abs", "min", "max", "int", "default", "d"})
_SELECTS = frozenset({"select", "reject", "selectattr", "rejectattr", "list", "sort", "unique", "reverse"})
_REMOVED = ("random", "urlize", "xmlattr", "pprint", "attr")
_COMPARING_TESTS = {
    "eq": ("eq", "==", "equalto"),
    "ne": ("ne", "!="),
    "lt": ("lt", "<", "lessthan"),
    "lteq": ("le", "<="),
    "gt": ("gt", ">", "greaterthan"),
    "gteq": ("ge", ">="),
    "in": ("in",),
}


def operand(value: Any, name: str) -> Any:
    """A value as the filter of this name takes it: exact for those that compute, and a float for the others."""
    if value is None or isinstance(value, Undefined):
        return value
    if name == "sum":
        return [values.exact(item) for item in value]
    if name == "round":
        return values.exact(value)
    if type(value) is Fraction and name not in _KEEPS_RATIOS:
        return float(value)
    return value


def call_text_method(method: Callable[..., Any], name: str, text: Any, arguments: Sequence[Any]) -> Any:
    """Calls a method of this text, within the limits."""
    guards.refuse_growth(name, text, arguments)
    if name in ("startswith", "endswith") and isinstance(arguments[0], list):
        arguments = [tuple(arguments[0]), *arguments[1:]]
    return guards.bounded(method(*arguments))


def guarded(name: str, function: Callable[..., Any], keeps_null: bool = False) -> Callable[..., Any]:
    """A filter or test that stays within the limits, writes no null, and gives a list in place of an iterator.

    With `keeps_null` it gives null for null, where `null | upper` would be the text NONE.
    """

    def call(value: Any, *args: Any, **kwargs: Any) -> Any:
        if value is None and keeps_null:
            return None
        if name in guards.COSTLY:
            _check_arguments(name, value, [*args, *kwargs.values()])
        result = function(value, *args, **kwargs)
        is_selection = name in _SELECTS or (name == "map" and not args and kwargs.keys() == {"attribute"})
        if is_selection and type(value) is list:  # no larger than its input, which may be a large table
            guards.tick()
            return list(result) if isinstance(result, Iterator) else result
        if type(result) is not str and isinstance(result, Iterator):
            return guards.collect(result)
        return guards.bounded(result)

    return call


def _check_arguments(name: str, value: Any, arguments: list[Any]) -> None:
    if name in _WRITES_ARGUMENTS and (None in arguments or (isinstance(value, list | tuple) and None in value)):
        raise values.null_printed()
    guards.refuse_growth(name, value, arguments)


def install(environment: Environment) -> None:
    """Replaces Jinja's filters and tests with guarded ones that need no template around them."""
    filters: dict[str, Any] = environment.filters
    tests: dict[str, Any] = environment.tests
    for name in _REMOVED:
        del filters[name]
    # An overlay keeps Jinja's own functions, and its `call_filter` hands each the environment or context it wants.
    original = environment.overlay()
    original.filters = dict(filters)
    original.tests = dict(tests)
    context = environment.from_string("").new_context()
    for table, call in ((filters, original.call_filter), (tests, original.call_test)):
        for name in table:
            table[name] = _called_through(call, name, context)
    filters.update(int=values.to_int, float=values.to_float)
    for name in ("min", "max", "sort"):
        filters[name] = _refusing_numerals(name, filters[name])
    filters["map"] = _mapping(filters["map"], filters.keys(), filters)
    tests["matching"] = _matching
    for comparison, spellings in _COMPARING_TESTS.items():
        tests.update(dict.fromkeys(spellings, partial(values.compare, comparison)))
    for table in (filters, tests):
        for name, function in table.items():
            table[name] = guarded(name, function, keeps_null=table is filters and name != "tojson")
    filters.update(default=_default, d=_default)


def _called_through(call: Callable[..., Any], name: str, context: Context) -> Callable[..., Any]:
    return lambda value, *args, **kwargs: call(name, value, args, kwargs, context, context.eval_ctx)


def _mapping(original: Callable[..., Any], names: Iterable[str], filters: Mapping[str, Any]) -> Callable[..., Any]:
    """`map`, which looks up one of these filters once, and not for each item."""
    known = frozenset(names)

    def call(items: Any, *args: Any, **kwargs: Any) -> Any:
        if type(items) is list and len(args) == 1 and not kwargs and isinstance(args[0], str) and args[0] in known:
            return map(filters[args[0]], items)
        return original(items, *args, **kwargs)

    return call


def _refusing_numerals(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """`min`, `max` and `sort` on numerals in text would order them alphabetically."""

    def call(items: Any, *args: Any, **kwargs: Any) -> Any:
        if name != "sort" or all(map(values.is_numeral, items)):
            values.extreme(list, items)
        return function(items, *args, **kwargs)

    return call


def _default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    if value is None or isinstance(value, Undefined) or (boolean and not value):
        return default_value
    return value


def _matching(text: str, pattern: str) -> bool:
    return guards.search(pattern, text) is not None
