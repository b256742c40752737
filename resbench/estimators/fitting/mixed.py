"""Mixed models: linear ones by REML, and logistic ones by Laplace's approximation to the likelihood."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse
from scipy.special import expit, log_expit

from resbench.estimators.fitting.design import Design, Errors, NoFit
from resbench.estimators.fitting.fixed import NO_CONVERGENCE, fit_logistic
from resbench.estimators.fitting.random_effects import Grouping, Precision, RandomEffects
from resbench.estimators.table import Floats

_MOST_STEPS = 300
_LAST_GRADIENT = 1e-5  # parameters are scaled so that the deviance has a curvature of about 1
_GRADIENT_ALLOWED = 2e-3
_LAST_MOVE = 1e-8  # of a random effect, in its standard deviations
_FLAT = 1e-4  # a curvature
_NUDGE = 1e-3
_LARGEST_LOGISTIC_SPREAD = 10  # in log odds; beyond it Laplace's approximation says nothing
_LARGEST_LINEAR_SPREAD = 1e4  # in residual standard deviations

Deviance = Callable[[Floats], tuple[float, Floats]]  # with its gradient


@dataclass(frozen=True)
class MixedFit:
    """The coefficients of the fixed terms with their errors, and the standard deviations of the random ones."""

    values: Floats
    errors: Errors
    deviations: Mapping[str, float]


def fit_mixed(design: Design, groupings: Sequence[Grouping], outcome: Floats, is_logistic: bool) -> MixedFit:
    """Fits a model with these random parts."""
    for grouping in groupings:
        if grouping.groups.count < 2:
            raise NoFit(f"'{grouping.name}' has only one group")
        widest = max(len(part.names) for part in grouping.parts)
        most_effects = len(outcome) if is_logistic else len(outcome) - 1  # a linear model has a residual too
        if widest * grouping.groups.count > most_effects:
            raise NoFit(f"the groups of '{grouping.name}' have too few rows for their random effects")
    effects = RandomEffects(groupings)
    try:
        if is_logistic:
            return _fit_logistic(design, effects, outcome, _freedoms_by_groups(design, groupings))
        return _fit_linear(design, effects, outcome)
    except np.linalg.LinAlgError:
        raise NoFit(NO_CONVERGENCE) from None


def _minimise(deviance: Deviance, start: Floats, steps: Floats) -> Floats:
    """The best point. Each column of `steps` is a move that changes the deviance by about 1."""

    def scaled(moves: Floats) -> tuple[float, Floats]:
        value, gradient = deviance(start + steps @ moves)
        return value, gradient @ steps

    # A gradient of g promises a gain of g², which a large deviance loses to rounding. BFGS would search on in vain.
    rounding = np.spacing(abs(deviance(start)[0]))
    tolerance = max(_LAST_GRADIENT, 4 * float(np.sqrt(rounding)))
    found = optimize.minimize(
        scaled, np.zeros(len(start)), jac=True, method="BFGS", options={"gtol": tolerance, "maxiter": _MOST_STEPS}
    )
    if not np.abs(found.jac).max() < _GRADIENT_ALLOWED:
        raise NoFit(NO_CONVERGENCE)
    return start + steps @ found.x


def _derivatives(function: Callable[[Floats], Floats], point: Floats, steps: Floats) -> Floats:
    """By central differences, with a line for each column of `steps`."""
    changes = [function(point + _NUDGE * step) - function(point - _NUDGE * step) for step in steps.T]
    return np.array(changes) / (2 * _NUDGE)


def _covariance(curvature: Floats) -> Floats:
    """From a deviance's second derivatives. A flat direction, as where a variance is 0, is held fixed."""
    eigenvalues, eigenvectors = np.linalg.eigh((curvature + curvature.T) / 2)
    if eigenvalues[0] < -0.01:
        raise NoFit(NO_CONVERGENCE)
    kept = eigenvalues > _FLAT
    return np.asarray(2 * (eigenvectors[:, kept] / eigenvalues[kept]) @ eigenvectors[:, kept].T)


@dataclass(frozen=True)
class _LinearSolution:
    """The best coefficients for one covariance of the effects, and the two parts of the REML criterion."""

    values: Floats
    covariance: Floats  # for a residual variance of 1
    determinant: float  # its logarithm
    determinant_gradient: Floats
    squares: float  # of the residuals and the effects
    squares_gradient: Floats


