"""A model's data as counts of distinct clusters. A cluster is one unit of inference: all that one scenario gave.

Yes/no data have few distinct clusters, so a bootstrap or a what-if question costs little however large the run.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from resbench.analysis.units import BROKEN, Row
from resbench.plan.plan import Plan
from resbench.protocol.analysis_plan import Metric

Tally = Mapping[int, int]  # how often each cluster occurs
Values = tuple[Any, ...]  # of one cluster's units


class Share(NamedTuple):
    """What one cluster gives to one group of one metric."""

    values: Values
    left_out: tuple[str, ...]


@dataclass
class Sample:
    clusters: Counter[Values] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)


class Catalogue:
    """Numbers the distinct rows and clusters."""

    def __init__(self, metrics: Sequence[Metric]) -> None:
        self.column = {metric.name: index for index, metric in enumerate(metrics)}
        self.rows: list[Row] = []
        self.clusters: list[tuple[int, ...]] = []
        self.widest = 1  # the most sets in a cluster
        self._row_numbers: dict[Row, int] = {}
        self._cluster_numbers: dict[tuple[int, ...], int] = {}
        self._shares: dict[tuple[int, int], dict[str | None, Share]] = {}

    def row_number(self, row: Row) -> int:
        number = self._row_numbers.setdefault(row, len(self.rows))
        if number == len(self.rows):
            self.rows.append(row)
        return number

    def cluster_number(self, rows: Sequence[int]) -> int:
        key = tuple(sorted(rows))
        number = self._cluster_numbers.setdefault(key, len(self.clusters))
        if number == len(self.clusters):
            self.clusters.append(key)
            self.widest = max(self.widest, len(key))
        return number

    def groups(self, column: int) -> list[str | None]:
        """In the order of the plan."""
        return list(dict.fromkeys(group for row in self.rows for group, _ in row[column]))

    def shares(self, cluster: int, column: int) -> dict[str | None, Share]:
        if (shares := self._shares.get((cluster, column))) is None:
            groups: defaultdict[str | None, list[Any]] = defaultdict(list)
            for row in self.clusters[cluster]:
                for group, value in self.rows[row][column]:
                    groups[group].append(value)
            shares = {
                group: Share(
                    tuple(sorted(value for value in values if not isinstance(value, str))),
                    tuple(value for value in values if isinstance(value, str)),
                )
                for group, values in groups.items()
            }
            if len(self._shares) < 100_000:
                self._shares[cluster, column] = shares
        return shares

    def samples(self, tally: Tally, column: int) -> dict[str | None, Sample]:
        samples: dict[str | None, Sample] = {}
        for cluster, count in tally.items():
            if not count:
                continue
            for group, (values, left_out) in self.shares(cluster, column).items():
                sample = samples.get(group) or samples.setdefault(group, Sample())
                if values:
                    sample.clusters[values] += count
                for reason in left_out:
                    sample.left_out[reason] += count
        return samples


def first_error(samples: Mapping[str | None, Sample]) -> str | None:
    reasons = (reason for sample in samples.values() for reason in sample.left_out)
    return next((reason.removeprefix(BROKEN) for reason in reasons if reason.startswith(BROKEN)), None)


def cluster_sets(plan: Plan, unit: str, scenarios: int, repeats: int) -> Iterator[list[tuple[int, int]]]:
    """For each cluster, the scenario and repeat of each of its sets."""
    restricted = any(condition.when for condition in plan.protocol.conditions)
    for scenario in range(scenarios):
        sets = [(scenario, each) for each in range(1, repeats + 1) if not restricted or plan.set_of(0, scenario, each)]
        if unit == "repeat":
            yield from ([each] for each in sets)
        elif sets:
            yield sets
