"""Evaluates formulas, the gate and the rules, for each model and across models."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from resbench.analysis.dependencies import families_of, models_named
from resbench.analysis.holm import holm
from resbench.analysis.measures import Groups, Parts, groups_of
from resbench.analysis.observations import check_size
from resbench.expressions import EvaluationError, Expression
from resbench.expressions.values import NUMBERS, show
from resbench.protocol.analysis_plan import UNDETERMINED, Family, Metric, RowMetric, Scheme, ValueMetric
from resbench.protocol.model import Protocol

Labels = dict[str, str]  # by classification


class Verdict(NamedTuple):
    """A label, and the rule that gave it."""

    label: str
    rule: int | None  # None: the gate gave it


class TestKey(NamedTuple):
    """One p value of a study."""

    model: str | None
    metric: Metric
    group: str | None


class MetricSource(ABC):
    """Where the figures of metrics come from: replies, stored results, or the placeholders of a dry run."""

    @abstractmethod
    def of_rows(self, metric: RowMetric, owner: Evaluation) -> Parts | Groups:
        """A metric over the rows of the owner's model, or of all models."""

    @abstractmethod
    def of_formula(self, metric: ValueMetric, owner: Evaluation) -> Parts:
        """A formula over the owner's other metrics."""

    def on_error(self, expression: Expression, error: EvaluationError, owner: Evaluation) -> None:
        """Called where a rule or a formula fails. It then counts as null."""
        owner.errors.append(f"`{expression.source}`: {error}")


class StudyEvaluation:
    """The metrics and labels that one set of figures gives. Each is worked out when it is first read."""

    def __init__(self, protocol: Protocol, figures: MetricSource, models: Sequence[str]) -> None:
        self.protocol = protocol
        self.figures = figures
        self.models = {name: ModelEvaluation(self, protocol.scoring.each_model, name) for name in models}
        self._adjusted: dict[tuple[str, str | None], dict[TestKey, float | None]] = {}

    @cached_property
    def across(self) -> Comparison:
        """The metrics and labels across models."""
        return Comparison(self)

    def of(self, model: str | None) -> Evaluation:
        """One model's evaluation or, for None, that across models."""
        return self.across if model is None else self.models[model]

    def family_of(self, test: TestKey) -> Family | None:
        """The family that adjusts this p value."""
        for family in families_of(self.protocol.scoring, test.metric):
            for member in family.members:
                if (
                    member.metric is test.metric
                    and member.group in (None, test.group)
                    and member.model in (None, test.model)
                ):
                    return family
        return None

    def adjusted_p(self, test: TestKey) -> float | None:
        """The p value after Holm's correction within its family."""
        family = self.family_of(test)
        if family is None:
            return None
        model = None if family.spans_models else test.model
        if (family.name, model) not in self._adjusted:
            p_values = dict(self._p_values(family, model))
            self._adjusted[family.name, model] = dict(zip(p_values, holm(list(p_values.values())), strict=True))
        return self._adjusted[family.name, model].get(test)

    def _p_values(self, family: Family, own_model: str | None) -> Iterator[tuple[TestKey, float | None]]:
        for member in family.members:
            model = member.model or own_model
            groups: Mapping[str | None, Parts] = {}
            if model is None or model in self.models:
                groups = groups_of(self.of(model)[member.metric.name])
            for group in groups if member.group is None and groups else [member.group]:
                yield TestKey(model, member.metric, group), groups[group]["p"] if group in groups else None