def _solve_linear(effects: RandomEffects, parameters: Floats, basis: Floats, outcome: Floats) -> _LinearSolution:
    loadings = effects.loadings(parameters)
    matrix = effects.matrix(loadings)
    precision = Precision(effects, loadings, np.ones(len(outcome)))
    absorbed = precision.solve(matrix.T @ basis)
    left = basis - matrix @ absorbed
    covariance = np.linalg.inv(basis.T @ left)
    values = covariance @ (left.T @ outcome)
    residuals = outcome - basis @ values
    modes = precision.solve(matrix.T @ residuals)
    residuals = residuals - matrix @ modes
    through_terms = np.einsum("ip,imp->im", left @ covariance, absorbed[effects.places])
    return _LinearSolution(
        values=values,
        covariance=covariance,
        determinant=precision.log_determinant - float(np.linalg.slogdet(covariance).logabsdet),
        determinant_gradient=2 * effects.gradient(precision.solve_each_row() - through_terms),
        squares=float(residuals @ residuals + modes @ modes),
        squares_gradient=-2 * effects.gradient(residuals[:, None] * modes[effects.places]),
    )


def _fit_linear(design: Design, effects: RandomEffects, outcome: Floats) -> MixedFit:
    basis, back = design.orthonormal
    freedom = len(outcome) - len(back)
    projection = basis.T @ outcome
    unexplained = outcome - basis @ projection
    if np.abs(unexplained).max() <= 1e-10 * np.abs(outcome).max():
        raise NoFit("the fixed terms leave nothing that varies")

    def deviance(parameters: Floats) -> tuple[float, Floats]:
        if np.abs(parameters).max() > _LARGEST_LINEAR_SPREAD:
            raise NoFit("the random effects leave nothing that varies")
        at = _solve_linear(effects, parameters, basis, unexplained)
        gradient = at.determinant_gradient + freedom * at.squares_gradient / at.squares
        return at.determinant + freedom * float(np.log(at.squares)), gradient

    best = _minimise(deviance, effects.start, np.diag(effects.counts**-0.5))
    solution = _solve_linear(effects, best, basis, unexplained)

    def gradient_and_variances(point: Floats) -> Floats:
        """The point ends with the logarithm of the residual variance."""
        at = _solve_linear(effects, point[:-1], basis, unexplained)
        variance = np.exp(point[-1])
        gradient = [*(at.determinant_gradient + at.squares_gradient / variance), freedom - at.squares / variance]
        return np.concatenate([gradient @ steps, variance * np.diag(back @ at.covariance @ back.T)])

    # Satterthwaite's degrees of freedom, as in lmerTest.
    point = np.append(best, np.log(solution.squares / freedom))
    steps = np.diag(np.append(max(1, np.abs(best).max()) * effects.counts**-0.5, freedom**-0.5))
    curvature, slopes = np.split(_derivatives(gradient_and_variances, point, steps), [len(point)], axis=1)
    variances = np.exp(point[-1]) * np.diag(back @ solution.covariance @ back.T)
    freedoms = 2 * variances**2 / np.diag(slopes.T @ _covariance(curvature) @ slopes)
    errors = Errors(np.sqrt(variances), np.clip(freedoms, 1, freedom))
    residual = float(np.exp(point[-1] / 2))
    deviations = {name: residual * size for name, size in effects.deviations(best).items()}
    deviations["residual"] = residual
    return MixedFit(back @ (projection + solution.values), errors, deviations)


