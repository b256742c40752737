"""The scope in which rules and `value` metrics are read: for one model, or across models."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from resbench.analysis import statistics
from resbench.analysis.dependencies import models_read
from resbench.analysis.measures import Derived, Groups, Measure
from resbench.analysis.method import Method
from resbench.analysis.statistics import Bounds
from resbench.analysis.tally import Sample, Tally, first_error
from resbench.analysis.units import check_size
from resbench.expressions import EvaluationError, Expression
from resbench.expressions.values import NUMBERS, show
from resbench.protocol.analysis_plan import UNDETERMINED, Metric, Scheme


class Verdict(NamedTuple):
    label: str
    rule: int | None  # None: the gate gave it


class Scope(Mapping[str, Any]):
    """Metrics and labels by name, each worked out when it is first read."""

    def __init__(self, method: Method, scheme: Scheme) -> None:
        self.method, self.scheme = method, scheme
        self.errors: list[str] = []
        self._known: dict[str, Any] = {"thresholds": method.protocol.scoring.thresholds}
        self._verdicts: dict[str, Verdict] = {}

    def __iter__(self) -> Iterator[str]:
        return iter([*self.scheme.metrics, *self.scheme.classifications])

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __getitem__(self, name: str) -> Any:
        if name not in self._known:
            if name in self.scheme.classifications:
                label = self.verdict(name).label
                self._known[name] = None if label == UNDETERMINED else label
            else:
                metric = self.scheme.metrics[name]
                self._known[name] = self._derive(metric) if metric.kind == "value" else self._measure(metric)
        return self._known[name]

    @property
    def gate_label(self) -> str | None:
        raise NotImplementedError

    def _measure(self, metric: Metric) -> Any:
        raise NotImplementedError

    def joint(self, members: Sequence[Reckoning]) -> Mapping[tuple[int, ...], int]:
        """How often each combination of these models' clusters occurs."""
        raise NotImplementedError

    def holds(self, expression: Expression) -> bool | None:
        value = self._evaluate(expression, bool, "true or false", "compare it with a threshold")
        return None if value is None else bool(value)

    def _evaluate(self, expression: Expression, wanted: Any, noun: str, fix: str) -> Any:
        self.method.effort.spend(6)
        try:
            value = check_size(expression(self))
            if value is not None and not isinstance(value, wanted):
                raise EvaluationError(
                    f"it gives {'groups' if isinstance(value, Groups) else show(value)}, not {noun}", fix
                )
        except EvaluationError as error:
            if self.method.dry_run:
                raise expression.refuse(error) from None
            self.errors.append(f"`{expression.source}`: {error}")
            return None
        return value

    def verdict(self, name: str) -> Verdict:
        if name not in self._verdicts:
            self._verdicts[name] = self._decide(name)
        return self._verdicts[name]

    def _decide(self, name: str) -> Verdict:
        if self.gate_label:
            return Verdict(self.gate_label, None)
        for index, rule in enumerate(self.scheme.classifications[name]):
            held = True if rule.when is None else self.holds(rule.when)
            if held is not False:
                return Verdict(rule.label if held else UNDETERMINED, index)
        raise AssertionError("a classification ends with otherwise")

    def labels(self) -> dict[str, str]:
        return {name: self.verdict(name).label for name in self.scheme.classifications}

    def _derive(self, metric: Metric) -> Derived:
        value = self._evaluate(metric.expressions[0], NUMBERS, "a number", "read one group, or use min() or max()")
        return Derived(value, partial(self._bootstrap_value, metric))

    def _bootstrap_value(self, metric: Metric) -> Bounds:
        if self.method.dry_run:
            return 0.5, 0.5
        from resbench.analysis.redrawing import bounds_of_value

        return bounds_of_value(self, metric)

    __hash__ = object.__hash__
    __eq__ = object.__eq__


class Reckoning(Scope):
    """One model."""

    def __init__(self, method: Method, tally: Tally, name: str = "") -> None:
        super().__init__(method, method.protocol.scoring.each_model)
        self.tally, self.name = tally, name
        self._samples: dict[str, dict[str | None, Sample]] = {}

    def samples(self, metric: Metric) -> dict[str | None, Sample]:
        if metric.name not in self._samples:
            catalogue = self.method.catalogue
            samples = catalogue.samples(self.tally, catalogue.column[metric.name])
            each = 4 + catalogue.widest if metric.kind in ("mean", "median") else 1 + catalogue.widest / 10
            self.method.effort.spend(8 * len(samples) + len(self.tally) * each * min(len(samples), 8))
            if error := first_error(samples):
                self.errors.append(f"metric '{metric.name}', {error}")
                samples = {group: Sample() for group in samples if group is not None}
            self._samples[metric.name] = samples
        return self._samples[metric.name]

    def _measure(self, metric: Metric) -> Measure | Groups:
        def measure(group: str | None, sample: Sample) -> Measure:
            bounds = partial(self._bootstrap_sample, metric, sample)
            return Measure(metric, sample, bounds, lambda: self._holm[metric.name, group], not self.method.dry_run)

        samples = self.samples(metric)
        if metric.by:
            return Groups({str(group): measure(group, sample) for group, sample in samples.items()})
        return measure(None, samples.get(None) or Sample())

    def _bootstrap_sample(self, metric: Metric, sample: Sample) -> Bounds:
        from resbench.analysis.bootstrap import bounds_of_sample

        return bounds_of_sample(self.method, metric, sample.clusters)

    @cached_property
    def _holm(self) -> dict[tuple[str, str | None], float | None]:
        family: dict[tuple[str, str | None], float | None] = {}
        for name in self.method.protocol.scoring.holm:
            groups = self[name].groups if isinstance(self[name], Groups) else {None: self[name]}
            family.update({(name, group): measure["p"] for group, measure in groups.items()})
        return dict(zip(family, statistics.holm(list(family.values())), strict=True))

    @cached_property
    def requirements(self) -> list[bool | None]:
        return [self.holds(requirement) for requirement in self.method.protocol.scoring.requirements]

    @property
    def gate_label(self) -> str | None:
        gate = self.method.protocol.scoring.gate
        return gate.label if gate and not all(self.requirements) else None

    def joint(self, members: Sequence[Reckoning]) -> Mapping[tuple[int, ...], int]:
        return {(cluster,): count for cluster, count in self.tally.items() if count}


class Comparison(Scope):
    """Across models. `clusters` lists each model's clusters in the same order, which pairs them."""

    def __init__(self, method: Method, clusters: Mapping[str, Sequence[int]]) -> None:
        super().__init__(method, method.protocol.scoring.across_models)
        self._clusters = clusters
        method.effort.spend(sum(map(len, clusters.values())) / 5)
        wanted = models_read(self.scheme)
        self.absent = [name for name in wanted if name not in clusters]
        self._members = {name: Reckoning(method, Counter(clusters[name]), name) for name in wanted if name in clusters}
        self._known["models"] = None if self.absent or self.gate_label else self._members

    @property
    def gate_label(self) -> str | None:
        return next(filter(None, (member.gate_label for member in self._members.values())), None)

    @property
    def gated(self) -> list[str]:
        """The models that are read and did not pass the gate."""
        return [name for name, member in self._members.items() if member.gate_label]

    def joint(self, members: Sequence[Reckoning]) -> Mapping[tuple[int, ...], int]:
        return Counter(zip(*(self._clusters[member.name] for member in members), strict=True))
