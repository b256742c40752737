"""Checks every name and literal of an expression against what is known before any call."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from jinja2 import nodes

from resbench.expressions import literals
from resbench.expressions.chance import DISTRIBUTIONS, ORDERS, misplaced_draw
from resbench.expressions.sandbox import ENVIRONMENT
from resbench.expressions.shapes import ANYTHING, Shape
from resbench.expressions.syntax import constant_key, constants, function_called, operands, path_of, spell
from resbench.problems import Place, Problem, closest, suggest
from resbench.text import as_text, field_key, listing
from resbench.version import SINCE_0_2

_FILTERS = [name for name in ENVIRONMENT.filters if not name.startswith("_")]
_CASE_CHANGES: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "upper": str.upper,
    "trim": str.strip,
    "strip": str.strip,
    "casefold": str.casefold,
    "title": str.title,
    "capitalize": str.capitalize,
}
_FIRST_CASE_FILTERS = ("lower", "upper", "trim")  # those that the first release followed
_KEEPS_ITEMS = (*ORDERS, "list", "reverse", "sort", "unique", "select", "reject", "selectattr", "rejectattr")
_TAKES_ONE_ITEM = ("first", "last", "min", "max")
_EQUALITY_TESTS = ("eq", "ne", "equalto", "==", "!=", "in")
_PRESENCE = ("none", "defined", "undefined")


class Checker:
    """Walks a syntax tree, works out the shape of each node, and gathers `problems`."""

    def __init__(self, scope: Shape, place: Place, may_draw: bool = False) -> None:
        self.problems: list[Problem] = []
        self._scope = scope
        self._place = place
        self._may_draw = may_draw

    def visit(self, node: nodes.Node) -> Shape:
        """Checks a node whose value is used, and gives its shape."""
        shape = self._shape(node)
        self._require_value(node, shape)
        return shape

    def visit_truth(self, node: nodes.Node) -> None:
        """Checks a node that is used as true or false."""
        shape = self._shape(node)
        name = name_of(node)
        if shape.sealed and shape.nullable:
            self._add(node, f"'{name}' is used as true or false", f"write `{name} is not none`")
            return
        self._require_value(node, shape)
        if texts := texts_of(shape):
            self._add(
                node, f"'{name}' is text, but is used as true or false", f"compare it: {name} == {min(texts)!r}", shape
            )

    def _require_value(self, node: nodes.Node, shape: Shape) -> None:
        if shape.sealed:
            fix = f"read one of its parts: {listing(shape.fields or (), 12)}"
            self._add(node, f"'{name_of(node)}' is not a value", fix)

    def _shape(self, node: nodes.Node) -> Shape:
        if isinstance(node, nodes.Name):
            return self._name(node)
        if step := constant_key(node):
            return self._field(node, self._shape(step[0]), step[1], step[0])
        match node:
            case nodes.Getitem():
                return self._computed_item(node)
            case nodes.Filter() | nodes.Test():
                return self._filter(node)
            case nodes.Call():
                return self._call(node)
            case nodes.Compare():
                self._comparison(node)
            case nodes.And() | nodes.Or() | nodes.Not():
                self._logic(node)
            case nodes.CondExpr() | nodes.If():
                self.visit_truth(node.test)
                for child in node.iter_child_nodes(exclude=("test",)):
                    self.visit(child)
            case _:
                for child in operands(node):
                    self.visit(child)
        return ANYTHING

    def _logic(self, node: nodes.Node) -> None:
        for child in node.iter_child_nodes():
            self.visit_truth(child)

    def _name(self, node: nodes.Name) -> Shape:
        fields = self._scope.fields
        name = node.name
        if fields is None:
            return ANYTHING
        if name in fields:
            return fields[name]
        if name in self._scope.refused:
            self._add(node, *self._scope.refused[name])
        elif name == "lipsum":
            self._add(node, "'lipsum' is not seeded", "write the filler text out")
        else:
            fix = suggest(name, fields)
            if not closest(name, fields):
                holder = next((key for key, each in fields.items() if name in (each.fields or ())), None)
                fix = f"did you mean '{holder}.{name}'?" if holder else f"{fix}; if it is text, write \"'{name}'\""
            self._add(node, f"unknown name '{name}'", fix)
        return ANYTHING

    def _field(self, node: nodes.Node, owner: Shape, key: Any, parent: nodes.Node, path: str = "") -> Shape:
        path = path or name_of(parent)
        if owner.fields is None:
            if owner.items and isinstance(key, str):
                fix = f"read one item, as {path}[0].{key}, or all, as {path} | map(attribute='{key}')"
                self._add(node, f"'{path}' is a list, so it has no '{key}'", fix, owner)
                return ANYTHING
            return _one_item(owner)
        name = field_key(as_text(key)) if owner.any_case else as_text(key)
        if name in owner.fields:
            return owner.fields[name]
        if name in owner.refused:
            self._add(node, *owner.refused[name])
            return ANYTHING
        fix = suggest(name, owner.fields)
        if (near := closest(name, owner.fields)) and not near.isidentifier():
            fix = f"did you mean {path}[{near!r}]? In YAML, put that expression in double quotes"
        self._add(node, f"'{path}' has no '{key}'", fix, owner)
        return ANYTHING

    def _computed_item(self, node: nodes.Getitem) -> Shape:
        owner = self.visit(node.node)
        self.visit(node.arg)
        return owner if isinstance(node.arg, nodes.Slice) and owner.items else _one_item(owner)

    def _call(self, node: nodes.Call) -> Shape:
        shapes = [self.visit(child) for child in operands(node)]
        name = self._function_called(node)
        if name in DISTRIBUTIONS and not self._may_draw:
            self._add(node, *misplaced_draw(name))
        match node:
            case nodes.Call(node=nodes.Getattr(node=subject, attr="startswith" | "endswith"), args=[part]):
                self._fragments(subject, shapes[0], part)
            case nodes.Call(node=nodes.Getattr(node=subject, attr="count" | "index"), args=[nodes.Const() as item]):
                if shapes[0].items and shapes[0].fields is None:
                    self._membership(item, ANYTHING, subject, Shape.list_of(replace(shapes[0].items, since=SINCE_0_2)))
            case nodes.Call(node=nodes.Getattr(attr=method), args=[]) if method in _CASE_CHANGES:
                return _in_case(shapes[0], method, shapes[0].since or SINCE_0_2)
        return ANYTHING

    def _function_called(self, node: nodes.Call) -> str | None:
        return function_called(node)

    def _filter(self, node: nodes.Filter | nodes.Test) -> Shape:
        name = node.name
        self._known_filter(node, name, isinstance(node, nodes.Filter))
        if name in ("map", "select", "reject") and node.args and isinstance(node.args[0], nodes.Const):
            self._known_filter(node, str(node.args[0].value), name == "map")
        if name in ORDERS:
            self._order_arguments(node)
        for child in node.iter_child_nodes(exclude=("node",)):
            self.visit(child)
        if node.node is None:  # {% filter upper %}
            return ANYTHING
        subject = self._shape(node.node)
        if not (subject.nullable and name in _PRESENCE):
            self._require_value(node.node, subject)
        if isinstance(node, nodes.Test):
            if name in _EQUALITY_TESTS and node.args:
                self._literals(name_of(node.node, "the value"), subject, node.args[0], must_occur=True)
            return ANYTHING
        if subject.items and subject.fields is None:
            return self._list_filter(node, node.node, subject.items)
        if name in _CASE_CHANGES and not node.args:
            return _in_case(subject, name, subject.since if name in _FIRST_CASE_FILTERS else SINCE_0_2)
        if name in ("default", "d", "string") and (subject.is_open_answer or subject.origin):
            return _or_else(subject)
        return ANYTHING

    def _list_filter(self, node: nodes.Filter, source: nodes.Node, item: Shape) -> Shape:
        """The shape of what a filter makes of a list of such items."""
        name = node.name
        attributes = [keyword.value for keyword in node.kwargs if keyword.key == "attribute"]
        test = node.args
        if name in ("selectattr", "rejectattr", "groupby"):
            attributes += node.args[:1]
            test = node.args[1:]
        part = item
        path = f"{name_of(source)}[…]"
        for attribute in attributes:
            if not isinstance(attribute, nodes.Const):
                part = ANYTHING
                continue
            for key in str(attribute.value).split("."):
                part = self._field(node, part, int(key) if key.isdecimal() else key, source, path)
                path += f".{key}"
        if name in ("select", "reject", "selectattr", "rejectattr"):
            self._selection(node, path, part, test)
        if name in ("tojson", "string", "join") and part.sealed:
            self._add(node, *next(iter(part.refused.values()), (f"'{path}' is not a value", "read its parts")))
        if name == "map":
            has_default = any(keyword.key == "default" for keyword in node.kwargs)
            return Shape.list_of(part) if attributes and not has_default else ANYTHING
        if name in _KEEPS_ITEMS:
            return Shape.list_of(item)
        return _one_item(Shape.list_of(item)) if name in _TAKES_ONE_ITEM else ANYTHING

    def _selection(self, node: nodes.Filter, name: str, shape: Shape, test: list[nodes.Expr]) -> None:
        match test:
            case [nodes.Const(value=kind), other] if kind in _EQUALITY_TESTS:
                self._literals(name, shape, other, must_occur=True)
            case [] if node.name.endswith("attr"):
                self._bare_test(node, name, shape)

    def _bare_test(self, node: nodes.Node, name: str, shape: Shape) -> None:
        """`selectattr` with no test would keep both `ja` and `nein`."""
        texts = texts_of(shape)
        if texts and isinstance(node, nodes.Filter):
            fix = f"add a test, as in {node.name}(…, 'eq', {max(texts)!r}) or {node.name}(…, 'ne', '')"
            self._add(node, f"'{name}' is text, but is used as true or false", fix, shape)

    def _known_filter(self, node: nodes.Node, name: str, is_filter: bool) -> None:
        known = _FILTERS if is_filter else list(ENVIRONMENT.tests)
        if name == "random":
            self._add(node, "the filter 'random' is not seeded", "use `shuffled | first`, which follows the seed")
        elif name not in known:
            self._add(node, f"unknown {'filter' if is_filter else 'test'} '{name}'", suggest(name, known))

    def _order_arguments(self, node: nodes.Filter | nodes.Test) -> None:
        allowed = {"key", "keep_last"} if node.name == "shuffled" else {"keep_last"}
        if node.args or not {keyword.key for keyword in node.kwargs} <= allowed:
            fix = f"it takes only {' and '.join(sorted(allowed))}, as in {node.name}(keep_last=1)"
            message = f"`{node.name}` does not take these arguments"
            self.problems.append(self._line_of(node).problem(message, fix, SINCE_0_2))

    def _comparison(self, node: nodes.Compare) -> None:
        left = node.expr
        left_shape = self.visit(left)
        for operand in node.ops:
            right = operand.expr
            right_shape = self.visit(right)
            if operand.op in ("in", "notin"):
                self._membership(left, left_shape, right, right_shape)
            else:
                must_occur = operand.op in ("eq", "ne")
                self._literals(name_of(left, "the value"), left_shape, right, must_occur)
                self._literals(name_of(right, "the value"), right_shape, left, must_occur)
            left = right
            left_shape = right_shape

    def _membership(self, item: nodes.Node, shape: Shape, container: nodes.Node, container_shape: Shape) -> None:
        if isinstance(container, nodes.List | nodes.Tuple):
            self._literals(name_of(item, "the value"), shape, container, must_occur=True)
        elif isinstance(container, nodes.Const):
            if literals.is_search_by_mistake(shape):
                text = repr(container.value)
                self._add(container, f"`in {text}` searches within that text", f"write in [{text}]", shape)
        elif container_shape.items and container_shape.fields is None:
            if isinstance(item, nodes.Const):
                self._literals(f"an item of {name_of(container)}", container_shape.items, item, must_occur=True)
        else:
            self._fragments(container, container_shape, item)

    def _fragments(self, subject: nodes.Node, shape: Shape, other: nodes.Node) -> None:
        path = path_of(subject)
        if path and path[0] == "condition":
            for literal in constants(other):
                self._add_all(other, literals.fragment_slips(spell(path), shape, literal), shape)

    def _literals(self, name: str, shape: Shape, other: nodes.Node, must_occur: bool) -> None:
        for literal in constants(other):
            if literal is None:
                self._compared_with_none(other)
            elif must_occur and shape.is_open_answer and isinstance(literal, str) and literal:
                self.problems.append(self._line_of(other).problem(*literals.open_answer_slip(name, literal), SINCE_0_2))
            else:
                self._add_all(other, literals.comparison_slips(name, shape, literal, must_occur), shape)

    def _compared_with_none(self, node: nodes.Node) -> None:
        self._add(node, "a comparison with none is always null", "write `is none` or `is not none`")

    def _add_all(self, node: nodes.Node, slips: Iterable[literals.Slip], shape: Shape) -> None:
        for message, fix in slips:
            self._add(node, message, fix, shape)

    def _add(self, node: nodes.Node, message: str, fix: str, known_from: Shape = ANYTHING) -> None:
        self.problems.append(self._line_of(node).problem(message, fix, known_from.since))

    def _line_of(self, node: nodes.Node) -> Place:
        return self._place.below((node.lineno or 1) - 1)


def name_of(node: nodes.Node, otherwise: str = "this") -> str:
    """How a message names the value of a node."""
    return spell(path_of(node) or (otherwise,))


def texts_of(shape: Shape) -> list[str]:
    """The texts among the values that it takes."""
    taken = shape.values() if shape.values else ()
    return [value for value in taken if isinstance(value, str)]


def _one_item(owner: Shape) -> Shape:
    if owner.items is None:
        return ANYTHING
    return replace(owner.items, nullable=True) if owner.items.sealed else owner.items


def _or_else(shape: Shape) -> Shape:
    """Text after `default`, which may be something else where the text is missing."""
    if not shape.is_open_answer and not texts_of(shape):
        return ANYTHING
    return replace(shape, open_ended=True, has_gaps=lambda: True, since=SINCE_0_2)


def _in_case(shape: Shape, change: str, since: str | None) -> Shape:
    taken = shape.values
    if taken is None:
        return ANYTHING
    return replace(shape, values=lambda: {_CASE_CHANGES[change](str(value)) for value in taken()}, since=since)
