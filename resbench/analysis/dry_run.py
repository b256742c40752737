"""Runs the analysis on made-up replies, so that what would fail after the calls fails before them."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

from resbench.analysis.design_checks import DesignChecks
from resbench.analysis.evaluation import Evaluation, MetricSource, StudyEvaluation
from resbench.analysis.measures import Groups, Parts
from resbench.analysis.planned_rows import PlannedRows
from resbench.analysis.row_names import check_row_names
from resbench.analysis.rule_names import GroupNames, check_rule_names
from resbench.expressions import EvaluationError, Expression
from resbench.plan.plan import Plan
from resbench.problems import Problems
from resbench.protocol.analysis_plan import Metric, RowMetric, ValueMetric
from resbench.protocol.model import Protocol

_ANY_VALUE = Fraction(3, 5)


def check_analysis(protocol: Protocol, plan: Plan | None, problems: Problems) -> None:
    """Adds every problem in the metrics, exclusions, families, gate and rules. `plan` is None if it has problems."""
    before = len(problems)
    check_row_names(protocol, plan.rendering if plan else None, problems)
    planned = None
    if plan and len(problems) == before:
        with problems.gathering():
            planned = PlannedRows(plan)
    check_rule_names(protocol, planned.groups if planned else {}, problems)
    if planned and not problems:
        DesignChecks(protocol, planned, problems).run()
        _evaluate_rules(protocol, planned.groups, problems)


def _evaluate_rules(protocol: Protocol, groups: GroupNames, problems: Problems) -> None:
    """Evaluates every formula, and every part of every rule."""
    scoring = protocol.scoring
    names = [model.name for model in protocol.models]
    ungated = replace(protocol, scoring=replace(scoring, gate=None))  # placeholders may not pass it
    study = StudyEvaluation(ungated, _Placeholders(groups), names)
    for evaluation, requirements in ((study.of(names[0]), scoring.requirements), (study.across, ())):
        for name in evaluation.scheme.metrics:
            with problems.gathering():
                evaluation[name]
        for test in (*requirements, *evaluation.scheme.rule_expressions):
            for part in test.conjuncts():
                with problems.gathering():
                    evaluation.holds(part)


class _Placeholders(MetricSource):
    """A number for every figure. It needs no NumPy, and so keeps `validate` quick."""

    def __init__(self, groups: GroupNames) -> None:
        self._groups = groups

    def of_rows(self, metric: RowMetric, owner: Evaluation) -> Parts | Groups:
        if not metric.has_groups:
            return _placeholder(metric, _ANY_VALUE)
        return Groups({name: _placeholder(metric, _ANY_VALUE) for name in self._groups.get(metric, ["any"])})

    def of_formula(self, metric: ValueMetric, owner: Evaluation) -> Parts:
        value = owner.number(metric.measure.formula)
        return _placeholder(metric, _ANY_VALUE if value is None else value)

    def on_error(self, expression: Expression, error: EvaluationError, owner: Evaluation) -> None:
        raise expression.refuse(error) from None


def _placeholder(metric: Metric, value: object) -> Parts:
    whole = {"n": 10, "equivalent": True}
    return Parts(value, **{part: whole.get(part, 0.5) for part in metric.measure.parts})
