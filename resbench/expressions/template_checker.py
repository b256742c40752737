"""Checks a template: its expressions, the names that it gives, and what it prints and tests."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from jinja2 import nodes

from resbench.expressions.checker import Checker, name_of, texts_of
from resbench.expressions.sandbox import ENVIRONMENT
from resbench.expressions.shapes import ANYTHING, Shape
from resbench.expressions.syntax import constant_key, function_called, operands, path_of
from resbench.problems import Place, Problem
from resbench.text import field_key, listing
from resbench.version import SINCE_0_2

_BUILT_IN = frozenset({*ENVIRONMENT.globals, "loop", "caller", "varargs", "kwargs"})
_TAKES_TEXT = frozenset({"string", "format", "replace", "trim", "lower", "upper", "indent"})


class BareTest(NamedTuple):
    """A test of whether a field of text is blank, and its problem if no template prints that field."""

    origin: str
    problem: Problem


def own_names(template: nodes.Template) -> Counter[str]:
    """How often the template gives each name: in `set`, in `for`, or to a macro or its arguments."""
    names = Counter(name.name for name in template.find_all(nodes.Name) if name.ctx != "load")
    names.update(macro.name for macro in template.find_all(nodes.Macro))
    return names


def _only_tested(macro: nodes.Macro) -> set[str]:
    """The names that a macro uses as true or false, and in no other way."""
    tests: list[nodes.Node] = [each.test for each in macro.find_all(nodes.If)]
    tests += [each.test for each in macro.find_all(nodes.CondExpr)]
    for test in tests:
        if isinstance(test, nodes.And | nodes.Or | nodes.Not):
            tests.extend(test.iter_child_nodes())
    tested = Counter(test.name for test in tests if isinstance(test, nodes.Name))
    used = Counter(name.name for name in macro.find_all(nodes.Name) if name.ctx == "load")
    return {name for name, count in tested.items() if used[name] == count}


def unprinted_tests(templates: Sequence[TemplateChecker]) -> list[Problem]:
    """The problems of the bare tests of text that none of these templates prints.

    `{% if scenario.hint %}` guards the hint that it prints. On a column of `ja` and `nein` it is true for both.
    """
    printed = {origin for template in templates for origin in template.printed}
    return [test.problem for template in templates for test in template.bare_tests if test.origin not in printed]


class TemplateChecker(Checker):
    """Also gathers the origins of the fields that are `printed`, and the `bare_tests` of text."""

    def __init__(self, template: nodes.Template, scope: Shape, place: Place) -> None:
        super().__init__(scope, place)
        self.printed: set[str] = set()
        self.bare_tests: list[BareTest] = []
        self._own_names = own_names(template)
        self._macros = {macro.name: macro for macro in template.find_all(nodes.Macro)}
        self._bound: dict[str, Shape] = {}
        self._shapes: dict[tuple[int, bool], Shape] = {}
        self._may_print = True
        self.visit(template)

    @contextmanager
    def _not_printing(self) -> Iterator[None]:
        before = self._may_print
        self._may_print = False
        yield
        self._may_print = before

    def visit_truth(self, node: nodes.Node, since: str | None = None) -> None:
        """Checks a test. Unlike an expression, a template may ask whether text, a list or a record is there."""
        if isinstance(node, nodes.And | nodes.Or | nodes.Not):
            for child in node.iter_child_nodes():
                self.visit_truth(child, since)
            return
        with self._not_printing():
            shape = self._shape(node)
        if not shape.nullable:
            self._require_value(node, shape)
        self._bare_test(node, name_of(node, shape.origin or "this"), replace(shape, since=shape.since or since))
        for each in self._candidates(node):
            self._bare_test(node, each.origin, replace(each, since=SINCE_0_2))

    def _bare_test(self, node: nodes.Node, name: str, shape: Shape) -> None:
        texts = texts_of(shape)
        if not any(texts) or shape.values is None:
            return
        message = f"'{name}' is text, but is used as true or false"
        fix = f"compare it: {name} == {min(filter(None, texts))!r}, or {name} != ''"
        is_always_true = len(texts) == len(shape.values()) and all(texts) and not shape.has_gaps()
        if is_always_true:
            self._add(node, message, fix, shape)
        elif shape.origin:
            message += f", so {listing(map(repr, sorted(filter(None, texts))), 3)} would all be true"
            self.bare_tests.append(BareTest(shape.origin, self._line_of(node).problem(message, fix, SINCE_0_2)))

    def _shape(self, node: nodes.Node) -> Shape:
        """Some nodes are looked at twice, which in a deep tree must not double at every level."""
        key = (id(node), self._may_print)
        if key not in self._shapes:
            self._shapes[key] = self._work_out(node)
        return self._shapes[key]

    def _work_out(self, node: nodes.Node) -> Shape:
        match node:
            case nodes.Filter(name="join", node=nodes.Expr() as subject, args=[] | [_], kwargs=[]):
                self._refuse_raw_list(subject, self._shape(subject))
                super()._shape(node)
            case nodes.Filter(name=name, node=nodes.Expr() as subject) if name in _TAKES_TEXT and self._may_print:
                for each in (subject, *node.args):
                    self._refuse_raw_list(each, self._shape(each))
                return self._noted_as_printed(node)
            case nodes.Call(node=nodes.Name(name=name)) if name in self._macros:
                self._macro_call(node, self._macros[name])
            case nodes.Output() | nodes.Concat():
                for child in node.nodes:
                    self._printed(child)
            case nodes.For():
                self._loop(node)
            case nodes.Assign(target=nodes.Name(name=name)) if self._is_followed(name):
                self._assign(name, node.node)
            case nodes.Compare() | nodes.Test():
                with self._not_printing():
                    super()._shape(node)
            case _:
                return self._noted_as_printed(node)
        return ANYTHING

    def _noted_as_printed(self, node: nodes.Node) -> Shape:
        shape = super()._shape(node)
        if self._may_print:
            self.printed.update(each.origin for each in (shape, *self._candidates(node)))
        return shape

    def _macro_call(self, call: nodes.Call, macro: nodes.Macro) -> None:
        """An argument that the macro only tests is checked as a test."""
        flags = _only_tested(macro)
        given = [(each.key, each.value) for each in call.kwargs]
        given += zip((each.name for each in macro.args), call.args, strict=False)
        tested = {id(value) for name, value in given if name in flags}
        for argument in operands(call):
            if isinstance(argument, nodes.Keyword):
                argument = argument.value
            if id(argument) in tested:
                self.visit_truth(argument, SINCE_0_2)
            else:
                self.visit(argument)

    def _printed(self, node: nodes.Node) -> None:
        shape = self.visit(node)
        for each in self._candidates(node) or [shape]:
            self._refuse_raw_list(node, each)

    def _refuse_raw_list(self, node: nodes.Node, shape: Shape) -> None:
        item = shape.items if shape.fields is None else None
        is_message = bool(shape.origin and shape.fields and "role" in shape.fields and "content" in shape.fields)
        if is_message or shape.holds_mappings or (item and item.fields is not None and (item.origin or item.sealed)):
            what = "a message" if is_message else "a list of mappings"
            message = f"'{name_of(node)}' is {what}, which would be printed as Python text"
            fix = "send messages with `opening`, or write it out with {% for %} or `| tojson`"
            self.problems.append(self._line_of(node).problem(message, fix, SINCE_0_2))

    def _candidates(self, node: nodes.Node) -> list[Shape]:
        """The fields that `scenario[condition.field]` may be."""
        if not isinstance(node, nodes.Getitem) or constant_key(node):
            return []
        with self._not_printing():
            owner = self._shape(node.node)
            keys = texts_of(self._shape(node.arg))
        if owner.any_case:
            keys = list(map(field_key, keys))
        return [owner.fields[key] for key in keys if owner.fields and key in owner.fields]

    def _is_followed(self, name: str) -> bool:
        return self._own_names[name] == 1 and name not in self._scope.refused

    def _assign(self, name: str, value: nodes.Node) -> None:
        """After `{% set owner = condition.owner %}`, `owner` is checked like what it stands for."""
        with self._not_printing():
            shape = self._shape(value)
        if not shape.nullable:
            self._require_value(value, shape)
        if not shape.origin:
            self._shape(value)  # what went into it is no longer followed, and may be printed
        if not path_of(value) and shape.values:
            shape = replace(shape, since=SINCE_0_2)
        self._bound[name] = shape

    def _loop(self, node: nodes.For) -> None:
        shape = self.visit(node.iter)
        self.visit(node.target)
        outer = self._bound
        self._bound = dict(outer)
        if isinstance(node.target, nodes.Name) and shape.items and shape.fields is None:
            self._bound[node.target.name] = shape.items
        else:
            for target in [node.target, *node.target.find_all(nodes.Name)]:
                self._bound.pop(getattr(target, "name", ""), None)
        if node.test:
            self.visit_truth(node.test)
        for child in node.body:
            self.visit(child)
        self._bound = outer
        for child in node.else_:
            self.visit(child)

    def _name(self, node: nodes.Name) -> Shape:
        name = node.name
        # Giving a name that the scope hides must not be a way to read it.
        if name in self._scope.refused:
            return super()._name(node)
        if node.ctx != "load":
            self._bound.pop(name, None)
            return ANYTHING
        if name in self._own_names:
            return self._bound.get(name, ANYTHING)
        if name in _BUILT_IN and name not in (self._scope.fields or ()):
            return ANYTHING
        return super()._name(node)

    def _logic(self, node: nodes.Node) -> None:
        """Outside a test, `hint or 'none'` gives one of its sides, and `hint and 'x'` tests its left."""
        for child in node.iter_child_nodes():
            if isinstance(node, nodes.Not) or (isinstance(node, nodes.And) and child is node.left):
                self.visit_truth(child, SINCE_0_2)
            else:
                self.visit(child)

    def _function_called(self, node: nodes.Call) -> str | None:
        return function_called(node, self._own_names)

    def _compared_with_none(self, node: nodes.Node) -> None:
        """In a template this is true or false, and never null."""
