"""Computes the figures of metrics from scored sets."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from resbench.analysis.dependencies import PartsRead
from resbench.analysis.domains import Domains
from resbench.analysis.effort import Effort
from resbench.analysis.evaluation import Comparison, Evaluation, MetricSource, StudyEvaluation
from resbench.analysis.measures import Groups, Parts
from resbench.analysis.scorer import Catalogue, RowSource, Scorer
from resbench.analysis.tabulation import GroupRows, ScoredSets, Tabulation, Tabulator, varying_samples, with_samples
from resbench.estimators.base import Estimate, FitOptions
from resbench.protocol.analysis_plan import Metric, RowMetric, ValueMetric

_MOST_SETS_REMEMBERED = 2000
_MOST_FITS_REMEMBERED = 2048
_MOST_ROWS_REMEMBERED = 250_000  # a fit holds its tables


@dataclass(frozen=True)
class GroupFit:
    """The estimate of one group or term, with the rows behind it."""

    estimate: Estimate
    rows: GroupRows

    def as_parts(self) -> Parts:
        """As rules read it."""
        return Parts(self.estimate.value, **{"n": len(self.rows.table), **self.estimate.parts})


@dataclass(frozen=True)
class MetricFit:
    """The estimates of a metric over rows. With no groups or terms, the one key is None."""

    groups: Mapping[str | None, GroupFit]
    tabulation: Tabulation
    whole: GroupFit | None = None  # of a metric with terms


class Estimation:
    """Fits the metrics of one protocol to one set of data after another."""

    def __init__(self, scorer: Scorer, wanted: PartsRead | None = None, most_draws: int = 10**9) -> None:
        """`wanted` has the parts that will be read, where those are not all."""
        self.scorer = scorer
        self.protocol = scorer.protocol
        self.effort = Effort()
        self.domains = Domains(scorer.plan, self.protocol.scoring.thresholds)
        self._wanted = wanted
        self._options = FitOptions(self.protocol.seed, most_draws)
        self._keys = Catalogue[str]()
        self._tabulators: dict[RowSource, Tabulator] = {}
        self._fits: dict[Hashable, MetricFit] = {}

    def narrowed(self, scorer: Scorer, wanted: PartsRead) -> Estimation:
        """An estimation of fewer parts, for a scorer that was narrowed from this one's."""
        estimation = Estimation(scorer, wanted)
        estimation.domains = self.domains
        estimation._keys = self._keys
        estimation._tabulators = self._tabulators
        return estimation

    def evaluate(self, models: Mapping[str, ScoredSets]) -> StudyEvaluation:
        """The metrics and labels that these models' sets give."""
        self.effort.spend(20 * len(models))
        return StudyEvaluation(self.protocol, EstimatedMetrics(self, models), list(models))

    @contextmanager
    def trial(self, models: Mapping[str, ScoredSets]) -> Iterator[StudyEvaluation]:
        """An evaluation whose tables are freed at the end. Its parts refer to one another, so nothing else would."""
        study = self.evaluate(models)
        yield study
        assert isinstance(study.figures, EstimatedMetrics)
        study.figures.clear()

    def options(self, metric: Metric) -> FitOptions:
        """What a fit of this metric is to know."""
        return self._options if self._wanted is None else replace(self._options, wanted=self._wanted.get(metric))

    def tabulator(self, source: RowSource) -> Tabulator:
        """The keeper of a source's rows."""
        if source not in self._tabulators:
            self._tabulators[source] = Tabulator(source, self.scorer, self.domains, self._keys)
        return self._tabulators[source]

    def tabulate(self, source: RowSource, sets: ScoredSets) -> Tabulation:
        """The tables that these sets give."""
        tabulation = self.tabulator(source).tabulate(sets)
        rows = sum(len(group.table) for group in tabulation.groups.values())
        self.effort.spend(40 + 15 * len(tabulation.groups) + (len(sets.scenarios) + rows) / 20)
        return tabulation

    def fit(self, metric: RowMetric, sets: ScoredSets) -> MetricFit:
        """The metric's estimates. Simulations and what-if questions meet the same data often, so they are kept."""
        self.effort.spend(20)
        if len(sets.scenarios) > _MOST_SETS_REMEMBERED:
            return self._fit(metric, sets)
        key = _identity(metric, sets)
        if key not in self._fits:
            if len(self._fits) >= min(_MOST_FITS_REMEMBERED, _MOST_ROWS_REMEMBERED // max(len(sets.scenarios), 1)):
                self._fits.clear()
            self._fits[key] = self._fit(metric, sets)
        return self._fits[key]

    def _fit(self, metric: RowMetric, sets: ScoredSets) -> MetricFit:
        tabulation = self.tabulate(RowSource(metric), sets)
        groups = {name: GroupFit(self._estimate(metric, rows), rows) for name, rows in tabulation.groups.items()}
        if not metric.measure.has_terms:
            return MetricFit(groups, tabulation)
        whole = groups[None]
        declared = metric.measure.terms(self.domains.of_variables(metric)) or ()
        terms = {**dict.fromkeys(declared, Estimate(reason=whole.estimate.reason)), **whole.estimate.terms}
        return MetricFit({name: GroupFit(term, whole.rows) for name, term in terms.items()}, tabulation, whole)

    def _estimate(self, metric: RowMetric, rows: GroupRows) -> Estimate:
        table = rows.table
        if not len(table):
            return Estimate(reason="no row entered it")
        if len(table.samples) > 1:
            table = with_samples(table, varying_samples([table]))
        if metric.measure.needs_one_row_per_unit and table.has_rows_alike:
            return Estimate(reason="a unit gave it several rows")
        options = self.options(metric)
        self.effort.spend(metric.measure.cost(table, options))
        return metric.measure.fit(table, options)


def _identity(metric: RowMetric, sets: ScoredSets) -> Hashable:
    """Equal for any two sets of data that must give the metric the same estimates."""
    patterns = sets.patterns[RowSource(metric)]
    # A formula pairs the tables of several metrics by their labels, so a fit is reused only with the same ones.
    arrays = (patterns, sets.scenarios, sets.repeats, sets.models, sets.copies)
    return metric, *(None if each is None else np.asarray(each).tobytes() for each in arrays)


class EstimatedMetrics(MetricSource):
    """The figures that one set of data gives."""

    def __init__(self, estimation: Estimation, models: Mapping[str, ScoredSets]) -> None:
        self.estimation = estimation
        self._models = models
        self._fits: dict[tuple[RowMetric, str | None], MetricFit] = {}
        self._formulas: dict[tuple[ValueMetric, str | None], FormulaFit] = {}

    def clear(self) -> None:
        """Lets go of the data and the fits."""
        self._models = {}
        self._fits.clear()
        self._formulas.clear()

    def sets(self, source: RowSource, model: str | None) -> ScoredSets:
        """The sets of one model or, for None, of all."""
        return ScoredSets.pooled(list(self._models.values()), source) if model is None else self._models[model]

    def fit(self, metric: RowMetric, owner: Evaluation) -> MetricFit:
        """The estimates behind a metric over rows."""
        if (metric, owner.model) not in self._fits:
            fit = self.estimation.fit(metric, self.sets(RowSource(metric), owner.model))
            if fit.tabulation.error:
                owner.errors.append(f"metric '{metric.name}', {fit.tabulation.error}")
            if isinstance(owner, Comparison) and owner.gated:
                fit = _withheld(fit)
            self._fits[metric, owner.model] = fit
        return self._fits[metric, owner.model]

    def formula(self, metric: ValueMetric, owner: Evaluation) -> FormulaFit:
        """The value and the inference behind a formula."""
        if (metric, owner.model) not in self._formulas:
            self.estimation.effort.spend(15)
            self._formulas[metric, owner.model] = FormulaFit(metric, owner, self)
        return self._formulas[metric, owner.model]

    def of_rows(self, metric: RowMetric, owner: Evaluation) -> Parts | Groups:
        groups = self.fit(metric, owner).groups
        if metric.has_groups:
            return Groups({str(name): group.as_parts() for name, group in groups.items()})
        return groups[None].as_parts()

    def of_formula(self, metric: ValueMetric, owner: Evaluation) -> Parts:
        fit = self.formula(metric, owner)
        parts = Parts(fit.value)
        for part in metric.measure.parts:
            parts.defer(part, partial(fit.part, part))
        return parts


def _withheld(fit: MetricFit) -> MetricFit:
    nothing = Estimate(reason="a model did not pass the gate")
    groups = {name: GroupFit(nothing, group.rows) for name, group in fit.groups.items()}
    return MetricFit(groups, fit.tabulation, fit.whole and GroupFit(nothing, fit.whole.rows))


class FormulaFit:
    """A formula's value, with its bootstrap and its permutation test, each run only if it is read."""

    def __init__(self, metric: ValueMetric, owner: Evaluation, figures: EstimatedMetrics) -> None:
        self._metric = metric
        self._owner = owner
        self._figures = figures
        self.value = owner.number(metric.measure.formula)

    @cached_property
    def bootstrap(self) -> Estimate:
        """Holds `low` and `high`, or the reason for none."""
        from resbench.analysis.formula_bootstrap import bootstrap_formula

        if self.value is None or not self._metric.measure.inference.is_bootstrap:
            return Estimate()
        return bootstrap_formula(self._metric, self._owner, self._figures)

    @cached_property
    def permutation(self) -> Estimate:
        """Holds `p`, or the reason for none."""
        from resbench.analysis.permutation import permute_formula

        if self.value is None or not self._metric.measure.is_permuted:
            return Estimate()
        return permute_formula(self._metric, self._owner, self._figures)

    def part(self, name: str) -> object:
        """One of `low`, `high` and `p`."""
        return (self.permutation if name == "p" else self.bootstrap).parts.get(name)
