"""The one Jinja environment: strict, sandboxed, and with nothing unseeded in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, MutableMapping
from fractions import Fraction
from functools import partial
from typing import Any

from jinja2 import StrictUndefined, Undefined, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from resbench.expressions import chance, filters, guards, values
from resbench.expressions.functions import FUNCTIONS
from resbench.expressions.values import FORMAT_1_NUMBERS, EvaluationError

_READS_AS_FALSE = frozenset({"false", "no", "n", "0", "off", "none", "null"})


class NullField(StrictUndefined):
    """A field of null, such as `round.previous.answer` in the first round. It is null, but is not `defined`."""

    __slots__ = ()


def _settled(value: Any) -> Any:
    """The value as an operand. Raises for a name that does not exist."""
    if isinstance(value, NullField):
        return None
    if isinstance(value, StrictUndefined):
        bool(value)
    return value


def printable(value: Any, name: str = "") -> Any:
    """A value as a message shows it. `name` is how the template spells it."""
    if type(value) is str:
        return value
    value = _settled(value)
    if isinstance(value, Undefined):  # `x if test`, with no `else`
        return value
    if value is None:
        raise values.null_printed(name)
    if callable(value) or not isinstance(value, str | int | float | Fraction | list | tuple | dict):
        raise EvaluationError("it would print a function or an object", "name a field that holds text")
    return str(values.floats(value))


def truth(value: Any) -> bool:
    """`{% if scenario.hint %}` may test for empty text, but a table's FALSE must not pass as true."""
    if isinstance(value, str) and value.strip().lower() in _READS_AS_FALSE:
        values.truth(value)
    return bool(_settled(value))


def compare(left: Any, name: str, right: Any) -> bool:
    """A template must take one branch or the other, so here a comparison is never null."""
    left = _settled(left)
    right = _settled(right)
    if name in ("eq", "ne") and (left is None or right is None):
        return (left is right) == (name == "eq")
    return bool(values.compare(name, left, right))


def _call_function(arguments: list[Any], name: str) -> Any:
    return FUNCTIONS[name](*map(_settled, arguments))


@pass_context
def _filter_operand(context: Context, value: Any, name: str) -> Any:
    if FORMAT_1_NUMBERS in context:
        return value
    value = filters.operand(value, name)
    return values.floats(value) if name in filters.WRITES_TEXT else value


@pass_context
def _is_null(context: Context, value: Any) -> bool:
    return value is None or (isinstance(value, NullField) and FORMAT_1_NUMBERS not in context)


@pass_context
def _rotated(context: Context, items: Any, keep_last: Any = 0) -> Any:
    return chance.rotated(context.parent, _settled(items), _settled(keep_last))


@pass_context
def _shuffled(context: Context, items: Any, key: Any = chance.NO_KEY, keep_last: Any = 0) -> Any:
    return chance.shuffled(context.parent, _settled(items), key=_settled(key), keep_last=_settled(keep_last))


class _Sandbox(ImmutableSandboxedEnvironment):
    """Routes a template's lookups, arithmetic and calls to the code that expressions use."""

    intercepted_binops = frozenset({"+", "-", "*", "/", "//", "**", "%"})

    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        # Jinja would go through a template's globals for each message. They come with the scope instead.
        return dict(d or {})

    def concat(self, chunks: Iterable[str]) -> str:
        kept = []
        size = 0
        for chunk in chunks:
            size += len(chunk)
            if size > guards.MAX_TEXT:
                raise EvaluationError("the message grows past the limit of 1 MB", "shorten it")
            kept.append(chunk)
        return "".join(kept)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # A field named `items` or `values` is a field.
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, dict):
            try:
                return obj[argument]
            except (LookupError, TypeError):
                return self.undefined(hint=f"there is no '{argument}' here")
        if obj is None or isinstance(obj, NullField):
            return NullField(hint=f"it reads '{argument}' of a null")
        return super().getitem(obj, argument)

    def method(self, obj: Any, name: str) -> Any:
        """`x.items()` is the method, even where `x.items` is a field."""
        return super().getattr(obj, name)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if isinstance(obj, str | int | float | Fraction):
            return attr in filters.TEXT_METHODS
        if type(obj).__module__.startswith("resbench.") and not isinstance(obj, dict | list) and callable(value):
            return False  # a record has only fields
        return super().is_safe_attribute(obj, attr, value)

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        sandboxed = super().wrap_str_format(value)
        if sandboxed is None:
            return None

        def call(_: str, *args: Any, **kwargs: Any) -> str:
            return sandboxed(*args, **kwargs)

        return partial(filters.guarded("format", call), value.__self__)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        left = _settled(left)
        right = _settled(right)
        if FORMAT_1_NUMBERS not in context:
            return guards.calculate_exactly(operator, left, right)
        if float not in (type(left), type(right)) or isinstance(left, str):
            return guards.calculate(operator, left, right)
        return float(guards.calculate(operator, values.exact(left), values.exact(right)))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        owner = getattr(function, "__self__", None)
        if isinstance(owner, str) or isinstance(function, partial):  # a text method
            args = values.floats(args)
            kwargs = values.floats(kwargs)
        if isinstance(owner, str):
            method = partial(super().call, context, function, **kwargs)
            return filters.call_text_method(method, function.__name__, owner, args)
        return guards.bounded(super().call(context, function, *args, **kwargs))


def _build() -> _Sandbox:
    environment = _Sandbox(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, optimized=False, finalize=printable
    )
    del environment.globals["lipsum"]
    environment.globals.update({name: FUNCTIONS[name] for name in ("min", "max", "abs", "range")})
    filters.install(environment)
    tests: dict[str, Any] = environment.tests
    tests["none"] = _is_null
    environment.filters.update(rotated=_rotated, shuffled=_shuffled)
    # A template's syntax tree is rewritten to call these.
    environment.filters.update(
        _ticking=guards.ticking,
        _bounded=guards.bounded,
        _method=environment.method,
        _truth=truth,
        _compare=compare,
        _printable=printable,
        _function=_call_function,
        _operand=_filter_operand,
        _floats=values.floats,
    )
    return environment


ENVIRONMENT = _build()
