"""A run's replies, scored set by set."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resbench.analysis import cells
from resbench.analysis.cells import CellSummary, summarise
from resbench.analysis.diagnostics import AnswerHabits
from resbench.analysis.scorer import Catalogue, Exclusions, Scorer, planned_sets, sources_for
from resbench.analysis.tabulation import NONE, ScoredSets
from resbench.estimators.table import Ints
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies


@dataclass(frozen=True)
class ModelData:
    """What one model's replies came to. Each array has a line for each set."""

    sets: ScoredSets
    exclusions: Ints  # a number in the dataset's catalogue
    cells: Ints  # for each condition, a number in the dataset's catalogue of summaries, or NONE
    habits: AnswerHabits


class Dataset:
    """Every set of a run. Sets are numbered by scenario and then repeat, alike for every model."""

    def __init__(self, plan: Plan, replies: Sequence[Replies], ended: bool = True) -> None:
        """`replies` has each cell's, by its number. If `ended`, a turn that was never run has failed."""
        protocol = plan.protocol
        self.plan = plan
        self.scorer = Scorer(plan, protocol, sources_for(protocol, protocol.scoring.metrics))
        self.summaries = Catalogue[CellSummary]()
        self.exclusions = Catalogue[Exclusions]()
        self._replies = replies
        self._ended = ended
        places = np.fromiter(planned_sets(plan, len(protocol.scenarios.ids), protocol.repeats), dtype=(np.int64, 2))
        self.scenarios: Ints = places[:, 0].copy()
        self.repeats: Ints = places[:, 1].copy()
        self.models = [self._score(model) for model in range(len(protocol.models))]

    def conversations(self, model: int, index: int) -> list[Conversation]:
        """Those of one set."""
        planned = self.plan.set_of(model, int(self.scenarios[index]), int(self.repeats[index]))
        return [cells.conversation_of(self.plan, cell, self._replies[cell.number], self._ended) for cell in planned]

    def _score(self, model: int) -> ModelData:
        conditions = len(self.plan.protocol.conditions)
        patterns = array("q")
        exclusions = array("q")
        summaries = array("q", [NONE]) * (len(self.scenarios) * conditions)
        habits = AnswerHabits(self.plan)
        for index in range(len(self.scenarios)):
            conversations = self.conversations(model, index)
            for conversation in conversations:
                habits.see(conversation)
                summary = self.summaries.number(summarise(conversation))
                summaries[index * conditions + conversation.cell.condition] = summary
            score = self.scorer.score(conversations)
            patterns.extend(score.patterns)
            exclusions.append(self.exclusions.number(score.exclusions))
        columns = np.asarray(patterns).reshape(len(self.scenarios), len(self.scorer.sources)).T
        sets = ScoredSets(dict(zip(self.scorer.sources, columns, strict=True)), self.scenarios, self.repeats)
        return ModelData(sets, np.asarray(exclusions), np.asarray(summaries).reshape(-1, conditions), habits)


def conversation_of(plan: Plan, cell: Cell, replies: Sequence[Replies], ended: bool) -> Conversation:
    """The cell as a run's replies leave it."""
    return cells.conversation_of(plan, cell, replies[cell.number], ended)
