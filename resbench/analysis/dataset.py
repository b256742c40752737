"""A run's replies, scored set by set."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resbench.analysis import cells
from resbench.analysis.cell_reader import CellReader
from resbench.analysis.cells import CellSummary
from resbench.analysis.diagnostics import AnswerHabits, ToolErrors
from resbench.analysis.scorer import Catalogue, Exclusions, Scorer, SetScore, planned_sets, sources_for
from resbench.analysis.tabulation import NONE, ScoredSets
from resbench.estimators.table import Ints
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Plan
from resbench.plan.readings import Replies


@dataclass(frozen=True)
class ModelData:
    """What one model's replies came to. Each array has a line for each set."""

    sets: ScoredSets
    exclusions: Ints  # a number in the dataset's catalogue
    cells: np.typing.NDArray[np.int32]  # for each condition, a number in the dataset's catalogue of summaries, or NONE
    habits: AnswerHabits
    tool_errors: ToolErrors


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
        return [
            cells.conversation_of(self.plan, cell, self._replies[cell.number], self._ended, with_prompts=False)
            for cell in planned
        ]

    def _score(self, model: int) -> ModelData:
        conditions = range(len(self.plan.protocol.conditions))
        reader = CellReader(self.scorer, self.summaries, self._replies, self._ended)
        scores = Catalogue[SetScore]()
        score_of_set = array("i")
        summaries = array("i")
        cell_at = self.plan.cell_at
        steps_at = self.plan.rendering.steps
        for scenario, repeat in zip(self.scenarios.tolist(), self.repeats.tolist(), strict=True):
            first = cell_at(model, 0, scenario, repeat)
            conversations = {}
            likenesses = []
            for condition in conditions:
                if steps := steps_at(condition, scenario, repeat):
                    kind = reader.read(first, condition, steps)
                    conversations[condition] = kind.conversation
                    likenesses.append((condition, kind.likeness))
                    summaries.append(kind.summary)
                else:
                    summaries.append(NONE)
            score_of_set.append(scores.number(self.scorer.score_alike(first, conversations, tuple(likenesses))))
        numbers = np.asarray(score_of_set)
        table = np.array([each.patterns for each in scores.values], dtype=np.int64)
        patterns = {source: table[numbers, column] for column, source in enumerate(self.scorer.sources)}
        exclusions = np.array([self.exclusions.number(each.exclusions) for each in scores.values])
        return ModelData(
            ScoredSets(patterns, self.scenarios, self.repeats),
            exclusions[numbers],
            np.asarray(summaries).reshape(-1, len(conditions)),
            reader.habits(),
            reader.tool_errors,
        )
