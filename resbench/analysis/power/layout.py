"""The shape in which `power` gives its figures."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from resbench.analysis.power.simulation import Outcome, Tally
from resbench.protocol.model import Protocol
from resbench.text import Json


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
            model, _, label = outcome
            owner = across if model is None else models.setdefault(model, {})
            owner.setdefault(self._name(outcome), {})[label] = figure(outcome)
        return {"labels": {**next(iter(models.values()), {}), **across}, "models": models}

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
        reached = {(self._name(outcome), outcome[2]) for tally in tallies for outcome in tally.counts}
        never: dict[str, list[str]] = {self._name(outcome): [] for outcome in self._outcomes}
        for name, label in dict.fromkeys((self._name(outcome), outcome[2]) for outcome in self._outcomes):
            if (name, label) not in reached:
                never[name].append(label)
        return never

    def _name(self, outcome: Outcome) -> str:
        model, name, _ = outcome
        return f"across_models.{name}" if model is None and name in self._own_names else name
