"""The figures of a report: what each shows, and the words that let it stand alone."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from resbench.report.cells import CellIndex
from resbench.report.charts.figure import Figure
from resbench.report.exhibits.answers import accuracy_figures, answer_figures
from resbench.report.exhibits.estimates import EstimateFigures
from resbench.report.exhibits.observations import observation_figures
from resbench.report.reported import Owner
from resbench.report.run_report import RunReport


class Exhibits:
    """The figures of a run that has ended. `index` has been filled."""

    def __init__(self, report: RunReport, index: CellIndex) -> None:
        self._report = report
        self._index = index
        self._estimates = EstimateFigures(report)

    def of_metric(self, name: str, owners: list[Owner]) -> list[Figure]:
        """A metric's values against its thresholds, then the observations behind them."""
        return [*self._estimates.of_metric(name, owners), *observation_figures(self._report, name, owners)]

    @cached_property
    def of_calculations(self) -> list[Figure]:
        """What rules work out from several metrics, against their thresholds."""
        return list(self._estimates.of_calculations())

    @cached_property
    def of_replies(self) -> list[Figure]:
        """Accuracy and the distribution of answers, by condition."""
        return [*accuracy_figures(self._report), *answer_figures(self._index)]

    def in_order(self) -> Iterator[Figure]:
        """All of them, as the page numbers them."""
        for name, owners in self._report.analysis.metrics():
            yield from self.of_metric(name, owners)
        yield from self.of_calculations
        yield from self.of_replies


def source_line(report: RunReport) -> str:
    """Where a figure or table is from, since it may travel without the report."""
    provenance = report.results["provenance"]
    return f"Study {report.plan.protocol.id}, standing: {report.results['standing']}. Run {provenance['run'][:12]}."
