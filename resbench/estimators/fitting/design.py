"""The design matrix of a regression, and what every kind of fit gives."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from resbench.estimators.fitting.formula import DesignColumn, name_of
from resbench.estimators.table import Clusters, Floats, Ints, UnitTable

_COLLINEAR = 1e-7  # the share of a column's length that must be its own, as in R


class NoFit(Exception):
    """The data give no estimates. The message says why, as a clause."""


@dataclass(frozen=True)
class Errors:
    """A standard error and degrees of freedom for each coefficient."""

    sizes: Floats  # NaN where the units cannot give one
    freedoms: Floats  # infinite for a Wald test

    @staticmethod
    def of(covariance: Floats, freedom: float = np.inf) -> Errors:
        """The errors that a model's own covariance gives."""
        return Errors(np.sqrt(np.diag(covariance)), np.full(len(covariance), freedom))


@dataclass(frozen=True)
class Design:
    """A named column for each coefficient."""

    names: Sequence[str]
    matrix: Floats

    @staticmethod
    def of(table: UnitTable, columns: Sequence[DesignColumn]) -> Design:
        """Builds these columns from a table's variables."""
        matrix = np.ones((len(table), len(columns)), order="F")
        for place, column in enumerate(columns):
            for variable, level in column:
                values = table[variable]
                matrix[:, place] *= values.numbers if level is None else values.codes == values.levels.index(level)
        return Design([name_of(column) for column in columns], matrix)

    def within(self, strata: Clusters, weights: Floats) -> Design:
        """The columns less their means in each stratum. One that varies in no stratum becomes exactly 0."""
        centred = np.column_stack([centre(column, strata, weights) for column in self.matrix.T])
        centred[:, _lengths(centred) <= _COLLINEAR * _lengths(self.matrix)] = 0
        return Design(self.names, centred)

    def without_empty_columns(self) -> Design:
        """The columns that are not 0 in every row."""
        kept = np.flatnonzero(self.matrix.any(axis=0))
        return Design([self.names[place] for place in kept.tolist()], self.matrix[:, kept])

    @cached_property
    def orthonormal(self) -> tuple[Floats, Floats]:
        """A basis of the columns, and the matrix that turns its coefficients into theirs.

        Fits use the basis, so that neither the units nor the origin of a variable can affect them.
        """
        rows, width = self.matrix.shape
        if width == 0:
            raise NoFit("no term varies")
        if rows < width:
            raise NoFit("there are fewer rows than terms")
        basis, triangle = np.linalg.qr(self.matrix)
        is_collinear = np.abs(np.diag(triangle)) <= _COLLINEAR * _lengths(self.matrix)
        if is_collinear.any():
            name = self.names[int(is_collinear.argmax())]
            raise NoFit(f"the design is singular, since '{name}' follows from the other terms")
        return basis, np.linalg.inv(triangle)


def centre(values: Floats, strata: Clusters, weights: Floats) -> Floats:
    """The values less the weighted mean of their stratum."""
    means = strata.sums(values * weights) / strata.sums(weights)
    return values - means[strata.index]


def rows_by_size(clusters: Clusters) -> Iterator[Ints]:
    """For each size that clusters have, the rows of those clusters, with a line for each. NumPy takes them at once."""
    order = np.argsort(clusters.index, kind="stable")
    starts = clusters.sizes.cumsum() - clusters.sizes
    for size in np.unique(clusters.sizes):
        yield order[starts[clusters.sizes == size, None] + np.arange(size)]


def _lengths(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.norm(matrix, axis=0))
