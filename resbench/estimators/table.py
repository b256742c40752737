"""The data of one group of one metric, as columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resbench.estimators.base import Domain

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Column:
    """A variable's value in each row, as a code into its distinct values."""

    codes: Ints
    levels: Sequence[Any]  # exact numbers, text, tuples, or None. Declared text comes first; some may not occur
    level_numbers: Floats  # NaN for a level that is no number
    domain: Domain = field(default_factory=Domain)

    @cached_property
    def numbers(self) -> Floats:
        """The values as floats. True is 1, and what is no number is NaN."""
        return self.level_numbers[self.codes]

    def take(self, rows: Ints) -> Column:
        """The column of these rows."""
        return Column(self.codes[rows], self.levels, self.level_numbers, self.domain)


def as_float(level: Any) -> float:
    """A level as a float, or NaN if it is no number."""
    return np.nan if level is None or isinstance(level, str | tuple) else float(level)


@dataclass(frozen=True)
class Clusters:
    """Which rows belong together."""

    labels: Ints  # of each row. A cluster has the same label in every table of a study

    @cached_property
    def distinct(self) -> Ints:
        """The labels that occur, in order."""
        ranked = np.sort(self.labels)
        return np.concatenate((ranked[:1], ranked[1:][ranked[1:] != ranked[:-1]]))

    @cached_property
    def index(self) -> Ints:
        """Each row's cluster, from 0 to `count` - 1."""
        return np.searchsorted(self.distinct, self.labels)

    @property
    def count(self) -> int:
        """How many clusters there are."""
        return len(self.distinct)

    @cached_property
    def sizes(self) -> Ints:
        """How many rows each has."""
        return np.bincount(self.index)

    @cached_property
    def first_rows(self) -> Ints:
        """The first row of each."""
        return np.unique(self.index, return_index=True)[1]

    def sums(self, values: Floats) -> Floats:
        """The total of each cluster's values."""
        return np.asarray(np.bincount(self.index, values), dtype=np.float64)

    def crossed_with(self, other: Clusters) -> Clusters:
        """A cluster for each combination that occurs."""
        return Clusters(self.index * other.count + other.index)


@dataclass(frozen=True)
class UnitTable:
    """The rows that enter an estimate. A row is a set, a cell or a round; a unit of inference has one or more."""

    columns: Mapping[str, Column]  # by the names of the estimator's variables
    samples: tuple[Clusters, ...]  # the units of inference: one sample, or several that are crossed
    weights: Column | None = None  # each is above 0
    groupings: Mapping[str, Clusters] = field(default_factory=dict)  # those that the estimator asked for

    def __len__(self) -> int:
        return len(self.samples[0].labels)

    def __getitem__(self, variable: str) -> Column:
        return self.columns[variable]

    @cached_property
    def clusters(self) -> Clusters:
        """The units of inference or, where samples are crossed, their combinations."""
        return reduce(Clusters.crossed_with, self.samples)

    @property
    def domains(self) -> dict[str, Domain]:
        """The domain of each variable."""
        return {name: column.domain for name, column in self.columns.items()}

    @property
    def row_weights(self) -> Floats:
        """The weight of each row, which is 1 where the metric has none."""
        return self.weights.numbers if self.weights else np.ones(len(self))

    @property
    def has_rows_alike(self) -> bool:
        """Whether a unit has several rows that no grouping tells apart."""
        combined = reduce(Clusters.crossed_with, self.groupings.values(), self.clusters)
        return combined.count < len(self)

    def take(self, rows: Ints) -> UnitTable:
        """The table of these rows."""
        return UnitTable(
            {name: column.take(rows) for name, column in self.columns.items()},
            tuple(Clusters(sample.labels[rows]) for sample in self.samples),
            self.weights.take(rows) if self.weights else None,
            {name: Clusters(grouping.labels[rows]) for name, grouping in self.groupings.items()},
        )