class _Laplace:
    """The deviance of a logistic model. A point has the parameters of the effects, and then the coefficients."""

    def __init__(self, effects: RandomEffects, basis: Floats, outcome: Floats) -> None:
        self._effects = effects
        self._basis = basis
        self._outcome = outcome
        self._signs = 2 * outcome - 1
        self._modes = np.zeros(effects.size)  # each search starts where the last one ended

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        effects = self._effects
        parameters, values = np.split(point, [len(effects.start)])
        loadings = effects.loadings(parameters)
        matrix = effects.matrix(loadings)
        penalised, chances, precision = self._find_modes(loadings, matrix, self._basis @ values)
        weights = chances * (1 - chances)
        residuals = self._outcome - chances
        solved = precision.solve_each_row()
        # The determinant depends on the log odds through the weights, and the log odds on the modes.
        through_weights = (solved * loadings).sum(axis=1) * weights * (1 - 2 * chances)
        adjoint = precision.solve(matrix.T @ through_weights)
        by_odds = through_weights - weights * (matrix @ adjoint) - 2 * residuals
        by_loading = by_odds[:, None] * self._modes[effects.places] + residuals[:, None] * adjoint[effects.places]
        by_loading += 2 * weights[:, None] * solved
        return penalised + precision.log_determinant, np.append(effects.gradient(by_loading), by_odds @ self._basis)

    def information(self, point: Floats) -> Floats:
        """Of the coefficients, if the parameters of the effects were known."""
        parameters, values = np.split(point, [len(self._effects.start)])
        loadings = self._effects.loadings(parameters)
        matrix = self._effects.matrix(loadings)
        _, chances, precision = self._find_modes(loadings, matrix, self._basis @ values)
        weighted = self._basis * (chances * (1 - chances))[:, None]
        shared = matrix.T @ weighted
        return np.asarray(self._basis.T @ weighted - shared.T @ precision.solve(shared))

    def _find_modes(
        self, loadings: Floats, matrix: sparse.csr_array, offsets: Floats
    ) -> tuple[float, Floats, Precision]:
        """Moves the effects to their likeliest values, by Newton's method.

        It gives the penalised deviance there, each row's chance and the precision of the effects.
        """

        def penalised(modes: Floats) -> tuple[float, Floats]:
            odds = offsets + matrix @ modes
            return float(modes @ modes - 2 * log_expit(self._signs * odds).sum()), odds

        value, odds = penalised(self._modes)
        for _ in range(_MOST_STEPS):
            chances = expit(odds)
            precision = Precision(self._effects, loadings, chances * (1 - chances))
            step = precision.solve(matrix.T @ (self._outcome - chances) - self._modes)
            if not np.abs(step).max() > _LAST_MOVE:
                return value, chances, precision
            limit = value * (1 + 1e-12)
            value, odds = penalised(self._modes + step)
            while value > limit:
                step /= 2
                value, odds = penalised(self._modes + step)
            self._modes = self._modes + step
        raise NoFit(NO_CONVERGENCE)


def _fit_logistic(design: Design, effects: RandomEffects, outcome: Floats, freedoms: Floats) -> MixedFit:
    basis, back = design.orthonormal
    plain = fit_logistic(design, outcome, np.ones(len(outcome)))  # it also finds separation
    start = np.append(effects.start, np.linalg.solve(back, plain.values))
    deviance = _Laplace(effects, basis, outcome)
    count = len(effects.start)
    steps = np.diag(np.append(effects.counts**-0.5, np.zeros(len(back))))
    steps[count:, count:] = np.linalg.cholesky(np.linalg.inv(deviance.information(start)))
    best = _minimise(deviance, start, steps)
    if np.abs(best[:count]).max() > _LARGEST_LOGISTIC_SPREAD:
        raise NoFit("nearly every group is at 0% or 100%, so the variance of the groups has no bound (separation)")
    curvature = _derivatives(lambda point: deviance(point)[1] @ steps, best, steps)
    if np.linalg.eigvalsh(curvature[count:, count:])[0] < 10 * _FLAT:
        raise NoFit(NO_CONVERGENCE)
    moves = back @ steps[count:]
    errors = Errors(np.sqrt(np.diag(moves @ _covariance(curvature) @ moves.T)), freedoms)
    return MixedFit(back @ best[count:], errors, effects.deviations(best[:count]))


def _freedoms_by_groups(design: Design, groupings: Sequence[Grouping]) -> Floats:
    """A term that has a random slope, or that varies only between groups, is known no better than the groups allow."""
    freedoms = np.full(len(design.names), np.inf)
    for grouping in groupings:
        is_between = ~design.within(grouping.groups, np.ones(len(design.matrix))).matrix.any(axis=0)
        is_random = np.isin(design.names, grouping.terms)
        allowed = max(1, grouping.groups.count - max(1, int(is_between.sum())))
        freedoms = np.where(is_between | is_random, np.minimum(freedoms, allowed), freedoms)
    return freedoms
