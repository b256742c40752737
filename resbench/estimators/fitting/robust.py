"""Cluster-robust standard errors: Bell and McCaffrey's CR2, with Satterthwaite's degrees of freedom.

They are those of the R package clubSandwich (Pustejovsky and Tipton, 2018). No matrix here is as wide as a large
cluster, so the time grows in line with the rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from resbench.estimators.fitting.design import Errors, rows_by_size
from resbench.estimators.student import quasi_f
from resbench.estimators.table import Clusters, Floats, Ints, UnitTable

_MOST_DENSE_WORK = 2e8  # the sum of the cubes of the clusters' sizes
_NULL_EIGENVALUE = 1e-11
_LEAST_SHARE_SEEN = 0.9  # of a coefficient's variance; the rest lies where a single cluster is fitted exactly


@dataclass(frozen=True)
class Linearised:
    """A fit, seen as ordinary least squares on rescaled rows."""

    basis: Floats  # orthonormal, of the rescaled design
    influence: Floats  # how much each row's error moves each coefficient
    residuals: Floats
    spreads: Floats  # the rows' standard deviations in the working model, up to a common factor
    scales: Floats | None = None  # of the rows on which clubSandwich takes a matrix's root; None where all are 1
    strata: Clusters | None = None  # whose means were taken out
    weights: Floats | None = None  # of the rows in those means


def robust_errors(fit: Linearised, table: UnitTable) -> Errors:
    """The errors over the table's units of inference, which may be crossed."""
    each = [_OneWay(fit, sample).errors() for sample in table.samples]
    if len(each) == 1:
        return each[0]
    combinations = _OneWay(fit, table.clusters).errors()
    variances = np.array([errors.sizes**2 for errors in each]).T
    freedoms = np.array([errors.freedoms for errors in each]).T
    combined = list(map(quasi_f, variances, freedoms, combinations.sizes**2, combinations.freedoms))
    return Errors(np.array([error.size for error in combined]), np.array([error.freedom for error in combined]))


