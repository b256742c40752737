"""Counts of the labels that simulated studies got, and the shape in which `power` gives them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from resbench.protocol.model import Protocol
from resbench.text import Json

Chances = dict[str, dict[str, float]]  # by classification and label


class Outcome(NamedTuple):
    """A label that a simulated study can get."""

    model: str | None  # None across models
    classification: str
    label: str


@dataclass
class Tally:
    """How often each label was given."""

    studies: int = 0
    counts: Counter[Outcome] = field(default_factory=Counter)

    def add(self, outcomes: Sequence[Outcome]) -> None:
        """Counts one more study."""
        self.studies += 1
        for outcome in outcomes:
            self.counts[outcome] += 1

    def chance(self, outcome: Outcome) -> float:
        """The share of studies that gave this label."""
        return self.counts[outcome] / self.studies

    @property
    def error(self) -> float:
        """The largest standard error of any chance."""
        variances = [chance * (1 - chance) for chance in map(self.chance, self.counts)]
        return math.sqrt(max([*variances, 1 / self.studies]) / self.studies)


class Layout:
    """Arranges a figure for each label as the result has them: by model, classification and label."""

    def __init__(self, protocol: Protocol, outcomes: Sequence[Outcome]) -> None:
        self._own_names = protocol.scoring.each_model.classifications
        self._outcomes = outcomes

    def outcomes(self, tallies: Iterable[Tally]) -> list[Outcome]:
        """The protocol's labels, and any other that was given."""
        return list(dict.fromkeys([*self._outcomes, *(outcome for tally in tallies for outcome in tally.counts)]))

    def arrange(self, outcomes: Iterable[Outcome], figure: Callable[[Outcome], Any]) -> Json:
        """The keys `models`, and `labels` for the first model with those across models."""
        models: Json = {}
        across: Json = {}
        for outcome in outcomes:
            owner = across if outcome.model is None else models.setdefault(outcome.model, {})
            owner.setdefault(self._name(outcome), {})[outcome.label] = figure(outcome)
        of_first: Json = next(iter(models.values()), {})
        return {"labels": {**of_first, **across}, "models": models}

    def columns(self, iccs: Sequence[float | None], tallies: Sequence[Tally]) -> list[Json]:
        """The chances at each correlation."""
        columns = []
        for icc, tally in zip(iccs, tallies, strict=True):
            chances = self.arrange(self.outcomes([tally]), tally.chance)
            error = round(tally.error, 5)
            columns.append({"icc": icc, **chances, "simulations": tally.studies, "simulation_error": error})
        return columns

    def never_reached(self, tallies: Sequence[Tally]) -> dict[str, list[str]]:
        """The labels that no model got in any simulation."""
        reached = {(self._name(outcome), outcome.label) for tally in tallies for outcome in tally.counts}
        never: dict[str, list[str]] = {self._name(outcome): [] for outcome in self._outcomes}
        for name, label in dict.fromkeys((self._name(outcome), outcome.label) for outcome in self._outcomes):
            if (name, label) not in reached:
                never[name].append(label)
        return never

    def _name(self, outcome: Outcome) -> str:
        """The classification's name, with a prefix if each model has one of that name too."""
        if outcome.model is None and outcome.classification in self._own_names:
            return f"across_models.{outcome.classification}"
        return outcome.classification
