"""Compiles an expression's syntax tree into closures, with exact arithmetic and three-valued logic."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from jinja2 import Undefined, nodes

from resbench.expressions import chance, filters, guards, syntax
from resbench.expressions.functions import FUNCTIONS, SIGNATURES
from resbench.expressions.sandbox import ENVIRONMENT
from resbench.expressions.values import (
    FORMAT_1_NUMBERS,
    MissingNameError,
    Scope,
    Wrapped,
    compare,
    floats,
    plain,
    read,
    show,
    truth,
)
from resbench.problems import Place
from resbench.text import as_text

Evaluator = Callable[[Scope], Any]


class Compiler:
    """Compiles one expression. It numbers the draws and shuffles that it meets, so it serves only once."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._sites: Counter[str] = Counter()

    def compile(self, node: nodes.Node | None) -> Evaluator:
        """A function from a scope to the node's value."""
        if node is None:
            return lambda scope: None
        if path := syntax.path_of(node):
            return _reader(path)
        if isinstance(node, nodes.And | nodes.Or):
            return self._connective(node)
        if isinstance(node, nodes.BinExpr):
            return self._arithmetic(node)
        method: Callable[[Any], Evaluator] | None = getattr(self, f"_on_{type(node).__name__.lower()}", None)
        if method is None or getattr(node, "dyn_args", None) or getattr(node, "dyn_kwargs", None):
            raise self._place.refuse("this syntax is not part of an expression", "write it more simply")
        return method(node)

    def _arguments(self, node: nodes.Call | nodes.Filter | nodes.Test) -> Callable[[Scope], list[Any]]:
        arguments = [self.compile(argument) for argument in node.args]
        return lambda scope: [argument(scope) for argument in arguments]

    def _keywords(self, node: nodes.Call | nodes.Filter | nodes.Test) -> Callable[[Scope], dict[str, Any]]:
        keywords = {str(keyword.key): self.compile(keyword.value) for keyword in node.kwargs}
        return lambda scope: {key: value(scope) for key, value in keywords.items()}

    def _site(self, name: str, node: nodes.Call | nodes.Filter | nodes.Test) -> int:
        """How many draws of this kind and key stand before this one. Which branches are taken changes nothing."""
        keys = [keyword.value for keyword in node.kwargs if keyword.key == "key"]
        kind = f"{name} {keys}"
        self._sites[kind] += 1
        return self._sites[kind] - 1

    def _connective(self, node: nodes.And | nodes.Or) -> Evaluator:
        left = self.compile(node.left)
        right = self.compile(node.right)
        decisive = isinstance(node, nodes.Or)

        def evaluate(scope: Scope) -> bool | None:
            first = truth(left(scope))
            if first is decisive:
                return decisive
            second = truth(right(scope))
            if first is None and second is not decisive:
                return None
            return second

        return evaluate

    def _arithmetic(self, node: nodes.BinExpr) -> Evaluator:
        left = self.compile(node.left)
        right = self.compile(node.right)
        symbol = node.operator

        def evaluate(scope: Scope) -> Any:
            first = left(scope)
            second = right(scope)
            if first is None or second is None:
                return None
            try:
                return guards.calculate_exactly(symbol, first, second)
            except ZeroDivisionError:
                return None

        return evaluate

    def _on_const(self, node: nodes.Const) -> Evaluator:
        value = node.value
        return lambda scope: value

    def _on_list(self, node: nodes.List | nodes.Tuple) -> Evaluator:
        if all(isinstance(item, nodes.Const) for item in node.items):
            constants = list(syntax.constants(node))
            return lambda scope: constants.copy()
        items = [self.compile(item) for item in node.items]
        return lambda scope: guards.collect(item(scope) for item in items)

    _on_tuple = _on_list

    def _on_dict(self, node: nodes.Dict) -> Evaluator:
        pairs = [(self.compile(pair.key), self.compile(pair.value)) for pair in node.items]
        return lambda scope: dict(guards.collect((key(scope), value(scope)) for key, value in pairs))

    def _on_not(self, node: nodes.Not) -> Evaluator:
        operand = self.compile(node.node)

        def evaluate(scope: Scope) -> bool | None:
            held = truth(operand(scope))
            return None if held is None else not held

        return evaluate

    def _on_neg(self, node: nodes.Neg) -> Evaluator:
        operand = self.compile(node.node)

        def evaluate(scope: Scope) -> Any:
            value = operand(scope)
            return None if value is None else -value

        return evaluate

    def _on_pos(self, node: nodes.Pos) -> Evaluator:
        return self.compile(node.node)

    def _on_concat(self, node: nodes.Concat) -> Evaluator:
        parts = [self.compile(part) for part in node.nodes]

        def evaluate(scope: Scope) -> str | None:
            values = [part(scope) for part in parts]
            if None in values:
                return None
            return "".join(guards.collect(as_text(plain(value)) for value in values))

        return evaluate

    def _on_condexpr(self, node: nodes.CondExpr) -> Evaluator:
        test = self.compile(node.test)
        then = self.compile(node.expr1)
        otherwise = self.compile(node.expr2)

        def evaluate(scope: Scope) -> Any:
            held = truth(test(scope))
            if held is None:
                return None
            return then(scope) if held else otherwise(scope)

        return evaluate

    def _on_compare(self, node: nodes.Compare) -> Evaluator:
        first = self.compile(node.expr)
        rest = [(operand.op, self.compile(operand.expr)) for operand in node.ops]

        def evaluate(scope: Scope) -> bool | None:
            left = first(scope)
            result: bool | None = True
            for name, operand in rest:
                right = operand(scope)
                held = compare(name, left, right)
                if held is False:
                    return False
                result = result and held
                left = right
            return result

        return evaluate

    def _on_getattr(self, node: nodes.Getattr) -> Evaluator:
        owner = self.compile(node.node)
        path = (node.attr,)
        return lambda scope: read(path, owner(scope))

    def _on_getitem(self, node: nodes.Getitem) -> Evaluator:
        owner = self.compile(node.node)
        key = self.compile(node.arg)
        return lambda scope: read((key(scope),), owner(scope))

    def _on_slice(self, node: nodes.Slice) -> Evaluator:
        bounds = [self.compile(part) for part in (node.start, node.stop, node.step)]
        return lambda scope: slice(*(bound(scope) for bound in bounds))

    def _on_call(self, node: nodes.Call) -> Evaluator:
        if name := syntax.function_called(node):
            return self._function(name, node)
        if isinstance(node.node, nodes.Getattr) and node.node.attr in filters.TEXT_METHODS and not node.kwargs:
            return self._text_method(node.node, node)
        name = syntax.spell(syntax.path_of(node.node) or ("this",))
        raise self._place.refuse(
            f"'{name}' cannot be called", f"use {', '.join(SIGNATURES)}, a text method or a | filter"
        )

    def _function(self, name: str, node: nodes.Call) -> Evaluator:
        signature = SIGNATURES[name]
        allowed = {"key"} if name in chance.DISTRIBUTIONS else set()
        given = {keyword.key for keyword in node.kwargs}
        if not signature.least <= len(node.args) <= signature.most or not given <= allowed:
            raise self._place.refuse(f"'{name}' cannot be called with these arguments", f"write {signature.example}")
        arguments = self._arguments(node)
        if name in chance.DISTRIBUTIONS:
            keywords = self._keywords(node)
            site = self._site(name, node)
            return lambda scope: chance.draw(scope, name, site, arguments(scope), **keywords(scope))
        function = FUNCTIONS[name]

        def evaluate(scope: Scope) -> Any:
            guards.restart_clock()
            return function(*arguments(scope))

        return evaluate

    def _text_method(self, method: nodes.Getattr, node: nodes.Call) -> Evaluator:
        owner = self.compile(method.node)
        arguments = self._arguments(node)
        name = method.attr

        def evaluate(scope: Scope) -> Any:
            text = owner(scope)
            values = arguments(scope)
            if text is None or None in values:
                return None
            if FORMAT_1_NUMBERS not in scope:
                values = floats(values)
            guards.restart_clock()
            return filters.call_text_method(ENVIRONMENT.getattr(text, name), name, text, values)

        return evaluate

    def _on_filter(self, node: nodes.Filter | nodes.Test) -> Evaluator:
        subject = self.compile(node.node)
        name = node.name
        if name in ("default", "d", "defined", "undefined", "none"):
            return self._presence(node, subject)
        keywords = self._keywords(node)
        if name == "rotated":
            return lambda scope: chance.rotated(scope, subject(scope), **keywords(scope))
        if name == "shuffled":
            site = self._site(name, node)
            return lambda scope: chance.shuffled(scope, subject(scope), site, **keywords(scope))
        arguments = self._arguments(node)
        is_filter = isinstance(node, nodes.Filter)
        table: Mapping[str, Any] = ENVIRONMENT.filters if is_filter else ENVIRONMENT.tests

        def evaluate(scope: Scope) -> Any:
            value = subject(scope)
            if value is None or (name in ("sum", "min", "max") and None in value):
                return None
            given = arguments(scope)
            if is_filter:
                value = filters.operand(value, name)
                if name in filters.WRITES_TEXT and FORMAT_1_NUMBERS not in scope:
                    value, given = floats((value, given))
            guards.restart_clock()
            result = table[name](value, *given, **keywords(scope))
            for item in result if type(result) is list else [result]:
                if isinstance(item, Undefined):
                    raise MissingNameError(f"`{name}` found nothing in {show(value)}", "check the data")
            return result

        return evaluate

    _on_test = _on_filter

    def _presence(self, node: nodes.Filter | nodes.Test, subject: Evaluator) -> Evaluator:
        """The filters and tests that look at what is null or missing."""
        name = node.name
        if name == "none":
            return lambda scope: subject(scope) is None
        keywords = {keyword.key: keyword.value for keyword in node.kwargs}
        written = dict(zip(("default_value", "boolean"), node.args, strict=False)) | keywords
        fallback = self.compile(written.get("default_value", nodes.Const("")))
        replaces_empty = self.compile(written.get("boolean"))

        def evaluate(scope: Scope) -> Any:
            try:
                value = subject(scope)
            except MissingNameError:
                return fallback(scope) if isinstance(node, nodes.Filter) else name == "undefined"
            if isinstance(node, nodes.Test):
                return name == "defined"
            if value is None or (replaces_empty(scope) and not value):
                return fallback(scope)
            return value

        return evaluate


def _reader(path: syntax.Path) -> Evaluator:
    """`read`, with a short cut for the commonest step of every analysis."""

    def evaluate(scope: Scope) -> Any:
        value: Any = scope
        try:
            for key in path:
                value = value[key]
        except (LookupError, TypeError):
            return read(path, scope)
        return value.unwrap() if isinstance(value, Wrapped) else value

    return evaluate
