"""Fits a regression, and turns its coefficients into an estimate for each term."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtr, stdtrit

from resbench.estimators.base import Domain, Estimate, FitOptions, Number
from resbench.estimators.fitting.conditional import fit_conditional, informative_rows
from resbench.estimators.fitting.design import Design, NoFit
from resbench.estimators.fitting.fixed import Fit, fit_linear, fit_logistic
from resbench.estimators.fitting.formula import DesignColumn, Factor, columns_of, name_of
from resbench.estimators.fitting.random_effects import Grouping
from resbench.estimators.fitting.robust import robust_errors
from resbench.estimators.inference import Inference
from resbench.estimators.table import Clusters, Floats, UnitTable

if TYPE_CHECKING:
    from resbench.estimators.regression import Regression

_NOISE = 1e-10  # a coefficient or an error below this share of the largest that the data allow is 0
_MIXED_NOISE = 1e-4  # of its error
_ROBUST = "cluster-robust errors (CR2) with Satterthwaite's degrees of freedom"
_WALD = "Wald's test"


@dataclass(frozen=True)
class Coefficient:
    """One term's value and error."""

    value: float
    error: float
    freedom: float
    method: str

    def estimate(self, inference: Inference) -> Estimate:
        """Its bounds and p, from Student's t or, with infinite freedom, the normal distribution."""
        if math.isnan(self.error):
            return Estimate(_rounded(self.value), reason="it rests on a single unit, which gives no error")
        reach = -float(stdtrit(self.freedom, inference.tail)) * self.error
        t = self.value / self.error
        parts: dict[str, Number | None] = {
            "se": _rounded(self.error),
            "df": _rounded(self.freedom) if self.freedom < math.inf else None,
            "p": _rounded(inference.p_value(float(stdtr(self.freedom, -t)), float(stdtr(self.freedom, t)))),
            **inference.bounds(_rounded(self.value - reach), _rounded(self.value + reach)),
        }
        return Estimate(_rounded(self.value), parts, method=self.method)


def _rounded(number: float) -> float:
    """Nine digits, which is as many as a fit settles."""
    return float(f"{number:.9g}") + 0.0


def estimate_terms(model: Regression, table: UnitTable, options: FitOptions) -> Estimate:
    """An estimate that holds one for each term. Where the data allow no fit, each is null and says why."""
    columns = model.columns(table.domains)
    shared: dict[str, Number | None] = {}
    rows = table
    if model.is_conditional:
        rows = table.take(informative_rows(table[model.formula.outcome].numbers, table.groupings["strata"]))
        shared["informative"] = rows.groupings["strata"].count
    try:
        with np.errstate(all="ignore"):
            whole = _fit(model, rows, columns, options)
    except NoFit as failure:
        whole = Estimate(reason=str(failure))
    why_absent = "it varies within no stratum" if model.strata else "no row has it"
    absent = Estimate(reason=whole.reason or why_absent)
    terms = {}
    for name in map(name_of, columns):
        term = whole.terms.get(name, absent)
        terms[name] = replace(term, parts={**term.parts, **shared})
    return replace(whole, parts={**whole.parts, **shared}, terms=terms)


def _fit(model: Regression, table: UnitTable, columns: Sequence[DesignColumn], options: FitOptions) -> Estimate:
    if not len(table):
        raise NoFit("no stratum has both outcomes")
    _require_levels(model, table, columns)
    design = Design.of(table, columns)
    outcome = table[model.formula.outcome].numbers
    weights = table.row_weights
    strata = table.groupings.get("strata")
    if strata:
        design = design.within(strata, weights)
    design = design.without_empty_columns()
    if model.formula.random_parts:
        return _fit_mixed(model, table, design)
    if not model.is_logistic:
        fit = fit_linear(design, outcome, weights, strata)
    elif strata:
        fit = fit_conditional(design, outcome, strata)
    else:
        fit = fit_logistic(design, outcome, weights)
    return Estimate(terms=_infer(model, table, design, fit, options))


def _require_levels(model: Regression, table: UnitTable, columns: Sequence[DesignColumn]) -> None:
    for name in model.formula.predictors:
        column = table[name]
        declared = column.domain.levels
        if not declared:
            if np.isnan(column.numbers).any():
                raise NoFit(f"'{name}' is text whose levels the protocol does not list")
        elif column.codes.max() >= len(declared):
            raise NoFit(f"'{name}' is text in some rows and a number in others")
        elif column.codes.min() > 0 and not any(Factor(name, declared[0]) in each for each in columns):
            raise NoFit(f"no row has '{declared[0]}', the level of '{name}' that the others are compared with")


