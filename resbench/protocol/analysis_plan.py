"""The metrics of a study, and the rules that turn them into labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from resbench.estimators.base import Estimator, Measure, Unit
from resbench.estimators.value import Value
from resbench.expressions import Expression
from resbench.expressions.canonical import canonical
from resbench.methods import MethodChange
from resbench.problems import Place
from resbench.text import Json
from resbench.version import SINCE_0_2

UNDETERMINED = "UNDETERMINED"
SCENARIO = Unit("scenario")

_GROUPS_KEPT_APART = MethodChange(
    SINCE_0_2, "Groups of a list under `by` are no longer merged where names collide.", frozenset({"groups"})
)


def reads_cells(*expressions: Expression) -> bool:
    """Whether they run over cells, and not over whole sets or scenarios."""
    return any(each.names & {"cell", "condition"} for each in expressions)


def units_of_sets(units: Sequence[Unit]) -> tuple[Unit, ...]:
    """Those of the units that hold whole sets. A set has every condition, so it belongs to no sample of them."""
    kept = []
    for unit in units:
        if not (unit.expression and reads_cells(unit.expression)):
            kept.append(Unit("repeat") if unit.name == "cell" else unit)
    return tuple(kept) or (SCENARIO,)


def _canonical_units(units: Sequence[Unit]) -> object:
    forms = [unit.canonical() for unit in units]
    return {"crossed": forms} if len(forms) > 1 else forms[0]


class Metric(Struct, frozen=True, eq=False, kw_only=True):
    """A named measure."""

    name: str
    place: Place
    measure: Measure
    note: str = ""
    source: str = ""  # its keys as they are written, for `diff`
    is_across_models: bool = False

    @property
    def kind(self) -> str:
        """The key that names its measure."""
        return self.measure.kind

    @property
    def changes(self) -> tuple[MethodChange, ...]:
        """The ways in which it is computed differently from earlier versions."""
        return self.measure.changes

    def canonical(self) -> Json:
        """What it means. A key is there only where it differs from the language's default."""
        return {"kind": self.kind, **self.measure.canonical()}

    def expressions(self) -> list[Expression]:
        """All that it evaluates."""
        return list(self.measure.expressions)

    @property
    def has_groups(self) -> bool:
        """Whether it has a value for each group or term, and none of its own."""
        return False


class ValueMetric(Metric, frozen=True, eq=False, kw_only=True):
    """A formula over earlier metrics."""

    measure: Value
    is_unreadable: bool = False  # it stands in for a metric whose problem is already reported


class RowMetric(Metric, frozen=True, eq=False, kw_only=True, dict=True):
    """An estimate from rows, each of which is a set, a cell or a round."""

    measure: Estimator
    where: Expression | None = None
    by: tuple[Expression, ...] = ()
    missing_is_false: bool = False
    weight: Expression | None = None
    over: str | None = None  # a loop
    own_units: tuple[Unit, ...] = ()
    protocol_units: tuple[Unit, ...] = (SCENARIO,)

    @property
    def changes(self) -> tuple[MethodChange, ...]:
        return (*self.measure.changes, _GROUPS_KEPT_APART) if len(self.by) > 1 else self.measure.changes

    def canonical(self) -> Json:
        form = super().canonical()
        if self.where:
            form["where"] = canonical(self.where)
        if self.by:
            form["by"] = [canonical(each) for each in self.by]
        if self.missing_is_false:
            form["missing"] = "counts_as_false"
        if self.weight:
            form["weight"] = canonical(self.weight)
        if self.over:
            form["over"] = self.over
        if self.own_units:
            form["unit"] = _canonical_units(self.own_units)
        return form

    def row_expressions(self) -> list[Expression]:
        """Those that give a row's values, or decide whether and where it counts."""
        return [each for each in (*self.measure.expressions, self.where, *self.by, self.weight) if each]

    def cluster_expressions(self) -> list[Expression]:
        """Those that give a row's unit of inference, stratum and the like."""
        return [unit.expression for unit in (*self.units, *self.measure.groupings.values()) if unit.expression]

    def expressions(self) -> list[Expression]:
        return [*self.row_expressions(), *self.cluster_expressions()]

    @property
    def has_groups(self) -> bool:
        return bool(self.by) or self.measure.has_terms

    @cached_property
    def over_cells(self) -> bool:
        """Whether each cell gives its own rows."""
        return bool(self.over) or reads_cells(*self.row_expressions())

    @property
    def row_name(self) -> str:
        """What one row is: "set", "cell" or "round"."""
        if self.over:
            return "round"
        return "cell" if self.over_cells else "set"

    @cached_property
    def units(self) -> tuple[Unit, ...]:
        """Its unit of inference, or several that are crossed."""
        if self.own_units:
            return self.own_units
        return self.protocol_units if self.over_cells else units_of_sets(self.protocol_units)


