"""Seeded draws of whole units of inference, with replacement."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce

import numpy as np

from resbench.estimators.base import Estimator, Statistic
from resbench.estimators.table import Clusters, Floats, Ints, UnitTable

_COUNTS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Series:
    """One group of one metric."""

    estimator: Estimator
    table: UnitTable

    def draw(self, counts: Floats) -> SeriesDraws:
        """Its value and n, where `counts[draw, unit]` says how often each unit was drawn."""
        sizes = counts @ self.table.clusters.sizes
        with np.errstate(all="ignore"):
            values = self._statistic(counts)
        return SeriesDraws(np.where(sizes > 0, values, np.nan), sizes)

    @cached_property
    def _statistic(self) -> Statistic:
        return self.estimator.statistic(self.table)


@dataclass(frozen=True)
class SeriesDraws:
    """A series in each draw. NaN stands for null."""

    values: Floats
    sizes: Floats

    @staticmethod
    def joined(batches: Sequence[SeriesDraws]) -> SeriesDraws:
        """All the draws of these."""
        values = np.concatenate([each.values for each in batches])
        sizes = np.concatenate([each.sizes for each in batches])
        return SeriesDraws(values, sizes)


def draw_all(series: Sequence[Series], places: Sequence[Ints], batches: Iterable[Floats]) -> list[SeriesDraws]:
    """Each series in every batch of counts. `places` says which columns of the counts are each one's units."""
    drawn = []
    for counts in batches:
        drawn.append([each.draw(counts[:, place]) for each, place in zip(series, places, strict=True)])
    return [SeriesDraws.joined(each) for each in zip(*drawn, strict=True)]


def count_units(series: Sequence[Series]) -> int:
    """How many units the series rest on together. Of crossed samples, it counts the largest."""
    samples = zip(*(each.table.samples for each in series), strict=True)
    return max((len(np.unique(np.concatenate([one.distinct for one in sample]))) for sample in samples), default=0)


def resample(series: Sequence[Series], draws: int, seed: int, is_stratified: bool = False) -> list[SeriesDraws]:
    """Draws whole units once for all the series, so that they stay paired.

    With `is_stratified`, series that share no unit are drawn apart, and so each keeps its size.
    """
    if len(series[0].table.samples) > 1:
        return _resample_crossed(series, draws, seed)
    found: dict[int, SeriesDraws] = {}
    strata = _strata(series) if is_stratified else [list(range(len(series)))]
    for number, members in enumerate(strata):
        drawn = _resample_together([series[index] for index in members], draws, seed + number)
        found.update(zip(members, drawn, strict=True))
    return [found[index] for index in range(len(series))]


def _strata(series: Sequence[Series]) -> list[list[int]]:
    """The series, gathered so that any two that share a unit are together."""
    labels = [each.table.clusters.distinct for each in series]
    units = Clusters(np.concatenate(labels))
    stratum_of_unit = np.full(units.count, -1)
    strata: dict[int, list[int]] = {}  # by their latest series
    ends = np.cumsum([len(each) for each in labels])[:-1]
    for index, places in enumerate(np.split(units.index, ends)):
        strata[index] = [index]
        for met in sorted(set(stratum_of_unit[places].tolist()) - {-1}):
            strata[index] += strata.pop(met)
            stratum_of_unit[stratum_of_unit == met] = index
        stratum_of_unit[places] = index
    return [sorted(members) for members in strata.values()]


def _resample_together(series: Sequence[Series], draws: int, seed: int) -> list[SeriesDraws]:
    labels, multiplicities = distinct_units([each.table for each in series])
    kept = [Series(each.estimator, with_units(each.table, labels)) for each in series]
    places = [places_among(labels, each.table.clusters.distinct) for each in kept]
    step = draws_at_once(max(len(labels), *(len(each.table) for each in kept)))
    return draw_all(kept, places, _unit_counts(tuple(multiplicities.tolist()), seed, draws, step))


