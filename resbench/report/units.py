"""The units behind a metric, placed in the page's rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from types import NoneType
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from resbench.analysis.tabulation import NONE, REASONS
from resbench.estimators.base import Domain
from resbench.estimators.table import Column, Ints
from resbench.expressions import Expression
from resbench.protocol.analysis_plan import RowMetric
from resbench.report.reported import Owner
from resbench.report.run_report import RunReport

Numbers = TypeVar("Numbers", int, Ints)


@dataclass(frozen=True)
class MetricUnits:
    """One model's units of one metric, those left out too, as columns."""

    row: Ints  # of the unit's set, as cells.py numbers them
    condition: Ints | None  # None where the units are whole sets
    round: Ints | None
    group: Ints | None
    groups: Sequence[str]  # the first is empty, and is that of units whose group could not be read
    reason: Ints
    reasons: Sequence[str]  # for leaving a unit out. The first is empty, and is that of the units that count
    columns: Mapping[str, Column]
    expressions: Mapping[str, Expression]  # of each column

    @cached_property
    def counted(self) -> NDArray[np.bool_]:
        """Whether each unit counts."""
        return np.asarray(self.reason == 0)

    def counted_by_group(self, most: int) -> dict[str, Ints]:
        """The positions of the units that count in each of the first groups, or under '' if there are no groups."""
        if self.group is None:
            return {"": np.flatnonzero(self.counted)}
        codes = np.unique(self.group[self.counted])[:most]
        return {self.groups[code]: np.flatnonzero(self.counted & (self.group == code)) for code in codes}


def units_of(report: RunReport, owner: Owner, name: str) -> MetricUnits | None:
    """The units behind an owner's metric. None for a formula, and for a metric across models."""
    metric = owner.scheme.metrics[name]
    if owner.model is None or not isinstance(metric, RowMetric):
        return None
    rows = report.scores.rows(metric, owner.model)
    scenarios, repeats = report.scores.sets
    return MetricUnits(
        row=_row_of(report, owner.model, scenarios, repeats)[rows.sets],
        condition=rows.conditions if metric.over_cells else None,
        round=rows.rounds if metric.over else None,
        group=rows.groups - NONE if metric.by else None,
        groups=["", *(group or "" for group in rows.group_names)],
        reason=rows.left_out - NONE,
        reasons=["", *REASONS],
        columns=rows.table.columns,
        expressions={variable.name: variable.expression for variable in metric.measure.variables},
    )


def excluded_rows(report: RunReport) -> dict[int, str]:
    """The reasons for which each excluded set is excluded, by its row."""
    excluded = {}
    for model in range(len(report.plan.protocol.models)):
        for (scenario, repeat), reasons in report.scores.excluded_sets(model).items():
            excluded[_row_of(report, model, scenario, repeat)] = " and ".join(reasons)
    return excluded


def limits_of(report: RunReport, owner: Owner, name: str) -> Domain:
    """The values that a metric can take."""
    metric = owner.scheme.metrics[name]
    if not isinstance(metric, RowMetric):
        return Domain()
    return metric.measure.limits(report.scores.domains(metric))


def holds_numbers(column: Column) -> bool:
    """Whether it has values, and all are numbers."""
    types = set(map(type, column.levels)) - {NoneType}
    return bool(types) and types <= {int, float, Fraction}


def holds_truths(column: Column) -> bool:
    """Whether all its values are true or false."""
    return set(map(type, column.levels)) <= {bool, NoneType}


def _row_of(report: RunReport, model: int, scenario: Numbers, repeat: Numbers) -> Numbers:
    protocol = report.plan.protocol
    row: Numbers = (scenario * protocol.repeats + repeat - 1) * len(protocol.models) + model
    return row
