"""A prompt template: sandboxed Jinja, with guards written into its syntax tree."""

from __future__ import annotations

import traceback
import warnings
from collections.abc import Callable, Collection
from functools import cached_property, reduce
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.exceptions import SecurityError
from jinja2.visitor import NodeTransformer

from resbench.expressions import guards, syntax
from resbench.expressions.filters import WRITES_TEXT
from resbench.expressions.functions import FUNCTIONS
from resbench.expressions.quick import NotQuick, quick_renderer
from resbench.expressions.sandbox import ENVIRONMENT
from resbench.expressions.shapes import Shape
from resbench.expressions.template_checker import TemplateChecker, own_names
from resbench.expressions.values import PYTHON_ERRORS, EvaluationError, Scope, from_python
from resbench.problems import InputError, Place, Problem
from resbench.text import unix_lines


class Template:
    """The text of a message. `reads` has the paths that it reads, and `names` their first steps."""

    def __init__(self, source: str, place: Place) -> None:
        self.source = unix_lines(source)
        self.place = place
        self._tree = self._parse()
        for node in self._tree.find_all((nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)):
            raise place.below(node.lineno - 1).refuse(
                "a template cannot include another, because a reviewer must see what runs", "paste the text in"
            )
        self.reads = tuple(dict.fromkeys(syntax.paths_read(self._tree)))
        self.names = frozenset(path[0] for path in self.reads)

    def _parse(self) -> nodes.Template:
        try:
            tree = ENVIRONMENT.parse(self.source)
            syntax.refuse_excess(tree)
            return tree
        except jinja2.TemplateSyntaxError as error:
            raise self._unreadable(error) from None
        except (RecursionError, ValueError):
            raise self.place.refuse(
                "the template is nested too deeply, or a number is too long", "simplify it"
            ) from None

    def _unreadable(self, error: jinja2.TemplateSyntaxError) -> InputError:
        return self.place.below(error.lineno - 1).refuse(
            f"the template cannot be read ({error.message})",
            "close each {{ }} and {% %}, or put literal braces inside {% raw %}…{% endraw %}",
        )

    @cached_property
    def _quick(self) -> Callable[[Scope], str] | None:
        return quick_renderer(self._tree)

    @cached_property
    def _compiled(self) -> jinja2.Template:
        tree = _Guard(own_names(self._tree)).visit(self._parse())
        try:
            with warnings.catch_warnings(action="ignore", category=SyntaxWarning):  # about the generated Python
                return ENVIRONMENT.from_string(tree.set_environment(ENVIRONMENT))
        except jinja2.TemplateSyntaxError as error:
            raise self._unreadable(error) from None
        except (RecursionError, SyntaxError):
            raise self.place.refuse("the template is nested too deeply", "simplify it") from None

    def check(self, scope: Shape) -> list[Problem]:
        """Its slips, given what it can read."""
        return list(dict.fromkeys(self.inspect(scope).problems))

    def inspect(self, scope: Shape) -> TemplateChecker:
        """Its slips, and the fields that it prints and tests."""
        return TemplateChecker(self._tree, scope, self.place)

    def render(self, scope: Scope) -> str:
        """Its text, with no white space at either end."""
        if quick := self._quick:
            try:
                return unix_lines(quick(scope)).strip()
            except (NotQuick, EvaluationError, *PYTHON_ERRORS):
                pass
        template = self._compiled
        guards.restart_clock()
        context = template.new_context({**ENVIRONMENT.globals, **scope}, shared=True)
        try:
            return unix_lines(ENVIRONMENT.concat(template.root_render_func(context))).strip()
        except (EvaluationError, jinja2.TemplateError, *PYTHON_ERRORS) as error:
            raise self._located(error) from None

    def _located(self, error: Exception) -> EvaluationError:
        if isinstance(error, EvaluationError):
            located = error
        elif isinstance(error, jinja2.UndefinedError):
            located = EvaluationError(str(error), "give it a value there, or guard it with `is defined`")
        elif isinstance(error, ZeroDivisionError):
            located = EvaluationError("it divides by zero", "guard it with `{% if %}`")
        elif isinstance(error, SecurityError):
            located = EvaluationError(
                str(error).rstrip("."), "use fields, filters and text methods, and change no list"
            )
        elif isinstance(error, RecursionError | OverflowError):
            located = EvaluationError(f"it runs past a limit ({error})", "use fewer or shorter loops")
        else:
            located = from_python("rendered", error)
        for frame, line in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_filename == "<template>":
                located.line = self._compiled.get_corresponding_lineno(line)
        return located

    def refuse(self, error: EvaluationError, where: str) -> InputError:
        """An error in its rendering, as a problem in the protocol. `where` describes the cell."""
        return self.place.below(error.line - 1).refuse(f"in this template, for {where}: {error.message}", error.fix)


def _through(name: str, node: nodes.Node, *arguments: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(node, name, list(arguments), [], None, None, lineno=node.lineno)


def _printed(node: nodes.Node) -> nodes.Filter:
    path = syntax.path_of(node)
    return _through("_printable", node, nodes.Const(syntax.spell(path) if path else ""))


class _Guard(NodeTransformer):
    """Rewrites a template so that each step has the limits, and the meaning, that it has in an expression."""

    def __init__(self, own: Collection[str]) -> None:
        self._own_names = own

    def generic_visit(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        node = super().generic_visit(node)
        if isinstance(node, nodes.If | nodes.CondExpr | nodes.For) and node.test is not None:
            node.test = _as_truth(node.test)
        match node:
            case nodes.For():
                node.iter = _through("_ticking", node.iter)
            case nodes.Call():
                return self._call(node)
            case nodes.Filter() if node.node is not None:
                node.node = _through("_operand", node.node, nodes.Const(node.name))
                if node.name in WRITES_TEXT:
                    node.args = [_through("_floats", argument) for argument in node.args]
            case nodes.Compare():
                return _comparison(node)
            case nodes.Output():
                node.nodes = [_printed(part) if syntax.path_of(part) else part for part in node.nodes]
            case nodes.Concat():
                node.nodes = [_printed(part) for part in node.nodes]
                return _through("_bounded", node)
            case nodes.List() | nodes.Dict() | nodes.Tuple(ctx="load"):
                return _through("_bounded", node)
        return node

    def _call(self, node: nodes.Call) -> nodes.Expr:
        name = syntax.function_called(node, self._own_names)
        if name in FUNCTIONS and not (node.kwargs or node.dyn_args or node.dyn_kwargs):
            return _through("_function", nodes.List(node.args, lineno=node.lineno), nodes.Const(name))
        if isinstance(node.node, nodes.Getattr):
            node.node = _through("_method", node.node.node, nodes.Const(node.node.attr))
        return node


def _comparison(node: nodes.Compare) -> nodes.Expr:
    """`a < b < c` becomes `a < b and b < c`."""
    sides = [node.expr, *(operand.expr for operand in node.ops)]
    links: list[nodes.Expr] = []
    for left, operand in zip(sides, node.ops, strict=False):
        links.append(_through("_compare", left, nodes.Const(operand.op), operand.expr))
    return reduce(lambda left, right: nodes.And(left, right, lineno=node.lineno), links)


def _as_truth(node: nodes.Node) -> nodes.Expr:
    if isinstance(node, nodes.And | nodes.Or):
        node.left = _as_truth(node.left)
        node.right = _as_truth(node.right)
    elif isinstance(node, nodes.Not):
        node.node = _as_truth(node.node)
    else:
        return _through("_truth", node)
    return node
