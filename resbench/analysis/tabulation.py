"""Turns scored sets into the tables that estimators take."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from resbench.analysis.domains import Domains
from resbench.analysis.observations import Group, LeftOut, Observation, group_names
from resbench.analysis.readings import reads_replies
from resbench.analysis.scorer import Catalogue, ExpressionFailure, RowSource, Scorer
from resbench.estimators.base import Domain, Unit
from resbench.estimators.table import Clusters, Column, Floats, Ints, UnitTable, as_float
from resbench.protocol.analysis_plan import units_of_sets

REASONS: tuple[LeftOut, ...] = get_args(LeftOut)
NONE = -1  # in a column of codes
SWAP = "@swap"  # the grouping that says which arrangement of a permutation test a row belongs to

_FIELDS = ("group", "left_out", "condition", "round", "swap")


@dataclass(frozen=True)
class ScoredSets:
    """The sets of one model, or of all. Each array has an item for each set."""

    patterns: Mapping[RowSource, Ints]
    scenarios: Ints  # a simulation that draws a scenario twice gives each copy its own number
    repeats: Ints  # from 1
    models: Ints | None = None  # where there are several
    copied: Unit | None = None  # in a simulation: the unit that was drawn with replacement, if an expression names it
    copies: Ints | None = None  # tells its copies apart

    @staticmethod
    def pooled(models: Sequence[ScoredSets], source: RowSource) -> ScoredSets:
        """The sets of all these models, for one source."""
        copies = [each.copies for each in models if each.copies is not None]
        return ScoredSets(
            {source: np.concatenate([each.patterns[source] for each in models])},
            np.concatenate([each.scenarios for each in models]),
            np.concatenate([each.repeats for each in models]),
            np.repeat(np.arange(len(models)), [len(each.scenarios) for each in models]),
            models[0].copied,
            np.concatenate(copies) if copies else None,
        )


@dataclass(frozen=True)
class Rows:
    """Every row of a metric, those left out too. Each array has an item for each row, and NONE where it has none."""

    sets: Ints  # the row's place among the sets
    conditions: Ints
    rounds: Ints
    groups: Ints  # a place in `group_names`
    left_out: Ints  # a place in REASONS
    table: UnitTable  # a row that is left out has None in every column
    group_names: Sequence[str | None]


@dataclass(frozen=True)
class GroupRows:
    """The rows of one group that count, and how many were left out for each reason."""

    table: UnitTable
    left_out: Mapping[str, int]


@dataclass(frozen=True)
class Tabulation:
    """A metric's rows, group by group. Without `by`, the one group is None."""

    groups: Mapping[str | None, GroupRows]
    ungrouped: Mapping[str, int]  # rows left out before `by` could be read
    error: str | None = None  # an expression failed, so no row counts


