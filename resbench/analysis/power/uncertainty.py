"""How far the chances could move if the pilot had drawn other scenarios."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from resbench.analysis.power.simulation import Budget, Simulation
from resbench.analysis.power.tally import Layout, Outcome, Tally
from resbench.estimators.table import Floats
from resbench.text import Json

_LEVEL = 0.8
_PILOTS = 40
_LEAST_STUDIES = 10  # from each resampled pilot


def pilot_ranges(simulation: Simulation, tally: Tally, layout: Layout) -> Json:
    """Where each label's chance lies for most resamplings of the pilot. `tally` is that of the pilot itself."""
    outcomes = layout.outcomes([tally])
    chances = _resampled_chances(simulation, outcomes, max(_LEAST_STUDIES, tally.studies // _PILOTS))
    ends = np.quantile(chances, [(1 - _LEVEL) / 2, (1 + _LEVEL) / 2], axis=0).round(4)
    ranges = {}
    for outcome, (low, high) in zip(outcomes, ends.T.tolist(), strict=True):
        ranges[outcome] = {"low": min(low, tally.chance(outcome)), "high": max(high, tally.chance(outcome))}
    return {"units": simulation.population.pool.units, "level": _LEVEL, **layout.arrange(outcomes, ranges.get)}


def _resampled_chances(simulation: Simulation, outcomes: Sequence[Outcome], studies: int) -> Floats:
    """A line for each resampling of the pilot, from so many studies each."""
    lines = []
    for _ in range(_PILOTS):
        population = simulation.population.resampled(simulation.random)
        tally = simulation.run(simulation.planned_size, 0, Budget(studies, studies), population)
        lines.append([tally.chance(outcome) for outcome in outcomes])
    chances = np.array(lines)
    # Part of the spread comes from simulating only so many studies, and is taken out.
    noise = (chances * (1 - chances)).mean(axis=0) / (studies - 1)
    real = np.sqrt(np.clip(1 - noise / np.maximum(chances.var(axis=0, ddof=1), 1e-12), 0, 1))
    return np.asarray(chances.mean(axis=0) + real * (chances - chances.mean(axis=0)))
