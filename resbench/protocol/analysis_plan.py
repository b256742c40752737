"""The metrics of a study, and the rules that turn them into labels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from resbench.expressions import Expression
from resbench.expressions.canonical import canonical
from resbench.methods import MethodChange
from resbench.problems import Place
from resbench.text import Json

MIN_BOOTSTRAP_UNITS = 10
UNDETERMINED = "UNDETERMINED"


def reads_cells(*expressions: Expression) -> bool:
    """Whether they run over cells, and not over whole sets or scenarios."""
    return any(each.names & {"cell", "condition"} for each in expressions)


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    kind: Literal["count", "rate", "mean", "median", "mcnemar", "value"]
    expressions: tuple[Expression, ...]
    place: Place
    where: Expression | None = None
    by: Expression | None = None
    missing_is_false: bool = False
    level: float = 0.95
    alternative: str = "two-sided"
    bootstrap: bool = False
    draws: int = 10_000
    note: str = ""
    groupings: tuple[Expression, ...] = ()
    interval: str | None = None

    def canonical(self) -> Json:
        """What the metric means. A key is there only where it differs from the language's default."""
        form: Json = {"kind": self.kind, "of": [canonical(each) for each in self.expressions]}
        if self.where:
            form["where"] = canonical(self.where)
        if self.groupings:
            form["by"] = [canonical(each) for each in self.groupings]
        if self.missing_is_false:
            form["missing"] = "counts_as_false"
        if self.interval:
            form["interval"] = self.interval
        for key, default in (("level", 0.95), ("alternative", "two-sided"), ("draws", 10_000)):
            if getattr(self, key) != default:
                form[key] = getattr(self, key)
        return form

    @property
    def changes(self) -> tuple[MethodChange, ...]:
        """The ways in which this metric is computed differently from earlier versions."""
        return ()

    def parts(self) -> list[Expression]:
        return [part for part in (*self.expressions, self.where, self.by) if part]

    @cached_property
    def over_cells(self) -> bool:
        return reads_cells(*self.parts())

    @cached_property
    def gives(self) -> tuple[str, ...]:
        """Its parts, besides the value."""
        if self.kind == "value":
            return ("low", "high") if self.bootstrap else ()
        if self.kind == "mcnemar":
            return ("n", "p", "only_first", "only_second")
        return {"count": ("n",), "mean": ("n", "low", "high", "p")}.get(self.kind, ("n", "low", "high"))


@dataclass(frozen=True)
class Rule:
    label: str
    when: Expression | None  # None: otherwise
    note: str = ""


@dataclass(frozen=True)
class Gate:
    require: tuple[Expression, ...]
    label: str
    note: str


@dataclass(frozen=True)
class Scheme:
    """Metrics and the rules that read them: for each model, or across models."""

    metrics: Mapping[str, Metric] = field(default_factory=dict)
    classifications: Mapping[str, tuple[Rule, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Scoring:
    thresholds: Mapping[str, float]
    exclude: Mapping[str, Expression]
    each_model: Scheme
    across_models: Scheme
    holm: tuple[str, ...]
    gate: Gate | None
    unit: Literal["scenario", "repeat"]

    @property
    def requirements(self) -> tuple[Expression, ...]:
        """Of the gate, if there is one."""
        return self.gate.require if self.gate else ()

    def canonical_unit(self) -> Any:
        """The unit of inference, as it is hashed."""
        return self.unit

    def canonical_holm(self) -> Any:
        """The families of tests, as they are hashed."""
        return sorted(self.holm)

    def unit_expressions(self) -> list[Expression]:
        metrics = (metric for metric in self.each_model.metrics.values() if metric.kind != "value")
        return [*self.exclude.values(), *(part for metric in metrics for part in metric.parts())]
