"""The linear algebra of random effects, as in lme4 (Bates, Mächler, Bolker and Walker, 2015)."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from resbench.estimators.fitting.design import Design, NoFit
from resbench.estimators.table import Clusters, Floats, Ints

_SETTLED_DECIMALS = 4
_MOST_CROSSED_WORK = 2e9  # the largest group's effects, times the square of all the others'


@dataclass(frozen=True)
class Grouping:
    """The random parts that share a group. The columns of one part are correlated."""

    name: str
    groups: Clusters
    parts: Sequence[Design]

    @property
    def terms(self) -> list[str]:
        """The names of the effects that each group has."""
        return [name for part in self.parts for name in part.names]

    @property
    def width(self) -> int:
        """How many effects each group has."""
        return len(self.terms)

    @property
    def size(self) -> int:
        """How many effects all groups have."""
        return self.width * self.groups.count


class RandomEffects:
    """Which effects each row has, and which parameters their covariance has.

    The effects are independent with variance 1. A lower triangular factor, whose free entries are the parameters,
    turns a row's columns into its loadings on them.
    """

    def __init__(self, groupings: Sequence[Grouping]) -> None:
        groupings = sorted(groupings, key=lambda grouping: -grouping.size)
        self.largest = groupings[0]
        self.size = sum(grouping.size for grouping in groupings)
        if self.size * (self.size - self.largest.size) ** 2 > _MOST_CROSSED_WORK:
            raise NoFit(f"it has too many random effects besides those of '{self.largest.name}'")
        places = []
        start = 0
        for grouping in groupings:
            places.append(start + grouping.groups.index[:, None] * grouping.width + np.arange(grouping.width))
            start += grouping.size
        self.places: Ints = np.asfortranarray(np.hstack(places))  # of each row's effects among all
        self._row_by_row = self.places.ravel()
        self._row_starts = np.arange(0, self.places.size + 1, self.places.shape[1])
        parts = [part.matrix for grouping in groupings for part in grouping.parts]
        columns = np.hstack(parts)
        self._scales = np.sqrt((columns**2).mean(axis=0))
        self._names = [f"{name} | {each.name}" for each in groupings for name in each.terms]
        self.columns: Floats = columns / self._scales
        self._is_free = linalg.block_diag(*(np.tri(part.shape[1]) for part in parts)) > 0
        counts = np.repeat([each.groups.count for each in groupings], [each.width for each in groupings])
        self.start: Floats = np.eye(len(counts))[self._is_free]
        self.counts: Ints = counts[np.nonzero(self._is_free)[0]]  # of the groups behind each parameter

    def loadings(self, parameters: Floats) -> Floats:
        """Each row's loading on each of its effects."""
        return (self._factor(parameters).T @ self.columns.T).T  # each column is then in one piece

    def deviations(self, parameters: Floats) -> dict[str, float]:
        """The standard deviation over its groups of each random term, by names such as `rude | item`."""
        sizes = np.linalg.norm(self._factor(parameters), axis=1).round(_SETTLED_DECIMALS) / self._scales
        return dict(zip(self._names, sizes.tolist(), strict=True))

    def _factor(self, parameters: Floats) -> Floats:
        factor = np.zeros(self._is_free.shape)
        factor[self._is_free] = parameters
        return factor

    def matrix(self, loadings: Floats) -> sparse.csr_array:
        """The loadings, with a column for every effect."""
        entries = (loadings.ravel(), self._row_by_row, self._row_starts)
        return sparse.csr_array(entries, shape=(len(loadings), self.size))

    def gradient(self, by_loading: Floats) -> Floats:
        """Turns derivatives by each loading into those by the parameters."""
        return np.asarray((self.columns.T @ by_loading)[self._is_free])


class Precision:
    """The matrix I + Z'WZ of the effects, factored.

    The largest grouping's part has a small block for each group. Only what is left once that is eliminated is dense.
    """

    def __init__(self, effects: RandomEffects, loadings: Floats, weights: Floats) -> None:
        self._effects = effects
        self._loadings = loadings
        groups = effects.largest.groups
        width = effects.largest.width
        first = self._first = effects.largest.size
        rest = effects.size - first
        places = effects.places
        blocks = np.zeros((width, width, groups.count))
        cross = np.zeros(first * rest)
        dense = np.zeros(rest * rest)
        for one, other in itertools.combinations_with_replacement(range(loadings.shape[1]), 2):
            products = weights * loadings[:, one] * loadings[:, other]
            if other < width:
                blocks[one, other] = blocks[other, one] = groups.sums(products) + (one == other)
            elif one < width:
                cross += np.bincount(places[:, one] * rest + places[:, other] - first, products, len(cross))
            else:
                dense += np.bincount((places[:, one] - first) * rest + places[:, other] - first, products, len(dense))
        self._block_inverses, of_blocks = _invert_each(blocks)
        self._eliminated = (self._block_inverses @ cross.reshape(groups.count, width, rest)).reshape(first, rest)
        upper = dense.reshape(rest, rest)
        remainder = np.eye(rest) + upper + np.triu(upper, 1).T - cross.reshape(first, rest).T @ self._eliminated
        self._remainder_inverse = np.linalg.inv(remainder)
        self.log_determinant = of_blocks + float(np.linalg.slogdet(remainder).logabsdet)

    def solve(self, right: Floats) -> Floats:
        """The inverse, times a vector or a matrix."""
        top = right[: self._first]
        bottom = self._remainder_inverse @ (right[self._first :] - self._eliminated.T @ top)
        by_group = top.reshape(*self._block_inverses.shape[:2], -1)
        alone = np.einsum("gij,gjk->gik", self._block_inverses, by_group)
        return np.concatenate([alone.reshape(top.shape) - self._eliminated @ bottom, bottom])

    def solve_each_row(self) -> Floats:
        """The inverse times each row of Z, at that row's own effects."""
        count, width, _ = self._block_inverses.shape
        cross = -self._eliminated @ self._remainder_inverse
        shape = (count, width, cross.shape[1])
        blocks = self._block_inverses - cross.reshape(shape) @ self._eliminated.reshape(shape).mT
        places = self._effects.places
        solved = np.zeros_like(self._loadings)
        for one, other in itertools.combinations_with_replacement(range(solved.shape[1]), 2):
            if other < width:
                entries = blocks[self._effects.largest.groups.index, one, other]
            elif one < width:
                entries = cross[places[:, one], places[:, other] - self._first]
            else:
                entries = self._remainder_inverse[places[:, one] - self._first, places[:, other] - self._first]
            solved[:, one] += entries * self._loadings[:, other]
            if other != one:
                solved[:, other] += entries * self._loadings[:, one]
        return solved


def _invert_each(blocks: Floats) -> tuple[Floats, float]:
    """The inverses of the positive definite `blocks[:, :, group]`, by group, and the sum of their log determinants.

    It is Gauss–Jordan elimination of all at once, in place. LAPACK would spend its time starting on each tiny matrix.
    """
    log_determinant = 0.0
    for place in range(len(blocks)):
        pivots = blocks[place, place].copy()
        log_determinant += float(np.log(pivots).sum())
        factors = blocks[:, place].copy()
        factors[place] = 0
        blocks[:, place] = 0
        blocks[place, place] = 1
        blocks[place] /= pivots
        blocks -= factors[:, None] * blocks[place]
    return np.moveaxis(blocks, 2, 0), log_determinant