class Tabulator:
    """Keeps one source's patterns as columns, and gathers the rows of any sets from them."""

    def __init__(self, source: RowSource, scorer: Scorer, domains: Domains, keys: Catalogue[str]) -> None:
        """`keys` numbers the units that expressions name, alike for every metric."""
        metric = source.metric
        self._source = source
        self._patterns = scorer.catalogues[source].values
        self._keys = keys
        self._repeats = scorer.protocol.repeats + 1
        self._conditions = len(scorer.plan.protocol.conditions) + 1
        self._models = len(scorer.plan.protocol.models)
        self._domains = dict(domains.of_variables(metric))
        if metric.weight:
            self._domains["@weight"] = Domain(low=0)
        self._levels = [Catalogue[Any]([*(domain.levels or ()), None]) for domain in self._domains.values()]
        self._level_numbers = [array("d") for _ in self._levels]
        possible = None
        if any(reads_replies(each, scorer.plan.protocol) for each in metric.by):
            possible = domains.possible_groups(metric)
        self._groups = Catalogue[Group](possible or ([] if metric.by else [()]))
        self._groups_always_listed = len(self._groups.values)
        self._cluster_expressions = metric.cluster_expressions()
        self._width = len(_FIELDS) + len(self._cluster_expressions) + len(self._levels)
        self._codes = array("i")  # `_width` numbers for each observation
        self._starts = array("q", [0])  # of each pattern's observations
        self._failures: dict[int, ExpressionFailure] = {}
        self._encoded: _Encoded | None = None

    def tabulate(self, sets: ScoredSets) -> Tabulation:
        """The tables of these sets."""
        rows = self.rows(sets)
        failure = self._failure_in(sets.patterns[self._source])
        counted = np.flatnonzero(rows.left_out == NONE) if failure is None else np.zeros(0, dtype=np.int64)
        left_out: dict[int, dict[str, int]] = {}
        if len(counted) < len(rows.sets) and failure is None:
            is_out = rows.left_out != NONE
            pairs = Counter(zip(rows.groups[is_out].tolist(), rows.left_out[is_out].tolist(), strict=True))
            for (group, reason), count in pairs.items():
                left_out.setdefault(group, {})[REASONS[reason]] = count
        groups: dict[str | None, GroupRows] = {}
        if not self._source.metric.by:
            table = rows.table if len(counted) == len(rows.sets) else rows.table.take(counted)
            groups[None] = GroupRows(table, left_out.get(0, {}))
        else:
            counted = counted[np.argsort(rows.groups[counted], kind="stable")]
            ends = np.searchsorted(rows.groups[counted], np.arange(len(rows.group_names) + 1))
            occurs = np.bincount(rows.groups + 1, minlength=len(rows.group_names) + 1)[1:] > 0
            occurs[: self._groups_always_listed] = True
            for group in np.flatnonzero(occurs).tolist():
                table = rows.table.take(counted[ends[group] : ends[group + 1]])
                groups[rows.group_names[group]] = GroupRows(table, left_out.get(group, {}))
        return Tabulation(groups, left_out.get(NONE, {}), failure.message if failure else None)

    def rows(self, sets: ScoredSets) -> Rows:
        """Every row of these sets, in their order."""
        encoded = self._encode()
        patterns = sets.patterns[self._source]
        starts = encoded.starts[patterns]
        sizes = encoded.starts[patterns + 1] - starts
        owners = np.repeat(np.arange(len(patterns)), sizes)
        offsets = np.repeat(starts - (sizes.cumsum() - sizes), sizes)
        fields = list(encoded.codes[:, offsets + np.arange(len(owners))].astype(np.int64))
        groups, left_out, conditions, rounds, swaps = fields[: len(_FIELDS)]
        keys = dict(zip(self._cluster_expressions, fields[len(_FIELDS) :], strict=False))

        def clusters(unit: Unit) -> Clusters:
            if unit.expression:
                labels = keys[unit.expression]
                if sets.copies is not None and sets.copied and sets.copied.name == unit.name:
                    labels = labels + (sets.copies[owners] << 32)
                return Clusters(labels)
            labels = sets.scenarios[owners]
            if unit.name != "scenario":
                labels = labels * self._repeats + sets.repeats[owners]
            if unit.name == "cell":
                labels = labels * self._conditions + conditions + 1
                if sets.models is not None:
                    labels = labels * self._models + sets.models[owners]
            return Clusters(labels)

        columns = {}
        for number, (name, domain) in enumerate(self._domains.items()):
            codes = fields[self._width - len(self._levels) + number]
            columns[name] = Column(codes, self._levels[number].values, encoded.level_numbers[number], domain)
        weights = columns.pop("@weight", None)
        metric = self._source.metric
        if self._source.test:
            table = UnitTable(columns, (clusters(units_of_sets(metric.units)[0]),), weights, {SWAP: Clusters(swaps)})
        else:
            groupings = {name: clusters(unit) for name, unit in metric.measure.groupings.items()}
            table = UnitTable(columns, tuple(map(clusters, metric.units)), weights, groupings)
        return Rows(owners, conditions, rounds, groups, left_out, table, encoded.group_names)

    def _failure_in(self, patterns: Ints) -> ExpressionFailure | None:
        if not self._failures:
            return None
        failed = patterns[np.isin(patterns, list(self._failures))]
        return self._failures[int(failed[0])] if len(failed) else None

    def _encode(self) -> _Encoded:
        """Takes in the patterns that were added since the last time."""
        known = len(self._starts) - 1
        if self._encoded and known == len(self._patterns):
            return self._encoded
        for number, pattern in enumerate(self._patterns[known:], known):
            if isinstance(pattern, ExpressionFailure):
                self._failures[number] = pattern
            else:
                for observation in pattern:
                    self._codes.extend(self._codes_of(observation))
            self._starts.append(len(self._codes) // self._width)
        for levels, numbers in zip(self._levels, self._level_numbers, strict=True):
            numbers.extend(map(as_float, levels.values[len(numbers) :]))
        self._encoded = _Encoded(
            np.array(self._codes).reshape(-1, self._width).T.copy(),
            np.array(self._starts),
            [np.array(numbers) for numbers in self._level_numbers],
            group_names(self._groups.values) if self._source.metric.by else [None],
        )
        return self._encoded

    def _codes_of(self, observation: Observation) -> list[int]:
        (condition, round_number, swap), group, keys, left_out, values = observation
        codes = [
            NONE if group is None else self._groups.number(group),
            NONE if left_out is None else REASONS.index(left_out),
            NONE if condition is None else condition,
            NONE if round_number is None else round_number,
            swap,
        ]
        codes += map(self._keys.number, keys)
        codes += map(Catalogue.number, self._levels, values or [None] * len(self._levels))
        return codes


@dataclass(frozen=True)
class _Encoded:
    """The patterns so far, as arrays."""

    codes: np.typing.NDArray[np.int32]  # a line for each field, with an item for each observation
    starts: Ints
    level_numbers: Sequence[Floats]
    group_names: Sequence[str | None]


def varying_samples(tables: Sequence[UnitTable]) -> list[int]:
    """The samples that count, by number. A crossed one does not if each table has one member of it, as under `by`."""
    samples = zip(*(table.samples for table in tables), strict=True)
    return [number for number, sample in enumerate(samples) if any(each.count > 1 for each in sample)] or [0]


def with_samples(table: UnitTable, numbers: Sequence[int]) -> UnitTable:
    """The table with only these of its samples."""
    if len(numbers) == len(table.samples):
        return table
    return replace(table, samples=tuple(table.samples[number] for number in numbers))
