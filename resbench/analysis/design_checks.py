"""Refuses a metric that the design cannot give, or a part of it that a rule reads."""

from __future__ import annotations

from collections import Counter

from resbench.analysis.dependencies import (
    MetricReference,
    all_references,
    parts_read,
    sources_of,
)
from resbench.analysis.formula_checks import check_formula
from resbench.analysis.observations import group_names
from resbench.analysis.planned_rows import FEW, PlannedRows, RowsOfUnits
from resbench.estimators.inference import MIN_BOOTSTRAP_UNITS
from resbench.problems import Problems
from resbench.protocol.analysis_plan import Metric, RowMetric, ValueMetric
from resbench.protocol.model import Protocol
from resbench.version import SINCE_0_2


class DesignChecks:
    """Compares what each metric needs with the rows and units that the plan has."""

    def __init__(self, protocol: Protocol, planned: PlannedRows, problems: Problems) -> None:
        self._protocol = protocol
        self._scoring = protocol.scoring
        self._planned = planned
        self._problems = problems

    def run(self) -> None:
        """Adds the problems of every metric."""
        domains = self._planned.domains
        references = all_references(self._scoring)
        read = parts_read(references)
        for metric in self._scoring.metrics:
            if isinstance(metric, RowMetric):
                metric.measure.check(domains.of_variables(metric), self._problems)
                self._check_rows(metric, read.get(metric, frozenset()))
                self._check_ambiguous_groups(metric, references)
            elif isinstance(metric, ValueMetric):
                check_formula(metric, self._protocol, domains, self._problems)
                if metric.measure.inference.is_bootstrap:
                    self._check_bootstrap(metric)

    def _check_rows(self, metric: RowMetric, parts: frozenset[str]) -> None:
        groups = self._planned.rows[metric]
        if not groups:
            fix = "mend its `where`, or what it reads"
            self._problems.add(metric.place, f"metric '{metric.name}' is over nothing", fix)
            return
        if metric in self._planned.with_several_rows:
            noun = "pairs" if len(metric.measure.variables) > 1 else "rows"
            unit = "a scenario" if metric.units[0].name == "scenario" else f"one `{metric.units[0].name}`"
            fix = "use a `mean`, which averages them first, or `unit: repeat` if the scenarios are fixed"
            if metric.over_cells and not metric.by:
                fix = f"add `by: condition.name`, {fix}"
            self._problems.add(metric.place, f"{metric.kind} needs independent {noun}, but {unit} gives several", fix)
            return
        least = metric.measure.least_units(parts)
        fewest = min(map(_count_units, groups.values()))
        if fewest < min(least, FEW):
            needer = "a bootstrap" if metric.measure.inference.is_bootstrap else f"what is read of this {metric.kind}"
            self._refuse_too_few(metric, needer, least, fewest)

    def _check_ambiguous_groups(self, metric: RowMetric, references: list[MetricReference]) -> None:
        if len(metric.by) < 2 or self._planned.groups_by_reply(metric):
            return
        groups = self._planned.assigned_groups(metric)
        renamed = {"_".join(group): name for group, name in zip(groups, group_names(groups), strict=True)}
        for reference in references:
            if reference.metric is metric and reference.group and " / " in renamed.get(reference.group, ""):
                message = f"two groups of '{metric.name}' would both be called '{reference.group}'"
                fix = f"read the one that you mean, as {metric.name}['{renamed[reference.group]}']"
                self._problems.add(metric.place, message, fix, since=SINCE_0_2)

    def _check_bootstrap(self, metric: ValueMetric) -> None:
        units: RowsOfUnits = Counter()
        for source in sources_of(self._scoring, metric):
            for rows in self._planned.rows[source].values():
                units.update(rows)
        if (count := _count_units(units)) < MIN_BOOTSTRAP_UNITS:
            self._refuse_too_few(metric, "a bootstrap", MIN_BOOTSTRAP_UNITS, count)

    def _refuse_too_few(self, metric: Metric, needer: str, least: int, given: int) -> None:
        has_repeats = self._protocol.repeats > 1 and self._scoring.unit == "scenario"
        fix = "add scenarios, or set `unit: repeat`" if has_repeats else "add scenarios"
        self._problems.add(metric.place, f"{needer} needs {least} or more units, and the design gives {given}", fix)


def _count_units(rows: RowsOfUnits) -> int:
    """Of crossed samples, it counts the largest."""
    return max((len(set(sample)) for sample in zip(*rows, strict=False)), default=0)
