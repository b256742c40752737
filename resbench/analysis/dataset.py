"""A run's replies, scored set by set."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable, Sequence

from resbench.analysis.dependencies import unit_metrics
from resbench.analysis.method import Method
from resbench.analysis.tally import Catalogue, cluster_sets
from resbench.analysis.units import Scorer
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies
from resbench.plan.synthetic import no_answer, play


class Dataset:
    """Sets are numbered cluster by cluster, alike for every model."""

    def __init__(
        self, plan: Plan, replies: Sequence[Replies], ended: bool, see: Callable[[Conversation], None]
    ) -> None:
        self.plan, self.replies, self._ended = plan, replies, ended
        protocol, metrics = plan.protocol, unit_metrics(plan.protocol)
        self.method = Method(protocol, Catalogue(metrics))
        self.scenarios, self.repeats, self.cluster_of, self.starts = (array("i") for _ in range(4))
        for number, sets in enumerate(
            cluster_sets(plan, protocol.scoring.unit, len(protocol.scenarios.ids), protocol.repeats)
        ):
            self.starts.append(len(self.scenarios))
            for scenario, repeat in sets:
                self.scenarios.append(scenario)
                self.repeats.append(repeat)
                self.cluster_of.append(number)
        self.starts.append(len(self.scenarios))
        self.rows: list[array[int]] = []
        self.incomplete: list[list[int]] = []
        scorer = Scorer(plan, protocol, metrics)
        for model in range(len(protocol.models)):
            self._score(model, scorer, see)
        self.clusters = [self.cluster_numbers(self.method.catalogue, rows) for rows in self.rows]

    def _score(self, model: int, scorer: Scorer, see: Callable[[Conversation], None]) -> None:
        rows, incomplete = array("i"), []
        for index in range(len(self.scenarios)):
            conversations = self.conversations(model, index)
            for conversation in conversations:
                see(conversation)
            rows.append(self.method.catalogue.row_number(scorer.row(conversations)))
            if not all(conversation.answered for conversation in conversations):
                incomplete.append(index)
        self.rows.append(rows)
        self.incomplete.append(incomplete)

    def conversations(self, model: int, index: int) -> list[Conversation]:
        cells = self.plan.set_of(model, self.scenarios[index], self.repeats[index])
        return [conversation_of(self.plan, cell, self.replies, self._ended) for cell in cells]

    def cluster_numbers(self, catalogue: Catalogue, rows: Sequence[int]) -> list[int]:
        starts = self.starts
        return [catalogue.cluster_number(rows[starts[index] : starts[index + 1]]) for index in range(len(starts) - 1)]

    def exclusions(self, model: int) -> Counter[tuple[str | None, object]]:
        counts: Counter[tuple[str | None, object]] = Counter()
        for row, count in Counter(self.rows[model]).items():
            for entry in self.method.catalogue.rows[row][-1]:
                counts[entry] += count
        return counts


def conversation_of(plan: Plan, cell: Cell, replies: Sequence[Replies], ended: bool) -> Conversation:
    """In a run that was closed, a turn that was never run has failed."""
    conversation = Conversation(plan, cell, replies[cell.number])
    return play(plan, cell, no_answer, replies[cell.number]) if ended and conversation.pending else conversation
