"""An expression: parsed by Jinja, then checked and evaluated by resbench."""

from __future__ import annotations

from typing import Any

from jinja2 import TemplateError, TemplateSyntaxError, nodes
from jinja2.parser import Parser

from resbench.expressions import syntax
from resbench.expressions.checker import Checker
from resbench.expressions.compiler import Compiler
from resbench.expressions.sandbox import ENVIRONMENT
from resbench.expressions.shapes import Shape
from resbench.expressions.values import PYTHON_ERRORS, EvaluationError, Scope, from_python, truth
from resbench.problems import InputError, Place, Problem
from resbench.text import one_line, shorten


class Expression:
    """A formula in a protocol. Calling it with a scope gives its value.

    `reads` has the paths that it reads, and `names` their first steps.
    """

    def __init__(self, source: str, place: Place, tree: nodes.Expr | None = None) -> None:
        self.source = one_line(source)
        self.place = place
        try:
            self.tree = tree or _parse(source, place)
            self._evaluate = Compiler(place).compile(self.tree)
        except RecursionError:
            raise place.refuse("the expression is nested too deeply", "split it into several") from None
        self.reads = tuple(dict.fromkeys(syntax.paths_read(self.tree)))
        self.names = frozenset(path[0] for path in self.reads)

    def __call__(self, scope: Scope) -> Any:
        try:
            return self._evaluate(scope)
        except (*PYTHON_ERRORS, TemplateError) as error:
            raise from_python("evaluated", error) from None

    def holds(self, scope: Scope) -> bool | None:
        """Its value as true, false or null."""
        return truth(self(scope))

    def conjuncts(self) -> list[Expression]:
        """The parts that a top-level `and` joins."""
        if not isinstance(self.tree, nodes.And):
            return [self]
        sides = (Expression(self.source, self.place, side) for side in (self.tree.left, self.tree.right))
        return [part for side in sides for part in side.conjuncts()]

    def check(self, scope: Shape, as_truth: bool = False, may_draw: bool = False) -> list[Problem]:
        """Its slips, given what it can read. With `may_draw`, its scope will hold DRAWS."""
        checker = Checker(scope, self.place, may_draw)
        if as_truth:
            checker.visit_truth(self.tree)
        else:
            checker.visit(self.tree)
        return checker.problems

    def refuse(self, error: EvaluationError, where: str = "") -> InputError:
        """An error in its evaluation, as a problem in the protocol. `where` describes the scenario or cell."""
        case = f", for {where}" if where else ""
        return self.place.refuse(f"in `{self.source}`{case}: {error.message}", error.fix)


def _parse(source: str, place: Place) -> nodes.Expr:
    try:
        parser = Parser(ENVIRONMENT, source, state="variable")
        tree = parser.parse_expression()
        if not parser.stream.eos:
            raise TemplateSyntaxError(f"unexpected '{parser.stream.current.value}'", 1)
        syntax.refuse_excess(tree)
    except (TemplateSyntaxError, ValueError) as error:
        fix = "write a Jinja expression: `==` compares, `and`, `or` and `not` combine, and text is in quotes"
        fix = "write it without {{ }}" if "{{" in source else fix
        raise place.refuse(f"`{shorten(one_line(source), 200)}` cannot be read ({error.args[0]})", fix) from None
    for node in [tree, *tree.find_all(nodes.Node)]:
        node.lineno = 1
    return tree
