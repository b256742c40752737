"""A decision rule in words, with how each of its parts came out and by how much."""

from __future__ import annotations

import re

from jinja2 import nodes

from resbench.analysis.measures import Groups
from resbench.expressions import Expression
from resbench.expressions.syntax import spell
from resbench.expressions.values import exact, plain
from resbench.report.document import Bullets, RichText, Span, link, sentence, spans
from resbench.report.numbers import figure, is_number, whole_or_figure
from resbench.report.reported import Analysis, Owner
from resbench.text import listing

_MANY_DIGITS = 6  # where it is not known what a value is compared with
SIGNS: dict[bool | None, list[Span]] = {True: [("good", "✓ ")], False: [("bad", "✗ ")], None: [("odd", "? ")]}


def part_of(expression: Expression, node: nodes.Expr) -> Expression:
    """One node of an expression's tree, as an expression. It keeps the source of the whole."""
    return Expression(expression.source, expression.place, node)


def in_linked_words(expression: Expression, analysis: Analysis, owner: Owner) -> RichText:
    """The expression in words, in which each metric's name leads to its definition."""
    words = analysis.say.words(expression)
    if words is None:
        return analysis.say(expression)
    anchors = {}
    for path in expression.reads:
        if path[0] in owner.metrics:
            anchors[path[0]] = analysis.metric_anchor(path[0], owner.model is None)
        elif path[0] == "models" and len(path) > 2 and path[2] in analysis.models[0].metrics:
            anchors[path[2]] = analysis.metric_anchor(path[2], is_across_models=False)
    linked: list[Span] = []
    for piece in filter(None, re.split(r"(\w+)", words)):
        linked += link(piece, anchors[piece]) if piece in anchors else spans(piece)
    return linked


class RuleExplanation:
    """How one rule, or one requirement of the gate, came out for a model or across models."""

    def __init__(self, rule: Expression, held: bool | None, analysis: Analysis, owner: Owner) -> None:
        self._rule = rule
        self._held = held
        self._analysis = analysis
        self._owner = owner

    def items(self, lead: RichText = "") -> list[RichText | Bullets]:
        """A line that starts with a sign and `lead`, then a list of the rule's parts if it has several."""
        rule = self._rule
        has_wording = self._analysis.say.words(rule) is not None
        # results.json holds floats, so at a threshold they may not give what the exact values gave.
        if has_wording and self._value(rule) == self._held:
            return self._items(rule, lead)
        words = in_linked_words(rule, self._analysis, self._owner)
        return [sentence(SIGNS[self._held], lead, words, ". ", self._values_read(rule))]

    def _items(self, expression: Expression, lead: RichText = "") -> list[RichText | Bullets]:
        held = self._value(expression)
        sign = SIGNS[None if held is None else bool(held)]
        tree = expression.tree
        if not isinstance(tree, nodes.And | nodes.Or):
            words = in_linked_words(expression, self._analysis, self._owner)
            return [sentence(sign, lead, words, ". ", self._observed(expression, held))]
        parts = []
        for operand in _operands(tree):
            parts += self._items(part_of(expression, operand))
        how_many = "all of these hold:" if isinstance(tree, nodes.And) else "any of these holds:"
        return [sentence(sign, lead, how_many), Bullets(parts)]

    def _observed(self, clause: Expression, held: object) -> str:
        tree = clause.tree
        if not isinstance(tree, nodes.Compare) or len(tree.ops) > 1:
            return self._values_read(clause)
        sides = [part_of(clause, tree.expr), part_of(clause, tree.ops[0].expr)]
        sides.sort(key=_is_fixed)  # what was observed comes first
        left, right = map(self._value, sides)
        digits = _digits_to_tell_apart(left, right)
        observed = f"It is {_written(left, digits)}"
        if not _is_fixed(sides[1]):
            observed = f"They are {_written(left, digits)} and {_written(right, digits)}"
        if held is not False or not (is_number(left) and is_number(right)):
            return f"{observed}."
        if left == right:
            return f"{observed}, exactly at the limit."
        gap = whole_or_figure(float(abs(exact(left) - exact(right))))
        return f"{observed}: too {'low' if left < right else 'high'} by {gap}."

    def _values_read(self, expression: Expression) -> str:
        values = []
        for path in expression.reads:
            if path[0] != "thresholds":
                value = self._value(Expression(spell(path), expression.place))
                values.append(f"{spell(path)} is {_written(value)}")
        return f"Here {', '.join(values)}." if values else ""

    def _value(self, expression: Expression) -> object:
        return self._analysis.evaluate(expression, self._owner)


def _is_fixed(side: Expression) -> bool:
    return not side.names - {"thresholds", "tables"}


def _operands(tree: nodes.And | nodes.Or) -> list[nodes.Expr]:
    """All that a run of `and`, or of `or`, joins."""
    operands = []
    for side in (tree.left, tree.right):
        operands += _operands(side) if isinstance(side, type(tree)) else [side]
    return operands


def _digits_to_tell_apart(first: object, second: object) -> int:
    """As many as a table gives, or more if a value would be rounded onto its threshold."""
    if not (is_number(first) and is_number(second)):
        return _MANY_DIGITS
    digits = 4
    while first != second and digits < 17 and f"{first:.{digits}g}" == f"{second:.{digits}g}":
        digits += 1
    return digits


def _written(value: object, digits: int = _MANY_DIGITS) -> str:
    if isinstance(value, Groups):
        return listing(figure(plain(each), digits) for each in value)
    return figure(value, digits)