def _resample_crossed(series: Sequence[Series], draws: int, seed: int) -> list[SeriesDraws]:
    """Draws each sample by itself, and last their combinations. Each has this many draws, one block after another."""
    tables = [each.table for each in series]
    samples = []  # each has the member that each unit of each series belongs to
    for number in range(len(tables[0].samples)):
        labels = [table.samples[number].labels[table.clusters.first_rows] for table in tables]
        samples.append(Clusters(np.concatenate(labels)))
    samples.append(reduce(Clusters.crossed_with, samples))
    ends = np.cumsum([table.clusters.count for table in tables])[:-1]
    step = draws_at_once(sum(map(len, tables)))
    blocks = []
    for number, sample in enumerate(samples):
        counts = _unit_counts((1,) * sample.count, seed + number, draws, step)
        blocks.append(draw_all(series, np.split(sample.index, ends), counts))
    return [SeriesDraws.joined(each) for each in zip(*blocks, strict=True)]


def draws_at_once(width: int) -> int:
    """How many draws fit in memory together, if each has this many counts."""
    return max(1, _COUNTS_AT_ONCE // width)


def distinct_units(tables: Sequence[UnitTable]) -> tuple[Ints, Ints]:
    """One label for each kind of unit, and how many units are of that kind.

    Units are of a kind if they have the same rows in every table. Yes/no data have few kinds however many units they
    have, so a draw costs little.
    """
    labels = np.unique(np.concatenate([table.clusters.distinct for table in tables]))
    signatures = np.zeros(len(labels), dtype=np.uint64)
    for number, table in enumerate(tables):
        hashes = np.full(len(table), number + 1, dtype=np.uint64)
        for column in (*table.columns.values(), *filter(None, [table.weights])):
            # A number is hashed by its value, since its code depends on what other models answered.
            content = np.where(np.isnan(column.numbers), column.codes, column.numbers + 0.0)
            hashes = _mixed(_mixed(hashes) + content.view(np.uint64))
        np.add.at(signatures, np.searchsorted(labels, table.clusters.labels), hashes)
    _, firsts, multiplicities = np.unique(signatures, return_index=True, return_counts=True)
    return labels[firsts], multiplicities


def _mixed(bits: np.typing.NDArray[np.uint64]) -> np.typing.NDArray[np.uint64]:
    """SplitMix64's hash of each number."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def places_among(labels: Ints, wanted: Ints) -> Ints:
    """Where each wanted label stands among these."""
    order = np.argsort(labels)
    return order[np.searchsorted(labels[order], wanted)]


def with_units(table: UnitTable, labels: Ints) -> UnitTable:
    """The rows of these units."""
    return table.take(np.flatnonzero(np.isin(table.clusters.labels, labels)))


def _unit_counts(multiplicities: tuple[int, ...], seed: int, draws: int, step: int) -> Iterator[Floats]:
    """How often each kind of unit is drawn, for `step` draws at a time."""
    if draws <= step:
        return iter([_all_counts(multiplicities, seed, draws)])
    return _count_stream(multiplicities, seed, draws, step)


@lru_cache(maxsize=4)
def _all_counts(multiplicities: tuple[int, ...], seed: int, draws: int) -> Floats:
    """Simulations and what-if questions ask for the same counts again and again."""
    return next(_count_stream(multiplicities, seed, draws, draws))


def _count_stream(multiplicities: Sequence[int], seed: int, draws: int, step: int) -> Iterator[Floats]:
    random = np.random.RandomState(seed % 2**32)  # NumPy keeps this generator's stream the same for ever
    total = sum(multiplicities)
    kinds = len(multiplicities)
    kind_of_unit = np.repeat(np.arange(kinds), multiplicities)
    for start in range(0, draws, step):
        size = min(step, draws - start)
        if total > 8 * kinds:
            yield random.multinomial(total, np.array(multiplicities) / total, size=size).astype(float)
            continue
        picks = kind_of_unit[random.randint(total, size=(size, total), dtype=np.int64)]
        picks += np.arange(size)[:, None] * kinds
        yield np.bincount(picks.ravel(), minlength=size * kinds).reshape(size, kinds).astype(float)
