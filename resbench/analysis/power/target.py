"""Finds the smallest study that gives a label as often as is asked."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from resbench.analysis.effort import Allowance
from resbench.analysis.power.population import Size
from resbench.analysis.power.simulation import Budget, Simulation
from resbench.analysis.power.tally import Outcome, Tally
from resbench.problems import UsageError, suggest
from resbench.text import Json, listing

_MOST_CELLS = 200_000  # of one model, in the largest study that is tried
_MOST_GROWTH = 64
_CLEAR = 3  # standard errors from the target, at which a size is settled
_LOOK_EVERY = 25
_RESOLUTION = 0.02  # of the size


@dataclass(frozen=True)
class Probe:
    """What one size gave."""

    count: int  # of scenarios, or of repeats where the scenarios are fixed
    chance: float
    error: float


class Search:
    """Doubles the size until the target is met, and then halves the gap. It takes larger studies to be no worse."""

    def __init__(self, simulation: Simulation, outcome: Outcome, wanted: float, icc: float, budget: Budget) -> None:
        self._simulation = simulation
        self._outcome = outcome
        self._wanted = wanted
        self._icc = icc
        self._budget = budget
        self._planned = simulation.planned_size
        self.varies_repeats = simulation.population.pool.has_fixed_scenarios

    def smallest(self) -> tuple[Probe, bool]:
        """The smallest size that meets the target or else the largest that was tried, and whether it meets it."""
        planned = self._planned.repeats if self.varies_repeats else self._planned.scenarios
        cells_each = math.prod(self._size(1)) * len(self._simulation.protocol.conditions)
        most = max(planned, min(_MOST_GROWTH * planned, _MOST_CELLS // cells_each))
        too_small = 0
        enough = self._probe(planned)
        while enough.chance < self._wanted:
            if enough.count == most:
                return enough, False
            too_small = enough.count
            enough = self._probe(min(most, 2 * too_small))
        while enough.count - too_small > max(1, _RESOLUTION * enough.count):
            probe = self._probe((too_small + enough.count) // 2)
            if probe.chance >= self._wanted:
                enough = probe
            else:
                too_small = probe.count
        # The search favours a size that was lucky, so its figure comes from fresh studies.
        enough = self._confirm(enough.count)
        while enough.chance < self._wanted - enough.error and enough.count < most:
            enough = self._confirm(min(most, math.ceil(enough.count * (1 + 2 * _RESOLUTION))))
        return enough, enough.chance >= self._wanted - enough.error

    def _confirm(self, count: int) -> Probe:
        budget = replace(self._budget, effort=2 * self._budget.effort)
        tally = self._simulation.run(self._size(count), self._icc, budget)
        return Probe(count, tally.chance(self._outcome), tally.error)

    def _size(self, count: int) -> Size:
        return self._planned._replace(repeats=count) if self.varies_repeats else self._planned._replace(scenarios=count)

    def _probe(self, count: int) -> Probe:
        """Simulates until it is clear on which side of the target this size lies, or the budget ends."""
        tally = Tally()
        allowance = Allowance(self._simulation.effort, self._budget.effort)
        deviation = math.sqrt(self._wanted * (1 - self._wanted))
        for outcomes in self._simulation.studies(self._size(count), self._icc, self._budget):
            tally.add(outcomes)
            if tally.studies % _LOOK_EVERY == 0:
                gap = abs(tally.chance(self._outcome) - self._wanted)
                is_clear = gap > _CLEAR * deviation / math.sqrt(tally.studies)
                if is_clear or (tally.studies >= self._budget.least and allowance.left < 0):
                    break
        return Probe(count, tally.chance(self._outcome), deviation / math.sqrt(tally.studies))


def outcome_named(name: str, simulation: Simulation) -> Outcome:
    """The label that `--target` names, as [MODEL:][CLASSIFICATION.]LABEL. With no model it is the first's."""
    first = next(iter(simulation.population.subjects))
    known: dict[str, list[Outcome]] = {}
    for outcome in simulation.outcomes:
        model, classification, label = outcome
        prefixes = [""] if model in (None, first) else []
        prefixes.append("across_models." if model is None else f"{model}:")
        for prefix in prefixes:
            for spelling in (label, f"{classification}.{label}"):
                known.setdefault(prefix + spelling, []).append(outcome)
    if name not in known:
        plain = [each for each in known if ":" not in each and "." not in each]
        raise UsageError(f"--target {name}: there is no such label; {suggest(name, known if ':' in name else plain)}")
    if len(known[name]) > 1:
        exact = [each for each, outcomes in known.items() if len(outcomes) == 1 and outcomes[0] in known[name]]
        raise UsageError(f"--target {name}: several classifications give this label; write one of {listing(exact)}")
    return known[name][0]


def smallest_size(simulation: Simulation, outcome: Outcome, wanted: float, icc: float | None, budget: Budget) -> Json:
    """The smallest study that gives the label with the wanted chance, as an item of `targets`."""
    search = Search(simulation, outcome, wanted, icc or 0, budget)
    probe, is_met = search.smallest()
    return {
        **outcome._asdict(),
        "wanted": wanted,
        "icc": icc,
        "is_met": is_met,
        "repeats" if search.varies_repeats else "scenarios": probe.count,
        "probability": probe.chance,
        "simulation_error": round(probe.error, 5),
    }