class Evaluation(Mapping[str, Any]):
    """The names that one scheme's rules and formulas read."""

    def __init__(self, study: StudyEvaluation, scheme: Scheme, model: str | None) -> None:
        self.study = study
        self.scheme = scheme
        self.model = model
        self.errors: list[str] = []
        self._known: dict[str, Any] = {**study.protocol.tables.scope, "thresholds": study.protocol.scoring.thresholds}
        self._verdicts: dict[str, Verdict] = {}

    def __iter__(self) -> Iterator[str]:
        return iter([*self.scheme.metrics, *self.scheme.classifications])

    def __len__(self) -> int:
        return len(self.scheme.metrics) + len(self.scheme.classifications)

    def __getitem__(self, name: str) -> Any:
        if name not in self._known:
            if name in self.scheme.classifications:
                label = self.verdict(name).label
                self._known[name] = None if label == UNDETERMINED else label
            else:
                self._known[name] = self._metric(self.scheme.metrics[name])
        return self._known[name]

    def _metric(self, metric: Metric) -> Parts | Groups:
        figures = self.study.figures
        found: Parts | Groups
        if isinstance(metric, RowMetric):
            found = figures.of_rows(metric, self)
        else:
            assert isinstance(metric, ValueMetric)
            found = figures.of_formula(metric, self)
        if self.study.protocol.scoring.families:
            for group, parts in groups_of(found).items():
                if parts["p_adjusted"] is None:
                    parts.defer("p_adjusted", partial(self.study.adjusted_p, TestKey(self.model, metric, group)))
        return found

    @property
    @abstractmethod
    def gate_label(self) -> str | None:
        """The label that every classification gets, if the gate was not passed."""

    def holds(self, expression: Expression) -> bool | None:
        """Whether a rule or a requirement holds."""
        value = self._evaluate(expression, bool, "true or false", "compare it with a threshold")
        return None if value is None else bool(value)

    def number(self, expression: Expression) -> Any:
        """The value of a formula."""
        return self._evaluate(expression, NUMBERS, "a number", "read one group, or use min() or max()")

    def _evaluate(self, expression: Expression, wanted: Any, noun: str, fix: str) -> Any:
        try:
            value = check_size(expression(self))
            if value is not None and not isinstance(value, wanted):
                given = "groups" if isinstance(value, Groups) else show(value)
                raise EvaluationError(f"it gives {given}, not {noun}", fix)
        except EvaluationError as error:
            self.study.figures.on_error(expression, error, self)
            return None
        return value

    def verdict(self, name: str) -> Verdict:
        """The label of one classification."""
        if name not in self._verdicts:
            self._verdicts[name] = self._decide(name)
        return self._verdicts[name]

    def _decide(self, name: str) -> Verdict:
        if self.gate_label:
            return Verdict(self.gate_label, None)
        for index, rule in enumerate(self.scheme.classifications[name]):
            held = True if rule.when is None else self.holds(rule.when)
            if held is not False:
                return Verdict(rule.label if held else UNDETERMINED, index)
        raise AssertionError("a classification ends with otherwise")

    def labels(self) -> Labels:
        """The label of each classification."""
        return {name: self.verdict(name).label for name in self.scheme.classifications}


class ModelEvaluation(Evaluation):
    """One model's metrics, gate and labels."""

    @cached_property
    def requirements(self) -> list[bool | None]:
        """Whether each requirement of the gate holds."""
        return [self.holds(requirement) for requirement in self.study.protocol.scoring.requirements]

    @property
    def gate_label(self) -> str | None:
        gate = self.study.protocol.scoring.gate
        return gate.label if gate and not all(self.requirements) else None


class Comparison(Evaluation):
    """The metrics and labels across models. They are null unless each model that they read passed the gate."""

    def __init__(self, study: StudyEvaluation) -> None:
        scoring = study.protocol.scoring
        super().__init__(study, scoring.across_models, None)
        named = models_named(scoring)
        self.absent = [name for name in named if name not in study.models]
        read = study.models if self.scheme.row_metrics else named
        self.members = {name: study.models[name] for name in read if name in study.models}
        self._known["models"] = None if self.absent or self.gate_label else self.members

    @property
    def gated(self) -> list[str]:
        """The models that are read and did not pass the gate."""
        return [name for name, member in self.members.items() if member.gate_label]

    @property
    def gate_label(self) -> str | None:
        gate = self.study.protocol.scoring.gate
        return gate.label if gate and self.gated else None
