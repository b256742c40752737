"""The conditional logit, by the exact likelihood of each stratum's outcomes given their total."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, logit

from resbench.estimators.fitting.design import Design, Errors, centre, rows_by_size
from resbench.estimators.fitting.fixed import Fit, Likelihood, maximise
from resbench.estimators.fitting.robust import Linearised
from resbench.estimators.table import Clusters, Floats, Ints

_MOST_FREQUENCIES = 24  # beyond them the characteristic function is below 1e-13
_MOST_SHIFTS = 200
_ROWS_AT_ONCE = 10_000  # each takes a complex number for every frequency


def informative_rows(outcome: Floats, strata: Clusters) -> Ints:
    """The rows of the strata that have both outcomes. The others say nothing about any term."""
    totals = strata.sums(outcome)
    return np.flatnonzero(((totals > 0) & (totals < strata.sizes))[strata.index])


def fit_conditional(design: Design, outcome: Floats, strata: Clusters) -> Fit:
    """Fits informative strata, whose means were taken out of the design."""
    basis, back = design.orthonormal
    batches = []
    for rows in rows_by_size(strata):
        batches += np.array_split(rows, min(len(rows), 1 + rows.size // _ROWS_AT_ONCE))
    chances = np.empty(len(outcome))

    def likelihood(odds: Floats) -> Likelihood:
        value = 0.0
        information = np.zeros((basis.shape[1],) * 2)
        for rows in batches:
            given = _given_totals(odds[rows], outcome[rows], basis[rows])
            value += given.log_likelihood
            information += given.information
            chances[rows] = given.chances
        return Likelihood(value, basis.T @ (outcome - chances), information)

    point, at_best = maximise(likelihood, basis)
    inverse = np.linalg.inv(at_best.information)
    variances = np.maximum(chances * (1 - chances), np.finfo(float).eps)
    roots = np.sqrt(variances)
    rescaled = np.column_stack([roots * centre(column, strata, variances) for column in basis.T])
    linearised = Linearised(
        basis=np.linalg.qr(rescaled).Q,
        influence=rescaled @ inverse @ back.T,
        residuals=(outcome - chances) / roots,
        spreads=np.ones(len(outcome)),
        strata=strata,
        weights=variances,
    )
    return Fit(back @ point, Errors.of(back @ inverse @ back.T), linearised)


@dataclass(frozen=True)
class _Conditioned:
    """What follows for some strata once their totals are given."""

    log_likelihood: float
    chances: Floats  # that each row's outcome is 1
    information: Floats


def _given_totals(odds: Floats, outcome: Floats, columns: Floats) -> _Conditioned:
    """For strata of one size, with a line for each.

    The chance of a total is a Fourier sum of the characteristic function. Once that total is made the likeliest, a
    few frequencies give it to full precision, where the usual recursion takes the square of a stratum's size.
    """
    totals = outcome.sum(axis=1, keepdims=True)
    odds = _shifted(odds, totals)
    free = expit(odds)
    deviation = np.sqrt((free * (1 - free)).sum(axis=1, keepdims=True))
    # An odd period has no frequency of π, at which a factor can be 0.
    periods = np.minimum(odds.shape[1] + 1, 10 * deviation + 12) // 2 * 2 + 1
    steps = np.arange(min(_MOST_FREQUENCIES, periods.max() // 2 + 1))
    angles = 2 * np.pi * steps / periods
    copies = np.where(steps == 0, 1, 2) * (2 * steps < periods)  # each stands for its conjugate too
    turned = free[:, None, :] * np.exp(1j * angles)[:, :, None]
    factors = turned + (1 - free)[:, None, :]
    parts = copies * factors.prod(axis=2) * np.exp(-1j * angles * totals) / periods
    chance_of_total = parts.real.sum(axis=1, keepdims=True)
    parts /= chance_of_total
    tilted = turned / factors
    chances = (parts[:, None, :] @ tilted)[:, 0].real
    own = chances - (parts[:, None, :] @ tilted**2)[:, 0].real
    width = columns.shape[2]
    sums = (tilted @ columns - chances[:, None, :] @ columns).reshape(-1, width)
    flat = columns.reshape(-1, width)
    information = (flat.T * own.ravel()) @ flat + ((sums.T * parts.ravel()) @ sums).real
    log_likelihood = log_expit((2 * outcome - 1) * odds).sum() - np.log(chance_of_total).sum()
    return _Conditioned(float(log_likelihood), chances, information)


def _shifted(odds: Floats, totals: Floats) -> Floats:
    """Each line of log odds, moved so that its expected total is about the observed one. That changes no result."""
    odds = odds - odds.mean(axis=1, keepdims=True) + logit(totals / odds.shape[1])
    for _ in range(_MOST_SHIFTS):
        chances = expit(odds)
        gaps = totals - chances.sum(axis=1, keepdims=True)
        if np.abs(gaps).max() < 0.5:
            break
        slopes = (chances * (1 - chances)).sum(axis=1, keepdims=True)
        odds = odds + gaps / (slopes + np.abs(gaps) / 2 + 1e-9)
    return np.asarray(odds)