class _OneWay:
    """CR2 over one sample of clusters.

    In the working model the residuals have the covariance (I − QQ')N(I − QQ'), where Q is the basis and N the
    covariance of the rows less their strata's means. That is N + UKU' for U = [Q, NQ]: `_sides` and `_core`.
    """

    def __init__(self, fit: Linearised, clusters: Clusters) -> None:
        self._fit = fit
        self._clusters = clusters
        # Strata that lie within clusters change nothing (Pustejovsky and Tipton's theorem 2).
        self._strata = fit.strata
        if fit.strata and fit.strata.crossed_with(clusters).count == fit.strata.count:
            self._strata = None
        self._is_plain = self._strata is None and np.ptp(fit.spreads) == 0
        width = fit.basis.shape[1]
        self._core: Floats
        if self._is_plain:
            self._sides = fit.basis * fit.spreads[0]
            self._core = -np.eye(width)
        else:
            moved = self._times_covariance(fit.basis[None], np.arange(len(fit.basis))[None])[0]
            self._sides = np.hstack([fit.basis, moved])
            self._core = -np.roll(np.eye(2 * width), width, axis=1)
            self._core[:width, :width] = fit.basis.T @ moved

    def errors(self) -> Errors:
        """The standard error and the degrees of freedom of each coefficient."""
        fit = self._fit
        adjusted = np.empty_like(fit.influence)
        for rows in rows_by_size(self._clusters):
            adjusted[rows] = self._adjust(rows)
        scores = self._sum_by_cluster(fit.residuals) @ adjusted
        sizes = np.linalg.norm(scores, axis=0)
        expected, spread = np.array([self._moments(column) for column in adjusted.T]).T
        is_seen = expected > _LEAST_SHARE_SEEN * (fit.spreads**2 @ fit.influence**2)
        return Errors(np.where(is_seen, sizes, np.nan), np.maximum(expected**2 / spread, 1))

    def _adjust(self, rows: Ints) -> Floats:
        """The influence of these clusters' rows, enlarged by as much as the fit shrinks their residuals."""
        fit = self._fit
        scales = np.ones((*rows.shape, 1)) if self._scales is None else self._scales[rows, None]
        targets = fit.spreads[rows, None] * fit.influence[rows]
        sides = scales * self._sides[rows]
        frame = self._frame(rows, targets, sides)
        scaled_frame = scales * frame
        sides = frame.mT @ sides
        covariance = scaled_frame.mT @ self._times_covariance(scaled_frame, rows) + sides @ self._core @ sides.mT
        eigenvalues, eigenvectors = np.linalg.eigh(covariance)
        largest = (scales[:, :, 0] * fit.spreads[rows]).max(axis=1, keepdims=True) ** 2
        roots = np.where(eigenvalues > _NULL_EIGENVALUE * largest, eigenvalues, np.inf) ** -0.5
        turned = roots[:, :, None] * (eigenvectors.mT @ (frame.mT @ targets))
        return np.asarray(scaled_frame @ (eigenvectors @ turned))

    def _frame(self, rows: Ints, targets: Floats, sides: Floats) -> Floats:
        """For each cluster, orthonormal directions that hold all that the adjustment can change."""
        count, size = rows.shape
        blocks = [sides] if self._is_plain else [targets, sides]
        needs_all = self._strata is not None or (self._scales is not None and self._is_plain)
        if size <= sum(block.shape[2] for block in blocks) or (needs_all and self._is_small):
            return np.broadcast_to(np.eye(size), (count, size, size))
        if self._strata is not None:
            blocks.append(self._times_covariance(targets, rows))
        return np.asarray(np.linalg.qr(np.concatenate(blocks, axis=2)).Q)

    @cached_property
    def _is_small(self) -> bool:
        return float((self._clusters.sizes.astype(float) ** 3).sum()) <= _MOST_DENSE_WORK

    @cached_property
    def _scales(self) -> Floats | None:
        """In large clusters a logistic fit does without them. The variance is as unbiased, and hardly differs."""
        return self._fit.scales if self._is_small or not self._is_plain else None

    @cached_property
    def _loadings(self) -> Floats:
        """Each row's part in the unit vector of its stratum's mean."""
        assert self._strata is not None and self._fit.weights is not None
        return np.sqrt(self._fit.weights / self._strata.sums(self._fit.weights)[self._strata.index])

    def _times_covariance(self, blocks: Floats, rows: Ints) -> Floats:
        """Each block, multiplied by the part of N that lies within its line of rows."""
        spreads = self._fit.spreads[rows, None]
        spread = spreads * blocks
        if self._strata is not None:
            pieces = Clusters((self._strata.index[rows] * len(rows) + np.arange(len(rows))[:, None]).ravel())
            means = sparse.csr_array((self._loadings[rows].ravel(), (pieces.index, np.arange(rows.size))))
            spread = spread - (means.T @ (means @ spread.reshape(rows.size, -1))).reshape(spread.shape)
        return np.asarray(spreads * spread)

    @cached_property
    def _membership(self) -> sparse.csr_array:
        index = self._clusters.index
        return sparse.csr_array((np.ones(len(index)), (index, np.arange(len(index)))))

    def _sum_by_cluster(self, factors: Floats) -> sparse.csr_array:
        """The matrix that multiplies each row by its factor and adds up each cluster."""
        member = self._membership
        return sparse.csr_array((factors[member.indices], member.indices, member.indptr), shape=member.shape)

    def _moments(self, adjusted: Floats) -> tuple[float, float]:
        """The trace, and the sum of squares, of the covariance of one coefficient's scores in the working model.

        That covariance is a diagonal, plus FKF' for the clusters' sums F of U, less the strata's part GG'.
        """
        spread = adjusted * self._fit.spreads
        diagonal = self._clusters.sums(spread**2)
        sums = self._sum_by_cluster(adjusted) @ self._sides
        through_core = sums @ self._core
        own = (through_core * sums).sum(axis=1)
        folded = sums.T @ through_core
        squares = (folded * folded.T).sum()
        if self._strata is not None:
            shared = sparse.csr_array((spread * self._loadings, (self._clusters.index, self._strata.index)))
            narrow = shared @ shared.T if self._clusters.count < self._strata.count else shared.T @ shared
            own -= (shared * shared).sum(axis=1)
            squares += (narrow * narrow).sum() - 2 * ((shared.T @ through_core) * (shared.T @ sums)).sum()
        return float((diagonal + own).sum()), float(squares + diagonal @ (diagonal + 2 * own))
