"""Renders the commonest templates without Jinja's runtime, which takes most of the time of a large study.

It knows text, fields, simple tests and a plain loop. Whatever fails here is rendered again by Jinja, which has the
last word and words the error.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from jinja2 import nodes

from resbench.expressions import sandbox
from resbench.expressions.guards import MAX_TEXT
from resbench.expressions.syntax import path_of
from resbench.expressions.values import Scope

Writer = Callable[[Scope, list[str]], None]  # adds its pieces of text to the list
Reader = Callable[[Scope], Any]

_MOST_ITEMS = 1_000  # in a loop; Jinja's own loops watch the clock


class NotQuick(Exception):
    """The template, or this scope, needs Jinja."""


def quick_renderer(template: nodes.Template) -> Callable[[Scope], str] | None:
    """A function that gives the template's text, or None if the template does more than this module knows."""
    try:
        write = _block(template.body, in_loop=False)
    except NotQuick:
        return None

    def render(scope: Scope) -> str:
        pieces: list[str] = []
        write(scope, pieces)
        if sum(map(len, pieces)) > MAX_TEXT:
            raise NotQuick
        return "".join(pieces)

    return render


def _block(body: Iterable[nodes.Node], in_loop: bool) -> Writer:
    writers = [_statement(node, in_loop) for node in body]
    if len(writers) == 1:
        return writers[0]

    def write(scope: Scope, pieces: list[str]) -> None:
        for writer in writers:
            writer(scope, pieces)

    return write


def _statement(node: nodes.Node, in_loop: bool) -> Writer:
    match node:
        case nodes.Output():
            return _output(node)
        case nodes.If():
            return _branches(node, in_loop)
        case nodes.For(test=None, else_=[], recursive=False) if not in_loop:
            return _loop(node)
    raise NotQuick


def _output(node: nodes.Output) -> Writer:
    parts = [child.data if isinstance(child, nodes.TemplateData) else _path(child) for child in node.nodes]

    def write(scope: Scope, pieces: list[str]) -> None:
        for part in parts:
            if isinstance(part, str):
                pieces.append(part)
                continue
            value: Any = scope
            for key in part:
                value = value[key]
            pieces.append(value if type(value) is str else sandbox.printable(value))

    return write


def _branches(node: nodes.If, in_loop: bool) -> Writer:
    branches = [(_test(each.test), _block(each.body, in_loop)) for each in (node, *node.elif_)]
    otherwise = _block(node.else_, in_loop)

    def write(scope: Scope, pieces: list[str]) -> None:
        for test, then in branches:
            if test(scope):
                return then(scope, pieces)
        return otherwise(scope, pieces)

    return write


def _loop(node: nodes.For) -> Writer:
    is_unpacked = isinstance(node.target, nodes.Tuple)
    targets = node.target.items if isinstance(node.target, nodes.Tuple) else [node.target]
    names = [target.name for target in targets if isinstance(target, nodes.Name)]
    if len(names) < len(targets) or any(name.name == "loop" for name in node.find_all(nodes.Name)):
        raise NotQuick
    read = _value(node.iter)
    body = _block(node.body, in_loop=True)

    def write(scope: Scope, pieces: list[str]) -> None:
        items = read(scope)
        if len(items) > _MOST_ITEMS:
            raise NotQuick
        inner = dict(scope)
        for item in items:
            if is_unpacked:
                inner.update(zip(names, item, strict=True))
            else:
                inner[names[0]] = item
            body(inner, pieces)

    return write


def _test(node: nodes.Node) -> Reader:
    match node:
        case nodes.And() | nodes.Or():
            left = _test(node.left)
            right = _test(node.right)
            if isinstance(node, nodes.And):
                return lambda scope: left(scope) and right(scope)
            return lambda scope: left(scope) or right(scope)
        case nodes.Not():
            operand = _test(node.node)
            return lambda scope: not operand(scope)
        case nodes.Compare(ops=[comparison]):
            first = _value(node.expr)
            second = _value(comparison.expr)
            return lambda scope: sandbox.compare(first(scope), comparison.op, second(scope))
    read = _value(node)
    return lambda scope: sandbox.truth(read(scope))


def _value(node: nodes.Node) -> Reader:
    if isinstance(node, nodes.Const):
        return lambda scope: node.value
    path = _path(node)

    def read(scope: Scope) -> Any:
        value: Any = scope
        for key in path:
            value = value[key]
        return value

    return read


def _path(node: nodes.Node) -> tuple[Any, ...]:
    path = path_of(node)
    if path is None or path[0] == "self":  # which Jinja keeps for itself
        raise NotQuick
    return path
