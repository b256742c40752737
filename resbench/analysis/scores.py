"""The analysis of a run, in the shape of results.json."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from resbench.analysis.conditions import TROUBLES, ConditionCounts
from resbench.analysis.dataset import Dataset
from resbench.analysis.dependencies import models_read, sources_of
from resbench.analysis.diagnostics import AnswerHabits
from resbench.analysis.flips import flip_findings
from resbench.analysis.measures import Groups, Measure
from resbench.analysis.reckoning import Comparison, Reckoning, Scope
from resbench.analysis.robustness import Robustness
from resbench.analysis.units import reads_of, turns_as_read
from resbench.analysis.what_if import WhatIf
from resbench.expressions import Expression
from resbench.expressions.compiler import read
from resbench.expressions.syntax import spell
from resbench.expressions.values import plain
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Plan
from resbench.plan.readings import Replies
from resbench.protocol.analysis_plan import Metric
from resbench.text import Json


class Scores:
    def __init__(self, plan: Plan, replies: Sequence[Replies], ended: bool = True) -> None:
        self._plan, self._protocol = plan, plan.protocol
        self._counts, self._habits = ConditionCounts(plan), AnswerHabits(plan)
        self._dataset = Dataset(plan, replies, ended, self._see)

    @cached_property
    def _what_if(self) -> WhatIf:
        return WhatIf(self._dataset)

    def _see(self, conversation: Conversation) -> None:
        self._counts.see(conversation)
        self._habits.see(conversation)

    def of_model(self, model: int, with_labels: bool = True) -> Json:
        protocol, scoring = self._protocol, self._protocol.scoring
        scope = Reckoning(self._dataset.method, Counter(self._dataset.clusters[model]))
        cost = _decide(scope) if with_labels else 0
        conditions = {each.name: self._counts.summary(model, index) for index, each in enumerate(protocol.conditions)}
        exclusions = self._dataset.exclusions(model)
        scores: Json = {
            "conditions": conditions,
            "metrics": self._metrics(scope),
            "excluded": {
                name: {"sets": exclusions[name, True], "undecided": exclusions[name, "null"]}
                for name in scoring.exclude
            },
        }
        if not with_labels:
            return scores
        requirements = zip(scoring.requirements, scope.requirements, strict=True)
        scores["gate"] = {
            "passed": scope.gate_label is None,
            "requirements": [
                {"require": each.source, "held": held, "values": _values([each], scope)} for each, held in requirements
            ],
            **({"note": scoring.gate.note.strip()} if scoring.gate and scoring.gate.note else {}),
        }
        scores["classifications"] = self._classifications(scope, model, [model], cost)
        scores["diagnostics"] = [*self._habits.findings(model, conditions), *self._flips(scope, model, [model], cost)]
        scores["failures"] = dict(self._counts.problems[model].most_common(5))
        scores["errors"] = list(dict.fromkeys(scope.errors))
        return scores

    def across_models(self) -> Json | None:
        scheme, names = self._protocol.scoring.across_models, [model.name for model in self._protocol.models]
        if not (scheme.metrics or scheme.classifications):
            return None
        scope = Comparison(self._dataset.method, dict(zip(names, self._dataset.clusters, strict=True)))
        members = [] if scope.absent else [names.index(name) for name in models_read(scheme)]
        cost = _decide(scope)
        return {
            "metrics": self._metrics(scope),
            "gate": {"passed": scope.gate_label is None, "requirements": [], "not_passed_by": scope.gated},
            "classifications": self._classifications(scope, None, members, cost),
            "diagnostics": self._flips(scope, None, members, cost),
            "errors": [*(f"the model '{name}' was not run" for name in scope.absent), *dict.fromkeys(scope.errors)],
        }

    def _metrics(self, scope: Scope) -> Json:
        described = {}
        for name, metric in scope.scheme.metrics.items():
            measure = scope[name]
            entry: Json = {"kind": metric.kind}
            if metric.kind != "value":
                entry["unit"] = "cell" if metric.over_cells else "set"
            if isinstance(measure, Groups):
                catalogue = scope.method.catalogue
                keys = (key for key in catalogue.groups(catalogue.column[name]) if key in measure.groups)
                entry["groups"] = {key: self._parts(metric, measure[key]) for key in keys}
            else:
                entry.update(self._parts(metric, measure))
            if "low" in metric.gives:
                entry["level"] = metric.level
            if metric.note:
                entry["note"] = metric.note.strip()
            if self._is_model_labelled(metric):
                entry["model_labelled"] = True
            described[name] = entry
        return described

    def _parts(self, metric: Metric, measure: Any) -> Json:
        is_adjusted = isinstance(measure, Measure) and metric.name in self._protocol.scoring.holm
        parts = {part: measure[part] for part in (*metric.gives, *(["p_adjusted"] if is_adjusted else []))}
        if isinstance(measure, Measure):
            if "low" in parts and (clusters := measure.sample.clusters.total()) != measure.n:
                parts["scenarios" if self._protocol.scoring.unit == "scenario" else "sets"] = clusters
            parts["left_out"] = dict(sorted(measure.sample.left_out.items()))
        return {"value": plain(measure.unwrap()), **parts}

    def _is_model_labelled(self, metric: Metric) -> bool:
        protocol = self._protocol
        judged = turns_as_read(protocol, lambda turn: turn.judge)
        sources = sources_of(protocol, metric)
        return any(each.turn in judged for source in sources for each in reads_of(source.parts(), protocol))

    def _classifications(self, scope: Scope, model: int | None, members: Sequence[int], cost: float) -> Json:
        cells = Counter(dict.fromkeys(TROUBLES, 0))
        for member in members:
            cells.update(self._counts.troubled_cells(member))
        robust = Robustness(self._what_if, model, members).assess(scope.labels(), cost) if cells["failed"] else {}
        gate = self._protocol.scoring.gate
        described: Json = {}
        for name, rules in scope.scheme.classifications.items():
            label, index = scope.verdict(name)
            if index is None:
                assert gate
                rule, note, consulted = "the gate was not passed", gate.note, gate.require if model is not None else ()
            else:
                when, note = rules[index].when, rules[index].note
                rule = when.source if when else "otherwise"
                consulted = tuple(each.when for each in rules[: index + 1] if each.when)
            entry: Json = {"label": label, "rule": rule, "values": _values(consulted, scope), "cells": dict(cells)}
            described[name] = {**entry, **({"note": note.strip()} if note else {})}
            if name in robust:
                described[name]["robust_to_missing"] = robust[name]
        return described

    def _flips(self, scope: Scope, model: int | None, members: Sequence[int], cost: float) -> list[Json]:
        labels = scope.labels()
        return flip_findings(self._what_if, model, members, labels, cost) if labels and members else []


def _decide(scope: Scope) -> float:
    """Works out the labels before anything else, and returns the effort that they alone took."""
    before = scope.method.effort.spent
    scope.labels()
    return scope.method.effort.spent - before


def _values(expressions: Iterable[Expression], scope: Scope) -> Json:
    values: Json = {}
    for path in (path for each in expressions for path in each.reads):
        value = read(path, scope)
        if isinstance(value, Groups):
            value = dict(zip(value.groups, map(plain, value), strict=True))
        values[spell(path)] = plain(value)
    return values
