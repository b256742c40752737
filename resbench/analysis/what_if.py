"""The labels that a run would have had with some sets answered otherwise."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from resbench.analysis.dataset import Dataset
from resbench.analysis.dependencies import label_metrics
from resbench.analysis.method import Method
from resbench.analysis.reckoning import Comparison, Reckoning, Scope
from resbench.analysis.tally import Catalogue
from resbench.analysis.units import Scorer, reads_of
from resbench.plan.conversation import Conversation
from resbench.protocol.presentation import Turn

SetKey = tuple[int, int]  # a model, and a set's number
Changes = Mapping[SetKey, int]  # the row that each changed set gives
Labels = dict[str, str]


class WhatIf:
    """Keeps only the metrics that labels read, so that changes which no label can see fall together."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.plan = dataset, dataset.plan
        protocol, full = dataset.plan.protocol, dataset.method.catalogue
        metrics = label_metrics(protocol)
        self.catalogue = Catalogue(metrics)
        self._method, self._scorer = Method(protocol, self.catalogue), Scorer(self.plan, protocol, metrics)
        columns = [*(full.column[metric.name] for metric in metrics), -1]
        narrowed = [self.catalogue.row_number(tuple(row[column] for column in columns)) for row in full.rows]
        self.rows = [[narrowed[row] for row in rows] for rows in dataset.rows]
        self._clusters = [dataset.cluster_numbers(self.catalogue, rows) for rows in self.rows]
        self._tallies = [Counter(clusters) for clusters in self._clusters]
        expressions = [*(part for metric in metrics for part in metric.parts()), *protocol.scoring.exclude.values()]
        self._reads = reads_of(expressions, protocol)
        self._last_turns = {steps[-1].turn.name for layouts in self.plan.rendering.layouts for steps in layouts}
        self.effort = self._method.effort

    def fields_read(self, turn: Turn) -> set[str]:
        is_last = turn.name in self._last_turns or any(each.reacts for each in self.plan.protocol.turns)
        return {read.field for read in self._reads if read.turn == turn.name or (read.turn is None and is_last)}

    def row(self, conversations: Sequence[Conversation]) -> int:
        self.effort.spend(self._scorer.cost(conversations))
        return self.catalogue.row_number(self._scorer.row(conversations))

    def scope(self, model: int | None, changes: Changes) -> Scope:
        """`model` is None for the labels across models."""
        changed = self._changed_clusters(changes)
        self.effort.spend(10 + len(changed) * (2 + self.catalogue.widest / 4))
        if model is not None:
            tally = self._tallies[model].copy()
            for (_, index), cluster in changed.items():
                tally[self._clusters[model][index]] -= 1
                tally[cluster] += 1
            return Reckoning(self._method, +tally)
        clusters = [list(each) for each in self._clusters]
        for (owner, index), cluster in changed.items():
            clusters[owner][index] = cluster
        names = (each.name for each in self.plan.protocol.models)
        return Comparison(self._method, dict(zip(names, clusters, strict=True)))

    def _changed_clusters(self, changes: Changes) -> dict[tuple[int, int], int]:
        starts, changed = self.dataset.starts, {}
        for model, index in {(model, self.dataset.cluster_of[number]) for model, number in changes}:
            sets = range(starts[index], starts[index + 1])
            rows = [changes.get((model, number), self.rows[model][number]) for number in sets]
            changed[model, index] = self.catalogue.cluster_number(rows)
        return changed