def _fit_mixed(model: Regression, table: UnitTable, design: Design) -> Estimate:
    from resbench.estimators.fitting.mixed import fit_mixed

    levels = {name: domain.levels for name, domain in table.domains.items()}
    parts: dict[str, list[Design]] = {}
    for part in model.formula.random_parts:
        columns = Design.of(table, list(columns_of(part.terms, levels))).without_empty_columns()
        if not columns.names:
            raise NoFit(f"no row has the terms of {part}")
        parts.setdefault(part.group, []).append(columns)
    groupings = [Grouping(name, table.groupings[name], each) for name, each in parts.items()]
    fit = fit_mixed(design, groupings, table[model.formula.outcome].numbers, model.is_logistic)
    errors = fit.errors
    values = np.where(np.abs(fit.values) < _MIXED_NOISE * errors.sizes, 0, fit.values)
    method = "Student's t on the count of groups" if model.is_logistic else "Satterthwaite's degrees of freedom"
    terms = {}
    for name, value, error, freedom in zip(design.names, values, errors.sizes, errors.freedoms, strict=True):
        if model.errors or freedom == math.inf:
            terms[name] = Coefficient(value, error, math.inf, _WALD).estimate(model.inference)
        else:
            terms[name] = Coefficient(value, error, freedom, method).estimate(model.inference)
    return Estimate(parts={f"sd({name})": _rounded(size) for name, size in fit.deviations.items()}, terms=terms)


def _infer(model: Regression, table: UnitTable, design: Design, fit: Fit, options: FitOptions) -> dict[str, Estimate]:
    outcome = table[model.formula.outcome]
    influence = fit.linearised.influence * fit.linearised.spreads[:, None]
    noises = _NOISE * np.abs(influence).sum(axis=0) * np.abs(outcome.numbers).max()
    values = np.where(np.abs(fit.values) > noises, fit.values, 0).tolist()
    if not options.wants("se", "df", "low", "high", "p"):
        return {name: Estimate(_rounded(value)) for name, value in zip(design.names, values, strict=True)}
    own_method = _WALD if model.is_logistic else "Student's t, with the rows taken as independent"
    errors = fit.errors
    method = own_method
    if _uses_robust_errors(model, table):
        errors = robust_errors(fit.linearised, table)
        method = _ROBUST
    terms = {}
    for place, name in enumerate(design.names):
        term = Coefficient(values[place], float(errors.sizes[place]), float(errors.freedoms[place]), method)
        if term.error <= noises[place]:
            if not model.is_logistic:
                terms[name] = _unanimous(term, influence[:, place], outcome.domain, model.inference)
                continue
            term = replace(term, error=float(fit.errors.sizes[place]), method=own_method)
        terms[name] = term.estimate(model.inference)
    return terms


def _uses_robust_errors(model: Regression, table: UnitTable) -> bool:
    """A conditional logit keeps its Wald errors where they hold: each unit is one matched set, in one stratum."""
    if model.errors or not model.is_conditional:
        return model.errors != "model"
    units = table.clusters
    if len(table.samples) > 1 or table.groupings["cells"].count < len(table):
        return True
    if any(units.crossed_with(table.groupings[name]).count > units.count for name in ("strata", "sets")):
        return True
    # Conditions that the formula cannot tell apart, such as paraphrases, are as good as repeats.
    alike = units
    for name in model.formula.predictors:
        alike = alike.crossed_with(Clusters(table[name].codes))
    return alike.count < len(table)


def _unanimous(term: Coefficient, influence: Floats, domain: Domain, inference: Inference) -> Estimate:
    """For a term on which all units agree: the sign test, and bounds that allow for units that were not drawn."""
    units = round(term.freedom) + 1
    chance = 0.5**units
    p = inference.p_of_extreme(term.value, chance)
    parts: dict[str, Number | None] = {"se": 0, "p": p}
    if domain.is_scale:
        unseen = inference.share_unseen(units)
        middle = (1 - unseen) * term.value + unseen * float(influence.sum()) * (domain.low + domain.high) / 2
        reach = unseen * float(np.abs(influence).sum()) * (domain.high - domain.low) / 2
        parts.update(inference.bounds(_rounded(middle - reach), _rounded(middle + reach)))
    elif chance <= inference.tail:
        parts.update(inference.bounds(_rounded(term.value), _rounded(term.value)))
    reason = None if len(parts) > 2 else "the units are too few to bound data that do not vary"
    return Estimate(_rounded(term.value), parts, reason, method="the exact sign test")
