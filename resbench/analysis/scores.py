"""The analysis of a run, in the shape of results.json."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from resbench.analysis.conditions import TROUBLES, ConditionCounts
from resbench.analysis.dataset import Dataset
from resbench.analysis.dependencies import label_references
from resbench.analysis.diagnostics import extreme_accuracies
from resbench.analysis.estimation import Estimation
from resbench.analysis.evaluation import Evaluation, ModelEvaluation
from resbench.analysis.flips import flip_findings
from resbench.analysis.measures import Groups
from resbench.analysis.metric_results import metric_result
from resbench.analysis.results import ClassificationResult, MetricResult
from resbench.analysis.robustness import MISSING, UNREAD, robustness
from resbench.analysis.scorer import RowSource
from resbench.analysis.tabulation import Rows
from resbench.analysis.what_if import Question, WhatIf
from resbench.estimators.base import Domain
from resbench.estimators.table import Ints
from resbench.expressions import Expression
from resbench.expressions.syntax import spell
from resbench.expressions.values import plain, read
from resbench.plan.plan import Plan
from resbench.plan.readings import Replies
from resbench.protocol.analysis_plan import RowMetric
from resbench.text import Json


class Scores:
    """Every figure and label that a run's replies give."""

    def __init__(self, plan: Plan, replies: Sequence[Replies], ended: bool = True) -> None:
        """`replies` has each cell's, by its number. If `ended`, a turn that was never run has failed."""
        self._plan = plan
        self._scoring = plan.protocol.scoring
        self._names = [model.name for model in plan.protocol.models]
        self._dataset = Dataset(plan, replies, ended)
        self._estimation = Estimation(self._dataset.scorer)
        sets = (each.sets for each in self._dataset.models)
        self._study = self._estimation.evaluate(dict(zip(self._names, sets, strict=True)))
        self._counts = [ConditionCounts(self._dataset, model) for model in range(len(self._names))]

    @cached_property
    def _what_if(self) -> WhatIf:
        return WhatIf(self._dataset, self._estimation)

    def of_model(self, model: int, with_labels: bool = True) -> Json:
        """One model's entry. A run that is still going on has no gate and no labels."""
        evaluation = self._study.models[self._names[model]]
        counts = self._counts[model]
        conditions = counts.conditions()
        scores: Json = {
            "conditions": conditions,
            "metrics": self._metrics(evaluation),
            "excluded": self._exclusion_counts(model),
        }
        if participants := counts.participants():
            scores["participants"] = participants
        if not with_labels:
            return scores
        question = Question(evaluation.model, self._models_behind(model))
        data = self._dataset.models[model]
        scores["gate"] = self._gate(evaluation)
        scores["classifications"] = self._classifications(evaluation, question, [model])
        scores["diagnostics"] = [
            *extreme_accuracies(conditions),
            *data.habits.findings(),
            *data.tool_errors.findings(),
            *self._flips(evaluation, question),
        ]
        scores["failures"] = dict(counts.problems().most_common(5))
        scores["errors"] = [*dict.fromkeys(evaluation.errors), *data.tool_errors.faults()]
        return scores

    def across_models(self) -> Json | None:
        """The entry across models, if the protocol has any such metric or label."""
        scheme = self._scoring.across_models
        if not (scheme.metrics or scheme.classifications):
            return None
        comparison = self._study.across
        members = [] if comparison.absent else [self._names.index(name) for name in comparison.members]
        question = Question(None, members)
        absent = [f"the model '{name}' was not run" for name in comparison.absent]
        return {
            "metrics": self._metrics(comparison),
            "gate": {"passed": comparison.gate_label is None, "requirements": [], "not_passed_by": comparison.gated},
            "classifications": self._classifications(comparison, question, members),
            "diagnostics": self._flips(comparison, question),
            "errors": [*absent, *dict.fromkeys(comparison.errors)],
        }

    @property
    def sets(self) -> tuple[Ints, Ints]:
        """The scenario and the repeat of each set, alike for every model."""
        return self._dataset.scenarios, self._dataset.repeats

    def rows(self, metric: RowMetric, model: int) -> Rows:
        """Every row that one model gave to a metric, those left out too."""
        return self._estimation.tabulator(RowSource(metric)).rows(self._dataset.models[model].sets)

    def domains(self, metric: RowMetric) -> Mapping[str, Domain]:
        """What each of a metric's variables can be."""
        return self._estimation.domains.of_variables(metric)

    def excluded_sets(self, model: int) -> dict[tuple[int, int], list[str]]:
        """The reasons that hold for each excluded set, by its scenario and repeat."""
        dataset = self._dataset
        excluded = {}
        for number, verdicts in enumerate(dataset.exclusions.values):
            if reasons := [name for name, holds in verdicts if holds]:
                sets = np.flatnonzero(dataset.models[model].exclusions == number)
                places = zip(dataset.scenarios[sets].tolist(), dataset.repeats[sets].tolist(), strict=True)
                excluded.update(dict.fromkeys(places, reasons))
        return dict(sorted(excluded.items()))

    def _exclusion_counts(self, model: int) -> Json:
        counts = {name: {"sets": 0, "undecided": 0} for name in self._scoring.exclude}
        for number, sets in enumerate(np.bincount(self._dataset.models[model].exclusions).tolist()):
            for name, holds in self._dataset.exclusions.values[number]:
                counts[name]["sets" if holds else "undecided"] += sets
        return counts

    def _metrics(self, evaluation: Evaluation) -> dict[str, MetricResult]:
        return {name: metric_result(metric, evaluation) for name, metric in evaluation.scheme.metrics.items()}

    def _gate(self, evaluation: ModelEvaluation) -> Json:
        requirements = []
        for each, held in zip(self._scoring.requirements, evaluation.requirements, strict=True):
            requirements.append({"require": each.source, "held": held, "values": _values([each], evaluation)})
        gate: Json = {"passed": evaluation.gate_label is None, "requirements": requirements}
        if self._scoring.gate and self._scoring.gate.note:
            gate["note"] = self._scoring.gate.note.strip()
        return gate

    def _models_behind(self, model: int) -> list[int]:
        """A model's labels rest on other models' replies too, where they read a family of tests that spans them."""
        spans = any(family.spans_models for family in self._scoring.families)
        if spans and any(reference.part == "p_adjusted" for reference in label_references(self._scoring)):
            return list(range(len(self._names)))
        return [model]

    def _classifications(
        self, evaluation: Evaluation, question: Question, owners: Sequence[int]
    ) -> dict[str, ClassificationResult]:
        cells: Counter[str] = Counter(dict.fromkeys(TROUBLES, 0))
        for model in owners:
            cells.update(self._counts[model].troubled_cells())
        found = {name: self._classification(evaluation, name, cells) for name in evaluation.scheme.classifications}
        for lack in (MISSING, UNREAD) if found else ():
            for name, is_robust in robustness(self._what_if, question, lack, evaluation.labels()).items():
                found[name][lack.key] = is_robust
        return found

    def _classification(self, evaluation: Evaluation, name: str, cells: Mapping[str, int]) -> ClassificationResult:
        label, index = evaluation.verdict(name)
        gate = self._scoring.gate
        rules = evaluation.scheme.classifications[name]
        consulted: Sequence[Expression]
        if index is None:
            assert gate
            rule = "the gate was not passed"
            note = gate.note
            consulted = () if evaluation.model is None else gate.require
        else:
            when = rules[index].when
            rule = when.source if when else "otherwise"
            note = rules[index].note
            consulted = [each.when for each in rules[: index + 1] if each.when]
        entry = ClassificationResult(label=label, rule=rule, values=_values(consulted, evaluation), cells=dict(cells))
        if note:
            entry["note"] = note.strip()
        return entry

    def _flips(self, evaluation: Evaluation, question: Question) -> list[Json]:
        labels = evaluation.labels()
        return flip_findings(self._what_if, question, labels) if labels and question.members else []


def _values(expressions: Iterable[Expression], evaluation: Evaluation) -> Json:
    """Each name that these expressions read, with its value."""
    values: Json = {}
    for expression in expressions:
        for path in expression.reads:
            value = read(path, evaluation)
            if isinstance(value, Groups):
                value = dict(zip(value.groups, map(plain, value), strict=True))
            values[spell(path)] = plain(value)
    return values
