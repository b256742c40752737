"""Finds where a formula folds, as `abs(a - b)` and `max(x) - min(x)` do.

Noise pushes such a formula away from its true value in every draw, so a bootstrap of it excludes the truth.
"""

from __future__ import annotations

from jinja2 import nodes

from resbench.analysis.dependencies import reference_of
from resbench.analysis.domains import Domains
from resbench.analysis.ranges import Range, range_of
from resbench.estimators.base import Domain
from resbench.expressions import Expression
from resbench.expressions.canonical import canonical
from resbench.expressions.syntax import path_of, paths_read
from resbench.protocol.analysis_plan import RowMetric, Scoring, ValueMetric


def fold_in(scoring: Scoring, metric: ValueMetric, domains: Domains) -> str | None:
    """What folds the formula, or one that it reads, as a message names it. None if it is smooth."""
    return _Folds(scoring, metric, domains).first()


def formula_limits(scoring: Scoring, metric: ValueMetric, domains: Domains) -> Domain:
    """The values that the formula can take."""
    found = _Folds(scoring, metric, domains).range()
    return Domain(found.low, found.high)


class _Folds:
    def __init__(self, scoring: Scoring, metric: ValueMetric, domains: Domains) -> None:
        self._scoring = scoring
        self._scheme = scoring.scheme_of(metric)
        self._formula = metric.measure.formula
        self._domains = domains

    def range(self) -> Range:
        return range_of(self._formula.tree, self._known)

    def first(self) -> str | None:
        tree = self._formula.tree
        for node in (tree, *tree.find_all(nodes.Expr)):
            if fold := self._fold_at(node):
                return fold
        for path in self._formula.reads:
            reference = reference_of(self._scoring, self._scheme, path)
            inner = reference.metric if reference else None
            if isinstance(inner, ValueMetric) and (fold := fold_in(self._scoring, inner, self._domains)):
                return fold
        return None

    def _fold_at(self, node: nodes.Node) -> str | None:
        match node:
            case nodes.Call(node=nodes.Name(name="abs"), args=[operand]) | nodes.Filter(name="abs", node=operand):
                return "`abs`" if self._crosses_zero(operand) else None
            case nodes.Call(node=nodes.Name(name="min" | "max" as name), args=arguments):
                return f"`{name}`" if self._estimates_in(*arguments) > 1 else None
            case nodes.Filter(name="min" | "max" | "sort" as name, node=nodes.Node() as subject):
                return f"`{name}`" if self._estimates_in(subject) > 1 else None
            case nodes.Pow(left=base, right=nodes.Const(value=power)) if power % 2 == 0:
                return "a square" if self._crosses_zero(base) else None
            case nodes.Mul(left=left, right=right) if self._form(left) == self._form(right):
                return "a square" if self._crosses_zero(left) else None
            case nodes.CondExpr(test=test, expr1=first, expr2=nodes.Node() as second):
                return "`if`" if all(self._estimates_in(each) for each in (test, first, second)) else None
        return None

    def _form(self, node: nodes.Expr) -> object:
        return canonical(Expression("", self._formula.place, node))

    def _crosses_zero(self, node: nodes.Node | None) -> bool:
        return node is not None and self._estimates_in(node) > 0 and range_of(node, self._known).has_both_signs

    def _estimates_in(self, *operands: nodes.Node) -> int:
        """How many of the operands, or of a list's items, read a metric. A metric's groups count as two."""
        if len(operands) == 1 and isinstance(operands[0], nodes.List):
            return self._estimates_in(*operands[0].items)
        count = 0
        for operand in operands:
            references = [reference_of(self._scoring, self._scheme, path) for path in paths_read(operand)]
            read = [each for each in references if each]
            count += 2 if any(each.metric.has_groups and each.group is None for each in read) else bool(read)
        return count

    def _known(self, node: nodes.Node) -> Range | None:
        path = path_of(node)
        if path and path[0] == "thresholds" and len(path) == 2:
            threshold = self._scoring.thresholds.get(path[1])
            return Range.between(threshold, threshold)
        reference = reference_of(self._scoring, self._scheme, path) if path else None
        if reference is None:
            return None
        if reference.part == "n":
            return Range(low=0)
        if isinstance(reference.metric, RowMetric):
            limits = reference.metric.measure.limits(self._domains.of_variables(reference.metric))
            return Range(limits.low, limits.high)
        assert isinstance(reference.metric, ValueMetric)
        return _Folds(self._scoring, reference.metric, self._domains).range()
