"""The groups of rows that a formula reads."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from resbench.analysis.dependencies import row_references
from resbench.analysis.evaluation import Evaluation
from resbench.analysis.formulas import SeriesKey
from resbench.analysis.scorer import RowSource
from resbench.analysis.tabulation import GroupRows
from resbench.estimators.resampling import Series
from resbench.protocol.analysis_plan import RowMetric, ValueMetric

if TYPE_CHECKING:
    from resbench.analysis.estimation import EstimatedMetrics


def series_read(
    metric: ValueMetric, owner: Evaluation, figures: EstimatedMetrics, is_swapped: bool
) -> dict[SeriesKey, Series]:
    """The groups that the formula reads, but for those with no rows."""
    groups_read: dict[tuple[str | None, RowMetric], set[str | None]] = {}
    for source, model, group, _ in row_references(owner.study.protocol.scoring, metric):
        assert isinstance(source, RowMetric)
        groups_read.setdefault((model or owner.model, source), set()).add(group)
    series = {}
    for model, source in sorted(groups_read, key=lambda key: (key[0] or "", key[1].name)):
        groups: Mapping[str | None, GroupRows]
        if is_swapped:
            swapped = RowSource(source, metric)
            groups = figures.estimation.tabulate(swapped, figures.sets(swapped, model)).groups
        else:
            groups = figures.fit(source, owner.study.of(model)).tabulation.groups
        for name in sorted(groups, key=str):
            if len(groups[name].table) and groups_read[model, source] & {name, None}:
                series[SeriesKey(model, source, name)] = Series(source.measure, groups[name].table)
    return series
