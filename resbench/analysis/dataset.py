"""A run's replies, scored set by set."""

from __future__ import annotations

from array import array
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from resbench.analysis import cells
from resbench.analysis.cells import CellSummary, summarise
from resbench.analysis.diagnostics import AnswerHabits
from resbench.analysis.readings import readings_in
from resbench.analysis.scorer import Catalogue, Exclusions, Scorer, SetScore, planned_sets, sources_for
from resbench.analysis.tabulation import NONE, ScoredSets
from resbench.estimators.table import Ints
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies
from resbench.plan.steps import Steps

_MOST_KINDS = 10_000  # of cells that are remembered


@dataclass(frozen=True)
class ModelData:
    """What one model's replies came to. Each array has a line for each set."""

    sets: ScoredSets
    exclusions: Ints  # a number in the dataset's catalogue
    cells: np.typing.NDArray[np.int32]  # for each condition, a number in the dataset's catalogue of summaries, or NONE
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
        return [
            cells.conversation_of(self.plan, cell, self._replies[cell.number], self._ended, with_prompts=False)
            for cell in planned
        ]

    def _score(self, model: int) -> ModelData:
        conditions = range(len(self.plan.protocol.conditions))
        reader = _CellReader(self, self._replies, self._ended)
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
        )


@dataclass(slots=True)
class _CellKind:
    """Cells that have the same turns and the same replies."""

    conversation: Conversation  # of one of them
    summary: int
    likeness: Hashable
    count: int = 1


class _CellReader:
    """Follows one model's cells. Where a cell depends only on its turns and replies, equal ones are read once."""

    def __init__(self, dataset: Dataset, replies: Sequence[Replies], ended: bool) -> None:
        plan = dataset.plan
        self._dataset = dataset
        self._replies = replies
        self._ended = ended
        self._scenarios = len(plan.protocol.scenarios.ids)
        readings = {each.reading for each in readings_in(plan.protocol.scoring.unit_expressions(), plan.protocol)}
        self._can_share = plan.is_fixed and plan.protocol.presentation.is_plain
        self._can_share &= readings.isdisjoint({"input_tokens", "output_tokens", ""})
        self._kinds: dict[Hashable, _CellKind] = {}
        self._likenesses = Catalogue[Hashable]()
        self._habits = AnswerHabits(plan)

    def read(self, first: Cell, condition: int, steps: Steps) -> _CellKind:
        """The kind of the cell of this condition, in the set whose first cell is given."""
        number = first.number + condition * self._scenarios
        replies = self._replies[number]
        key = None
        if self._can_share:
            key = id(steps), *[(each.status, each.text, each.logprobs, each.parts) for each in replies]
            if kind := self._kinds.get(key):
                kind.count += 1
                return kind
        dataset = self._dataset
        cell = Cell(number, first.model, condition, first.scenario, first.repeat)
        conversation = cells.conversation_of(dataset.plan, cell, replies, self._ended, with_prompts=False)
        likeness = self._likenesses.number(dataset.scorer.likeness_of(conversation))  # a number is quicker to hash
        kind = _CellKind(conversation, dataset.summaries.number(summarise(conversation)), likeness)
        if key and len(self._kinds) < _MOST_KINDS:
            self._kinds[key] = kind
        else:
            self._habits.see(conversation)
        return kind

    def habits(self) -> AnswerHabits:
        """The habits of all the cells that were read. It ends the reading."""
        for kind in self._kinds.values():
            self._habits.see(kind.conversation, kind.count)
        self._kinds.clear()
        return self._habits
