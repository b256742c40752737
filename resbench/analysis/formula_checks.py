"""Refuses a bootstrap or a permutation test that could not be trusted."""

from __future__ import annotations

from resbench.analysis.dependencies import MetricReference, references_behind, sources_of
from resbench.analysis.domains import Domains
from resbench.analysis.folds import fold_in
from resbench.analysis.swaps import MOST_SWAPPED_CELLS, count_cells, swaps_for
from resbench.problems import Problems
from resbench.protocol.analysis_plan import RowMetric, ValueMetric, units_of_sets
from resbench.protocol.model import Protocol
from resbench.text import listing
from resbench.version import SINCE_0_2


def check_formula(metric: ValueMetric, protocol: Protocol, domains: Domains, problems: Problems) -> None:
    """Checks a formula whose names are known to be right."""
    value = metric.measure
    if not value.parts:
        return
    scoring = protocol.scoring
    place = value.formula.place
    method = "a bootstrap" if value.inference.is_bootstrap else "a permutation test"
    for reference in references_behind(scoring, [MetricReference(metric)]):
        is_estimate = not isinstance(reference.metric, RowMetric) or reference.metric.measure.can_resample
        if not is_estimate or reference.part not in (None, "n"):
            fix = "read only the values and n of counts, rates, means and medians"
            problems.add(place, f"{method} cannot recompute bounds, a test or a fitted model in each draw", fix)
            return
    sources = sources_of(scoring, metric)
    if value.inference.is_bootstrap:
        units = {" × ".join(unit.name for unit in each.units) for each in sources}
    else:
        units = {units_of_sets(each.units)[0].name for each in sources}
    if len(units) > 1:
        message = f"{method} draws one kind of unit, but the metrics that this reads have {listing(sorted(units))}"
        problems.add(place, message, "give them the same `unit`")
    if value.inference.is_bootstrap and (fold := fold_in(scoring, metric, domains)):
        problems.add(
            place,
            f"a bootstrap cannot bound a formula with {fold} in it, since noise alone would seem to be an effect",
            "to test a spread between conditions, use `test: permutation` in place of `interval`;"
            " otherwise bootstrap each plain difference",
            since=SINCE_0_2,
        )
    if value.is_permuted:
        _check_swaps(metric, protocol, problems)


def _check_swaps(metric: ValueMetric, protocol: Protocol, problems: Problems) -> None:
    place = metric.measure.formula.place
    swaps = len(swaps_for(protocol, metric))
    if swaps * count_cells(protocol) > MOST_SWAPPED_CELLS:
        message = f"this test would score each cell {swaps:,} times, which is past the limit of {MOST_SWAPPED_CELLS:,}"
        problems.add(place, f"{message} scorings", "compare fewer conditions, or use a `regression`")
    if swaps < 2:
        message = "a permutation test swaps conditions, but this formula compares none"
        problems.add(place, message, "read metrics of two or more conditions, or use `interval: bootstrap`")
