"""A metric's value and its parts, each computed only when it is read."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

from resbench.analysis import statistics
from resbench.analysis.statistics import Bounds
from resbench.analysis.tally import Sample
from resbench.expressions import Wrapped
from resbench.expressions.values import exact
from resbench.protocol.analysis_plan import Metric
from resbench.text import as_text

_MOST_DENOMINATORS = 500


class Parts(Wrapped):
    """`name` is its value, and `name.n` a part."""

    def __init__(self, value: Any = None, **parts: Any) -> None:
        self._value, self._parts = value, parts

    def unwrap(self) -> Any:
        return self._value

    def __getitem__(self, part: str) -> Any:
        return self._parts.get(part)


class Groups(Wrapped):
    """`name['key']` is one group, and `min(name)` reads them all."""

    def __init__(self, groups: Mapping[str, Any]) -> None:
        self.groups = groups

    def unwrap(self) -> Groups:
        return self

    def __getitem__(self, key: Any) -> Any:
        return self.groups.get(as_text(key))

    def __iter__(self) -> Iterator[Any]:
        return (group.unwrap() for group in self.groups.values())

    def __len__(self) -> int:
        return len(self.groups)


class Derived(Wrapped):
    """A metric of kind `value`."""

    def __init__(self, value: Any, bootstrap: Callable[[], Bounds]) -> None:
        self._value, self._bootstrap = value, bootstrap

    def unwrap(self) -> Any:
        return self._value

    @cached_property
    def _bounds(self) -> Bounds:
        return (None, None) if self._value is None else self._bootstrap()

    def __getitem__(self, part: str) -> Any:
        return self._bounds[1 if part == "high" else 0]


class Measure(Wrapped):
    """One group of a metric over units."""

    def __init__(
        self,
        metric: Metric,
        sample: Sample,
        bootstrap: Callable[[], Bounds],
        adjusted: Callable[[], float | None],
        infers: bool,
    ) -> None:
        self.sample, self._metric, self._clusters = sample, metric, sample.clusters
        self._bootstrap, self._adjusted, self._infers = bootstrap, adjusted, infers
        self.n = sum(len(values) * count for values, count in self._clusters.items())

    def unwrap(self) -> Any:
        return self._value

    def __getitem__(self, part: str) -> Any:
        if part == "n":
            return self.n
        if not self.n:
            return None
        if part in ("only_first", "only_second"):
            pair = (part == "only_first", part == "only_second")
            return sum(values.count(pair) * count for values, count in self._clusters.items())
        if not self._infers:
            return 0.5  # a dry run needs only a number, and is quicker without SciPy
        if part == "p_adjusted":
            return self._adjusted()
        if part != "p":
            return self._bounds[1 if part == "high" else 0]
        if self._metric.kind == "mean":
            return self._student[1]
        return statistics.mcnemar(self["only_first"], self["only_second"], self._metric.alternative)

    @cached_property
    def _value(self) -> Any:
        kind = self._metric.kind
        if not self.n:
            return None
        if kind == "mcnemar":
            return self["p"]
        if kind == "median":
            return self._median()
        if kind == "mean":
            return _total(self._cluster_means) / self._clusters.total()
        hits = sum(sum(values) * count for values, count in self._clusters.items())
        return hits if kind == "count" else Fraction(hits, self.n)

    @cached_property
    def _cluster_means(self) -> Counter[Any]:
        means: Counter[Any] = Counter()
        for values, count in self._clusters.items():
            means[exact(values[0]) if len(values) == 1 else _total(Counter(values)) / len(values)] += count
        return means

    def _median(self) -> Fraction:
        ranked = sorted((value, count) for values, count in self._clusters.items() for value in values)
        middle, passed = [], 0
        for value, count in ranked:
            middle += [value for place in ((self.n - 1) // 2, self.n // 2) if passed <= place < passed + count]
            passed += count
        return Fraction(sum(map(exact, middle)), 2)

    @cached_property
    def _student(self) -> tuple[Bounds, float | None]:
        mean, means, size = float(self._value), self._cluster_means, self._clusters.total()
        squares = sum((float(each) - mean) ** 2 * count for each, count in means.items()) if len(means) > 1 else 0
        return statistics.student(mean, squares / max(size - 1, 1), size, self._metric.level, self._metric.alternative)

    @cached_property
    def _bounds(self) -> Bounds:
        metric, size = self._metric, self._clusters.total()
        if metric.bootstrap:
            return self._bootstrap()
        if metric.kind == "mean":
            return self._student[0]
        return statistics.clopper_pearson(float(self._value * size), size, metric.level, metric.alternative)


def _total(numbers: Mapping[Any, int]) -> Fraction:
    """Exact, unless so many denominators occur that their common multiple would be huge."""
    numerators: dict[int, int] = {}
    for number, count in numbers.items():
        numerator, denominator = exact(number).as_integer_ratio()
        numerators[denominator] = numerators.get(denominator, 0) + numerator * count
    if len(numerators) > _MOST_DENOMINATORS:
        return Fraction(math.fsum(numerator / denominator for denominator, numerator in numerators.items()))
    common = math.lcm(*numerators)
    return Fraction(sum(numerator * (common // denominator) for denominator, numerator in numerators.items()), common)
