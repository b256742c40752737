"""Renders the commonest templates without Jinja's runtime, which takes most of the time of a large study.

It knows text, fields, simple tests and a plain loop. Like Jinja, it writes a Python function for a template. Whatever
fails here is rendered again by Jinja, which has the last word and words the error.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from jinja2 import nodes

from resbench.expressions import sandbox
from resbench.expressions.guards import MAX_TEXT
from resbench.expressions.syntax import path_of
from resbench.expressions.values import Scope

_MOST_ITEMS = 1_000  # in a loop; Jinja's own loops watch the clock

_Variables = Mapping[str, str]  # the Python name of each of a loop's own names


class NotQuick(Exception):
    """The template, or this scope, needs Jinja."""


def quick_renderer(template: nodes.Template) -> Callable[[Scope], str] | None:
    """A function that gives the template's text, or None if the template does more than this module knows."""
    writer = _SourceWriter()
    try:
        lines = ["def render(scope):", *_indented(writer.function_body(template))]
        exec("\n".join(lines), writer.names)
    except (NotQuick, SyntaxError, RecursionError):  # Python limits how deeply blocks may nest
        return None
    render: Callable[[Scope], str] = writer.names["render"]
    return render


class _SourceWriter:
    """Writes the function's lines. No text, key or name of the template enters them: each is passed in `names`."""

    def __init__(self) -> None:
        self.names: dict[str, Any] = {
            "NotQuick": NotQuick,
            "printable": sandbox.printable,
            "truth": sandbox.truth,
            "compare": sandbox.compare,
        }

    def function_body(self, template: nodes.Template) -> Iterator[str]:
        yield "pieces = []"
        yield from self._block(template.body, {})
        yield f"if sum(map(len, pieces)) > {MAX_TEXT}: raise NotQuick"
        yield "return ''.join(pieces)"

    def _block(self, body: Sequence[nodes.Node], variables: _Variables) -> Iterator[str]:
        if not body:
            yield "pass"
        for node in body:
            match node:
                case nodes.Output():
                    pieces = [self._piece(child, variables) for child in node.nodes]
                    yield f"pieces += ({', '.join(pieces)},)"
                case nodes.If():
                    yield from self._branches(node, variables)
                case nodes.For(test=None, else_=[], recursive=False) if not variables:
                    yield from self._loop(node)
                case _:
                    raise NotQuick

    def _piece(self, node: nodes.Node, variables: _Variables) -> str:
        if isinstance(node, nodes.TemplateData):
            return self._constant(node.data)
        return f"value if type(value := {self._field(node, variables)}) is str else printable(value)"

    def _branches(self, node: nodes.If, variables: _Variables) -> Iterator[str]:
        for branch in (node, *node.elif_):
            keyword = "if" if branch is node else "elif"
            yield f"{keyword} {self._test(branch.test, variables)}:"
            yield from _indented(self._block(branch.body, variables))
        yield "else:"
        yield from _indented(self._block(node.else_, variables))

    def _loop(self, node: nodes.For) -> Iterator[str]:
        is_unpacked = isinstance(node.target, nodes.Tuple)
        targets = node.target.items if isinstance(node.target, nodes.Tuple) else [node.target]
        variables = {each.name: f"item{number}" for number, each in enumerate(targets) if isinstance(each, nodes.Name)}
        if not variables or len(variables) < len(targets):
            raise NotQuick
        if any(name.name == "loop" for name in node.find_all(nodes.Name)):
            raise NotQuick
        yield f"items = {self._value(node.iter, {})}"
        yield f"if len(items) > {_MOST_ITEMS}: raise NotQuick"
        yield f"for {', '.join(variables.values())}{',' if is_unpacked else ''} in items:"
        yield from _indented(self._block(node.body, variables))

    def _test(self, node: nodes.Node, variables: _Variables) -> str:
        match node:
            case nodes.And():
                return f"({self._test(node.left, variables)} and {self._test(node.right, variables)})"
            case nodes.Or():
                return f"({self._test(node.left, variables)} or {self._test(node.right, variables)})"
            case nodes.Not():
                return f"(not {self._test(node.node, variables)})"
            case nodes.Compare(ops=[comparison]):
                left = self._value(node.expr, variables)
                right = self._value(comparison.expr, variables)
                return f"compare({left}, {self._constant(comparison.op)}, {right})"
        return f"truth({self._value(node, variables)})"

    def _value(self, node: nodes.Node, variables: _Variables) -> str:
        if isinstance(node, nodes.Const):
            return self._constant(node.value)
        return self._field(node, variables)

    def _field(self, node: nodes.Node, variables: _Variables) -> str:
        path = path_of(node)
        if path is None or path[0] == "self":  # which Jinja keeps for itself
            raise NotQuick
        owner = variables.get(path[0]) or f"scope[{self._constant(path[0])}]"
        return owner + "".join(f"[{self._constant(key)}]" for key in path[1:])

    def _constant(self, value: object) -> str:
        name = f"constant{len(self.names)}"
        self.names[name] = value
        return name


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"    {line}" for line in lines)
