"""The labels that a run would have had with some sets answered otherwise."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from resbench.analysis.dataset import Dataset
from resbench.analysis.dependencies import label_metrics
from resbench.analysis.domains import last_turns
from resbench.analysis.estimation import Estimation
from resbench.analysis.evaluation import Labels
from resbench.analysis.readings import course_paths, readings_in, turns_meant
from resbench.analysis.scorer import sources_for_labels
from resbench.plan.conversation import Conversation
from resbench.protocol.presentation import Turn
from resbench.protocol.references import reads_transcript, turn_references

Patterns = tuple[int, ...]  # what a set gives to each source that labels read


class SetKey(NamedTuple):
    """One set of a run."""

    model: int
    number: int


Changes = Mapping[SetKey, Patterns]


class Question(NamedTuple):
    """Whose labels are asked about."""

    model: str | None  # None for those across models
    members: Sequence[int]  # the models whose replies they rest on


class WhatIf:
    """Scores only what labels read, so that changes which no label can see fall together."""

    def __init__(self, dataset: Dataset, estimation: Estimation) -> None:
        protocol = dataset.plan.protocol
        self.dataset = dataset
        self.plan = dataset.plan
        self.scorer = dataset.scorer.narrowed(sources_for_labels(protocol))
        self._estimation = estimation.narrowed(self.scorer, label_metrics(protocol.scoring))
        self.effort = self._estimation.effort
        self._steering = {each.turn for each in turn_references(protocol.presentation.parts(), protocol.turns)}
        if reads_transcript(protocol.presentation.parts(), protocol.turns):
            self._steering.update(turn.name for turn in protocol.turns if not turn.judge)
        self._costs: dict[str | None, float] = {}
        self._readings: defaultdict[Turn, set[str]] = defaultdict(set)
        expressions = [each for source in self.scorer.sources for each in source.metric.row_expressions()]
        expressions += protocol.scoring.exclude.values()
        last = last_turns(self.plan)
        for reference in readings_in(expressions, protocol):
            for turn in turns_meant(reference, last, protocol):
                self._readings[turn].add(reference.reading or "answer")
        for path in course_paths(expressions, protocol):
            if "state" in path or "transcript" in path:  # any reply may have gone into these
                for turn in protocol.turns:
                    self._readings[turn].add("answer" if "state" in path else "text")

    def readings_of(self, turn: Turn) -> set[str]:
        """The readings of this turn that labels rest on."""
        return self._readings[turn]

    def steers(self, turn: Turn) -> bool:
        """Whether a reply to this turn can change what happens later in its cell."""
        return turn.name in self._steering or bool(turn.tools)

    def patterns_of_model(self, model: int) -> np.typing.NDArray[np.int64]:
        """What each of a model's sets really gave, a line for each."""
        sets = self.dataset.models[model].sets
        columns = [sets.patterns[source] for source in self.scorer.sources]
        return np.column_stack(columns or [np.zeros_like(sets.scenarios)])

    def actual(self, key: SetKey) -> Patterns:
        """What a set really gave."""
        patterns = self.dataset.models[key.model].sets.patterns
        return tuple(int(patterns[source][key.number]) for source in self.scorer.sources)

    def score(self, conversations: Sequence[Conversation]) -> Patterns:
        """What a set would give with these conversations."""
        self.effort.spend(self.scorer.cost(conversations))
        return self.scorer.score(conversations).patterns

    def cost(self, question: Question) -> float:
        """The effort of working out its labels once. Where the run is far too large for that, it is a guess."""
        least = len(self.dataset.scenarios) * len(self.scorer.sources) * len(question.members) / 10
        if question.model not in self._costs and least < 200_000:
            before = self.effort.spent
            self.labels(question, {})
            self._costs[question.model] = self.effort.spent - before
        return max(least, self._costs.get(question.model, 0))

    def labels(self, question: Question, changes: Changes, names: Sequence[str] | None = None) -> Labels:
        """The labels after these changes: of the named classifications, or of all."""
        sources = self.scorer.sources
        models = [each.sets for each in self.dataset.models]
        self.effort.spend(10 + len(changes) * len(sources) / 4)
        for model in {key.model for key in changes}:
            patterns = {source: models[model].patterns[source].copy() for source in sources}
            for key, changed in changes.items():
                if key.model == model:
                    for source, pattern in zip(sources, changed, strict=True):
                        patterns[source][key.number] = pattern
            models[model] = replace(models[model], patterns=patterns)
        by_name = {model.name: sets for model, sets in zip(self.plan.protocol.models, models, strict=True)}
        with self._estimation.trial(by_name) as study:
            evaluation = study.of(question.model)
            return evaluation.labels() if names is None else {name: evaluation.verdict(name).label for name in names}