class Rule(Struct, frozen=True):
    """A label, and when it is given."""

    label: str
    when: Expression | None  # None: otherwise
    note: str = ""


class Gate(Struct, frozen=True):
    """What must hold before any rule is tried, and the label that a model gets if it does not."""

    require: tuple[Expression, ...]
    label: str
    note: str


class Scheme(Struct, frozen=True):
    """Metrics and the rules that read them: for each model, or across models."""

    metrics: Mapping[str, Metric] = {}
    classifications: Mapping[str, tuple[Rule, ...]] = {}

    @property
    def row_metrics(self) -> list[RowMetric]:
        """The metrics that are estimated from rows."""
        return [metric for metric in self.metrics.values() if isinstance(metric, RowMetric)]

    @property
    def value_metrics(self) -> list[ValueMetric]:
        """The metrics that are formulas."""
        return [metric for metric in self.metrics.values() if isinstance(metric, ValueMetric)]

    @property
    def rule_expressions(self) -> list[Expression]:
        """The `when` of each rule."""
        return [rule.when for rules in self.classifications.values() for rule in rules if rule.when]


class FamilyMember(Struct, frozen=True):
    """A metric, or one of its groups or terms, in a family of tests."""

    metric: Metric
    group: str | None  # None for all that it has
    model: str | None  # None for each model apart, or for a metric across models
    spelling: str
    place: Place


class Family(Struct, frozen=True):
    """Tests whose p values are adjusted together, by Holm's method."""

    name: str  # empty where `holm` is a plain list
    members: tuple[FamilyMember, ...]

    @property
    def spans_models(self) -> bool:
        """Whether there is one such family for the whole study, and not one for each model."""
        return any(member.model or member.metric.is_across_models for member in self.members)


@dataclass(frozen=True)
class Scoring:
    """Everything that turns replies into labels."""

    thresholds: Mapping[str, float]
    exclude: Mapping[str, Expression]
    each_model: Scheme
    across_models: Scheme
    families: tuple[Family, ...]
    gate: Gate | None
    units: tuple[Unit, ...]  # of inference; several are crossed

    @property
    def requirements(self) -> tuple[Expression, ...]:
        """What the gate requires, if there is one."""
        return self.gate.require if self.gate else ()

    @property
    def unit(self) -> str:
        """The unit of inference, as it is written."""
        return " × ".join(unit.name for unit in self.units)

    @property
    def metrics(self) -> list[Metric]:
        """Those of each model, then those across models."""
        return [*self.each_model.metrics.values(), *self.across_models.metrics.values()]

    def scheme_of(self, metric: Metric) -> Scheme:
        """The scheme that has this metric."""
        return self.across_models if metric.is_across_models else self.each_model

    def canonical_unit(self) -> object:
        """The unit of inference, as it is hashed."""
        return _canonical_units(self.units)

    def canonical_holm(self) -> object:
        """The families of tests, as they are hashed."""
        named = {family.name: sorted(member.spelling for member in family.members) for family in self.families}
        return named.get("", named or [])

    def model_variables_read(self) -> set[str]:
        """The models' own variables that metrics across models read."""
        variables: set[str] = set()
        for metric in self.across_models.row_metrics:
            for expression in metric.expressions():
                variables.update(path[1] for path in expression.reads if path[0] == "model" and len(path) > 1)
        return variables - {"name"}

    def unit_expressions(self) -> list[Expression]:
        """Every expression that reads the plan or the replies, as against the metrics."""
        expressions = [*self.exclude.values(), *(unit.expression for unit in self.units if unit.expression)]
        for metric in (*self.each_model.row_metrics, *self.across_models.row_metrics):
            expressions += metric.expressions()
        return expressions
