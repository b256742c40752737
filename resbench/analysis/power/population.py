"""Where simulated studies come from: a pool of sets, and how each model answers them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from resbench.analysis.dependencies import label_metrics
from resbench.analysis.observations import group_key
from resbench.analysis.power.behaviours import Behaviour
from resbench.estimators.base import Unit
from resbench.estimators.table import Ints
from resbench.plan.plan import Plan
from resbench.protocol.analysis_plan import RowMetric, Scoring

Cluster = Sequence[Sequence[int]]  # for each of its scenarios, the numbers of that scenario's sets


class SetPlace(NamedTuple):
    """A set of the plan that is played."""

    scenario: int
    repeat: int


class Size(NamedTuple):
    """How large a simulated study is."""

    scenarios: int
    repeats: int


class Draw(NamedTuple):
    """The sets of some simulated studies. Each array has a line for each study."""

    sets: Ints  # scenario by scenario, and repeat by repeat
    clusters: Ints  # for each scenario, the place in the study of the cluster that it was drawn with


def sampled_unit(scoring: Scoring) -> Unit | None:
    """The unit of inference behind the labels that gathers whole scenarios, as `scenario.item` does, if any."""
    for metric in label_metrics(scoring):
        for unit in metric.units if isinstance(metric, RowMetric) else ():
            if unit.expression and "scenario" in unit.expression.names <= {"scenario", "tables"}:
                return unit
    return None


def has_fixed_scenarios(scoring: Scoring) -> bool:
    """Whether the study speaks only of its own scenarios, so that repeats are what it samples."""
    return scoring.unit == "repeat"


@dataclass(frozen=True)
class Pool:
    """The sets that studies are made of, gathered into the clusters that are drawn whole."""

    clusters: Sequence[Cluster]
    is_pilot: bool  # it is a sample, and is drawn from with replacement; a plan's sets are gone through
    has_fixed_scenarios: bool

    @staticmethod
    def of(plan: Plan, scoring: Scoring, scenarios: Iterable[Sequence[SetPlace]], is_pilot: bool) -> Pool:
        """Numbers the sets of these scenarios in order, and gathers them by the unit of inference."""
        unit = sampled_unit(scoring)
        clusters: dict[object, list[range]] = {}
        start = 0
        for places in scenarios:
            key: object = start
            if unit and unit.expression:
                key = group_key(unit.expression(plan.rendering.scope(0, *places[0])), "unit")
            clusters.setdefault(key, []).append(range(start, start + len(places)))
            start += len(places)
        return Pool(list(clusters.values()), is_pilot, has_fixed_scenarios(scoring))

    @cached_property
    def scenarios(self) -> list[Sequence[int]]:
        """The sets of each scenario, cluster by cluster."""
        return [sets for cluster in self.clusters for sets in cluster]

    @property
    def units(self) -> int:
        """How many independent draws it holds."""
        return len(self._sets) if self.has_fixed_scenarios else len(self.clusters)

    def resampled(self, random: np.random.RandomState) -> Pool:
        """Another pool that the same pilot could have given."""
        if self.has_fixed_scenarios:
            clusters = [[random.choice(sets, len(sets)).tolist() for sets in each] for each in self.clusters]
            return replace(self, clusters=clusters)
        picks = random.randint(len(self.clusters), size=len(self.clusters))
        return replace(self, clusters=[self.clusters[pick] for pick in picks])

    def draw(self, studies: int, size: Size, random: np.random.RandomState) -> Draw:
        """The sets of so many studies of this size."""
        scenarios, clusters = self._draw_scenarios(studies, size.scenarios, random)
        counts = self._set_counts
        shape = (studies, *size)
        repeats = np.broadcast_to(np.arange(size.repeats), shape)
        if self.is_pilot and (self.has_fixed_scenarios or size.repeats > counts.min()):
            repeats = random.randint(2**30, size=shape)
        elif size.repeats < counts.max():
            repeats = repeats + random.randint(counts.max(), size=(*shape[:2], 1))
        places = (counts.cumsum() - counts)[scenarios, None] + repeats % counts[scenarios, None]
        return Draw(self._sets[places].reshape(studies, -1), clusters)

    def _draw_scenarios(self, studies: int, wanted: int, random: np.random.RandomState) -> tuple[Ints, Ints]:
        """For each study, its scenarios, and which of its picks of a cluster brought each."""
        count = len(self.clusters)
        if self.is_pilot and not self.has_fixed_scenarios:
            picks = random.randint(count, size=(studies, wanted))
        else:
            order = np.tile(np.arange(count), (studies, 1))
            if wanted % len(self.scenarios):
                order = random.random_sample(order.shape).argsort(axis=1)
            picks = order[:, np.arange(wanted) % count]
        if count == len(self.scenarios):
            return picks, np.broadcast_to(np.arange(wanted), picks.shape)
        # Each cluster that was picked fills as many of the study's places as it has scenarios.
        sizes = np.array([len(cluster) for cluster in self.clusters])
        slots = np.array([np.repeat(np.arange(wanted), sizes[line])[:wanted] for line in picks])
        firsts = np.take_along_axis(sizes[picks].cumsum(axis=1) - sizes[picks], slots, axis=1)
        starts = (sizes.cumsum() - sizes)[np.take_along_axis(picks, slots, axis=1)]
        return starts + np.arange(wanted) - firsts, slots

    @cached_property
    def _sets(self) -> Ints:
        return np.array([number for sets in self.scenarios for number in sets])

    @cached_property
    def _set_counts(self) -> Ints:
        return np.array([len(sets) for sets in self.scenarios])


@dataclass(frozen=True)
class Subject:
    """A simulated model."""

    model: int  # whose cells it plays
    behaviour: Behaviour
    icc: float | None = None  # its own, where a pilot gives it


@dataclass(frozen=True)
class Population:
    """All that a simulation draws from."""

    plan: Plan  # whose cells are played
    places: Sequence[SetPlace]  # of each set in the pool
    pool: Pool
    subjects: Mapping[str, Subject]
    reads_scenarios: bool = True  # a behaviour can answer two like steps differently
    refit: Callable[[Pool], Mapping[str, Subject]] | None = None  # where the behaviours are fitted to the pool

    @staticmethod
    def of_plan(plan: Plan, subjects: Mapping[str, Subject], reads_scenarios: bool) -> Population:
        """The plan's own sets."""
        protocol = plan.protocol
        scenarios = []
        for scenario in range(len(protocol.scenarios.ids)):
            places = [SetPlace(scenario, repeat) for repeat in range(1, protocol.repeats + 1)]
            if places := [place for place in places if plan.set_of(0, *place)]:
                scenarios.append(places)
        pool = Pool.of(plan, protocol.scoring, scenarios, is_pilot=False)
        return Population(plan, [place for each in scenarios for place in each], pool, subjects, reads_scenarios)

    def resampled(self, random: np.random.RandomState) -> Population:
        """Another population that the same pilot could have given."""
        pool = self.pool.resampled(random)
        return replace(self, pool=pool, subjects=self.refit(pool) if self.refit else self.subjects)
