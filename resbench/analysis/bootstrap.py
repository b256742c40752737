"""A seeded percentile bootstrap over clusters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from resbench.analysis.method import Method
from resbench.analysis.statistics import Bounds, tail, tidy
from resbench.analysis.tally import Values
from resbench.protocol.analysis_plan import MIN_BOOTSTRAP_UNITS, Metric

Draws = NDArray[np.float64]

_CHUNK = 2_000_000  # weights held at once


class Resampling:
    """Draws whole clusters once for several series, so that they stay paired."""

    def __init__(
        self, clusters: Mapping[tuple[Values, ...], int], kinds: Sequence[str], method: Method, metric: Metric
    ) -> None:
        # Sorted, and with nothing but these series in it, so that no other metric can change the draws.
        distinct = sorted((key, count) for key, count in clusters.items() if any(key))
        counts = tuple(count for _, count in distinct)
        self.draws, self.is_enough = min(metric.draws, method.most_draws), sum(counts) >= MIN_BOOTSTRAP_UNITS
        if not self.is_enough:
            return
        series = [_Series(kind, [key[index] for key, _ in distinct]) for index, kind in enumerate(kinds)]
        width = max(len(distinct), *(each.width for each in series))
        method.effort.spend(300 + self.draws * (0.1 + (min(sum(counts), 8 * len(counts)) + width * len(series)) / 200))
        seed, step = method.protocol.seed % 2**32, max(1, _CHUNK // width)
        weights: Iterable[Draws] = _weights(counts, seed, self.draws, step)
        if self.draws <= step:
            weights = [_few_weights(counts, seed, self.draws)]
        chunks = [[each.evaluate(chunk) for each in series] for chunk in weights]
        self.values = [np.concatenate([chunk[index][0] for chunk in chunks]) for index in range(len(series))]
        self.sizes = [np.concatenate([chunk[index][1] for chunk in chunks]) for index in range(len(series))]


def _weights(counts: Sequence[int], seed: int, draws: int, step: int) -> Iterator[Draws]:
    """How often each distinct cluster is drawn, for `step` draws at a time."""
    random = np.random.RandomState(seed)  # NumPy keeps this generator's stream the same for ever
    total, kinds = sum(counts), len(counts)
    owners = np.repeat(np.arange(kinds), counts)
    for start in range(0, draws, step):
        size = min(step, draws - start)
        if total > 8 * kinds:
            yield random.multinomial(total, np.array(counts) / total, size=size).astype(float)
        else:
            picks = owners[random.randint(total, size=(size, total), dtype=np.int64)] + np.arange(size)[:, None] * kinds
            yield np.bincount(picks.ravel(), minlength=size * kinds).reshape(size, kinds).astype(float)


@lru_cache(maxsize=2)
def _few_weights(counts: tuple[int, ...], seed: int, draws: int) -> Draws:
    """Simulations and what-if questions ask for the same ones again and again."""
    return next(_weights(counts, seed, draws, draws))


class _Series:
    def __init__(self, kind: str, clusters: Sequence[Values]) -> None:
        self._kind = kind
        self._sizes = np.array([len(values) for values in clusters], dtype=float)
        self._sums = np.array([float(sum(values)) for values in clusters])
        ranked = sorted(
            (float(value), index) for index, values in enumerate(clusters) for value in values if kind == "median"
        )
        self._ranked, self._owners = np.array([each[0] for each in ranked]), np.array([each[1] for each in ranked])
        self.width = len(ranked)

    def evaluate(self, weights: Draws) -> tuple[Draws, Draws]:
        """The value and n in each draw. NaN stands for null."""
        n = weights @ self._sizes
        with np.errstate(all="ignore"):
            if self._kind == "mean":
                value = weights @ (self._sums / np.maximum(self._sizes, 1)) / (weights @ (self._sizes > 0))
            elif self._kind == "median" and self.width:
                passed = weights[:, self._owners].cumsum(axis=1)
                lower, upper = ((passed > place[:, None]).argmax(axis=1) for place in ((n - 1) // 2, n // 2))
                value = (self._ranked[lower] + self._ranked[upper]) / 2
            else:
                value = weights @ self._sums / (n if self._kind == "rate" else 1)
        return np.where(n > 0, value, np.nan), n


def bounds_of_sample(method: Method, metric: Metric, clusters: Counter[Values]) -> Bounds:
    resampling = Resampling({(values,): count for values, count in clusters.items()}, [metric.kind], method, metric)
    return percentiles(resampling.values[0], metric) if resampling.is_enough else (None, None)


def percentiles(draws: Draws, metric: Metric) -> Bounds:
    alpha, finite = tail(metric.level, metric.alternative), draws[np.isfinite(draws)]
    if len(finite) < (1 - alpha) * len(draws):
        return None, None  # the undefined draws alone could fill a tail
    low, high = (tidy(round(float(each), 12)) + 0.0 for each in np.quantile(finite, [alpha, 1 - alpha]))
    if low == high:
        return None, None
    return None if metric.alternative == "less" else low, None if metric.alternative == "greater" else high
