"""A seeded bootstrap over units of inference."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from resbench.estimators.base import Domain, Estimate, Estimator, FitOptions
from resbench.estimators.inference import MIN_BOOTSTRAP_UNITS, Inference
from resbench.estimators.student import quasi_f
from resbench.estimators.table import Clusters, Floats, Ints, UnitTable

TOO_FEW_UNITS = f"a bootstrap needs {MIN_BOOTSTRAP_UNITS} or more units"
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
            values = self.estimator.resample(self.table, counts)
        return SeriesDraws(np.where(sizes > 0, values, np.nan), sizes)


@dataclass(frozen=True)
class SeriesDraws:
    """A series in each draw. NaN stands for null."""

    values: Floats
    sizes: Floats

    @staticmethod
    def joined(chunks: Sequence[SeriesDraws]) -> SeriesDraws:
        """All the draws of these."""
        return SeriesDraws(
            np.concatenate([each.values for each in chunks]), np.concatenate([each.sizes for each in chunks])
        )


def bootstrap_bounds(estimator: Estimator, table: UnitTable, options: FitOptions) -> Estimate | None:
    """An estimate that holds only `low` and `high`, or the reason for none. None if the draws do not vary."""
    series = [Series(estimator, table)]
    if count_units(series) < MIN_BOOTSTRAP_UNITS:
        return Estimate(reason=TOO_FEW_UNITS)
    draws = resample(series, min(estimator.inference.draws, options.most_draws), options.seed)
    limits = estimator.limits({name: column.domain for name, column in table.columns.items()})
    return percentile_bounds(draws[0].values, estimator.inference, series, limits)


def bootstrap_cost(tables: Sequence[UnitTable], inference: Inference, options: FitOptions) -> float:
    """Roughly the microseconds that a bootstrap takes."""
    rows = sum(map(len, tables))
    draws = min(inference.draws, options.most_draws) * (2 * len(tables[0].samples) - 1)
    return 500 + rows / 5 + draws * (0.1 + min(rows, 2000) / 200)


def count_units(series: Sequence[Series]) -> int:
    """How many units the series rest on together. Of crossed samples, it counts the largest."""
    samples = zip(*(each.table.samples for each in series), strict=True)
    return max((len(np.unique(np.concatenate([one.distinct for one in sample]))) for sample in samples), default=0)


def percentile_bounds(
    values: Floats, inference: Inference, series: Sequence[Series], limits: Domain
) -> Estimate | None:
    """An estimate that holds only `low` and `high`, or the reason for none. None if the draws do not vary."""
    defined = values[np.isfinite(values)]
    if len(defined) < (1 - inference.tail) * len(values):
        return Estimate(reason=f"it is undefined in {1 - len(defined) / len(values):.0%} of the bootstrap's draws")
    tail = inference.tail
    stretch = 1.0
    method = "percentile bootstrap"
    if (samples := len(series[0].table.samples)) > 1:
        blocks = np.split(values, samples + 1)
        stretch = _crossed_stretch(blocks, series, tail)
        defined = blocks[-1][np.isfinite(blocks[-1])]
        method = "bootstrap of crossed samples"
    elif inference.interval == "bootstrap":
        # Hesterberg's (2015) expansion: percentiles as far out as Student's t is, for the smallest sample read.
        units = min(each.table.clusters.count for each in series)
        if units < 2:
            return Estimate(reason="it reads a group that has one unit")
        # The draws of a smaller sample do not reach that far, so there the interval is stretched as well.
        reach = _student_reach(max(units, MIN_BOOTSTRAP_UNITS), tail)
        stretch = _student_reach(units, tail) / reach
        tail = float(ndtr(reach))
        method = "expanded percentile bootstrap"
    low, middle, high = np.quantile(defined, [tail, 0.5, 1 - tail]).tolist()
    low = max(limits.low, middle - stretch * (middle - low))
    high = min(limits.high, middle + stretch * (high - middle))
    scale = float(np.abs(defined).max())
    if high - low <= 1e-12 * max(scale, 1):
        return None
    # Rounding to the size of the draws turns the noise of a subtraction into 0.
    digits = 12 - max(0, math.ceil(math.log10(scale)))
    return Estimate(parts=inference.bounds(round(low, digits), round(high, digits)), method=method)


def _student_reach(units: int, tail: float) -> float:
    """Student's lower bound, in standard deviations of the bootstrap's draws."""
    return math.sqrt(units / (units - 1)) * float(stdtrit(units - 1, tail))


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
    for index, places in enumerate(np.split(units.index, np.cumsum([len(each) for each in labels])[:-1])):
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
    chunks = []
    for counts in _unit_counts(tuple(multiplicities.tolist()), seed, draws, step):
        chunks.append([each.draw(counts[:, place]) for each, place in zip(kept, places, strict=True)])
    return [SeriesDraws.joined(each) for each in zip(*chunks, strict=True)]


def _resample_crossed(series: Sequence[Series], draws: int, seed: int) -> list[SeriesDraws]:
    """Draws each sample by itself, and last their combinations. Each has this many draws, one block after another."""
    first_rows = [np.unique(each.table.clusters.index, return_index=True)[1] for each in series]
    members = []  # for each sample, the member that each unit of each series has
    for sample in zip(*(each.table.samples for each in series), strict=True):
        members.append(
            Clusters(np.concatenate([one.labels[rows] for one, rows in zip(sample, first_rows, strict=True)]))
        )
    members.append(reduce(Clusters.crossed_with, members))
    ends = np.cumsum([len(rows) for rows in first_rows])[:-1]
    step = draws_at_once(sum(len(each.table) for each in series))
    chunks = []
    for number, drawn in enumerate(members):
        places = np.split(drawn.index, ends)
        for counts in _unit_counts((1,) * drawn.count, seed + number, draws, step):
            chunks.append([each.draw(counts[:, place]) for each, place in zip(series, places, strict=True)])
    return [SeriesDraws.joined(each) for each in zip(*chunks, strict=True)]


def _crossed_stretch(blocks: Sequence[Floats], series: Sequence[Series], tail: float) -> float:
    """How much wider the quasi-F's interval is than that of the last block, which takes no account of the samples."""
    samples = zip(*(each.table.samples for each in series), strict=True)
    sizes = [max(2, min(one.count for one in sample)) for sample in samples]
    total = max(2, *(each.table.clusters.count for each in series))
    *variances, overall = (
        float(np.nanvar(block)) * n / (n - 1) for block, n in zip(blocks, [*sizes, total], strict=True)
    )
    if max(variances) <= 0 or overall <= 0:
        return 1.0
    residual = freedom = math.inf  # where one sample is nested in another
    if total > sum(sizes):
        explained = sum(variance * size for variance, size in zip(variances, sizes, strict=True))
        residual = max(0, (overall * total - explained) / (total - sum(sizes)))
        freedom = total - sum(sizes) + 1
    error = quasi_f(variances, [size - 1 for size in sizes], residual, freedom)
    return error.size * float(stdtrit(error.freedom, tail) / ndtri(tail)) / float(np.nanstd(blocks[-1]))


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
