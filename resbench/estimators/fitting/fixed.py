"""Linear and logistic fits with no random part."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from resbench.estimators.fitting.design import Design, Errors, NoFit, centre
from resbench.estimators.fitting.robust import Linearised
from resbench.estimators.table import Clusters, Floats

SEPARATION = (
    "the terms predict some outcomes without error, as where a condition is at 0% or 100% (separation),"
    " so a coefficient would be infinite"
)
NO_CONVERGENCE = "the fit did not converge"

_MOST_STEPS = 100
_LAST_STEP = 1e-9  # in log odds
_LEAST_INFORMATION = 1e-10  # in any direction of an orthonormal design; it starts near 0.25
_LEAST_SCALE = 1e-4


@dataclass(frozen=True)
class Fit:
    """Coefficients, with the errors that the model itself implies and what robust ones need."""

    values: Floats
    errors: Errors
    linearised: Linearised


@dataclass(frozen=True)
class Likelihood:
    """A log likelihood at one point, with its first two derivatives."""

    value: float
    score: Floats
    information: Floats


def fit_linear(design: Design, outcome: Floats, weights: Floats, strata: Clusters | None = None) -> Fit:
    """Weighted least squares. With strata, the design is one whose means in each stratum were taken out."""
    roots = np.sqrt(weights)
    basis, back = Design(design.names, design.matrix * roots[:, None]).orthonormal
    target = roots * (centre(outcome, strata, weights) if strata else outcome)
    projection = basis.T @ target
    residuals = target - basis @ projection
    freedom = len(outcome) - len(design.names) - (strata.count if strata else 0)
    variance = float(residuals @ residuals) / freedom if freedom > 0 else np.nan
    scales = 1 / roots if np.ptp(roots) else None
    linearised = Linearised(basis, basis @ back.T, residuals, roots, scales, strata, weights)
    return Fit(back @ projection, Errors.of(variance * back @ back.T, freedom), linearised)


def fit_logistic(design: Design, outcome: Floats, weights: Floats) -> Fit:
    """Logistic regression by maximum likelihood."""
    basis, back = design.orthonormal
    signs = 2 * outcome - 1
    shares = weights / weights.mean()

    def likelihood(odds: Floats) -> Likelihood:
        misses = expit(-signs * odds)
        information = (basis.T * (shares * misses * (1 - misses))) @ basis
        return Likelihood(float(shares @ log_expit(signs * odds)), basis.T @ (shares * signs * misses), information)

    point, _ = maximise(likelihood, basis)
    odds = basis @ point
    variances = np.maximum(expit(odds) * expit(-odds), np.finfo(float).eps)
    rescaled, inverse = Design(design.names, basis * np.sqrt(weights * variances)[:, None]).orthonormal
    inverse = back @ inverse
    residuals = signs * expit(-signs * odds) * np.sqrt(weights / variances)
    scales = np.maximum(variances, _LEAST_SCALE) / weights
    linearised = Linearised(rescaled, rescaled @ inverse.T, residuals, np.ones(len(outcome)), scales)
    return Fit(back @ point, Errors.of(inverse @ inverse.T), linearised)


def maximise(likelihood: Callable[[Floats], Likelihood], basis: Floats) -> tuple[Floats, Likelihood]:
    """Newton's method, for a concave likelihood of the log odds `basis @ point`.

    It stops on the size of a step and never on a small gain. Under separation the gains vanish, but the steps stay
    large while the information drains away, so that no such fit can pass for one that converged.
    """
    point = np.zeros(basis.shape[1])
    here = likelihood(basis @ point)
    for _ in range(_MOST_STEPS):
        if np.linalg.eigvalsh(here.information)[0] < _LEAST_INFORMATION:
            raise NoFit(SEPARATION)
        step = np.linalg.solve(here.information, here.score)
        if np.abs(basis @ step).max() < _LAST_STEP:
            return point + step, here
        there = likelihood(basis @ (point + step))
        while not there.value >= here.value - 1e-9 * (1 + abs(here.value)):
            step /= 2
            there = likelihood(basis @ (point + step))
        point = point + step
        here = there
    raise NoFit(NO_CONVERGENCE)
