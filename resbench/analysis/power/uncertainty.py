"""How far the chances could move if the pilot had drawn other scenarios."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from resbench.analysis.power.simulation import Budget, Outcome, Simulation

LEVEL = 0.8
PILOTS = 40

_LEAST_STUDIES = 10  # from each resampled pilot


class ChanceRange(NamedTuple):
    """Where the chance of a label lies for the middle LEVEL of resampled pilots."""

    low: float
    high: float


def pilot_ranges(simulation: Simulation, studies: int, outcomes: list[Outcome]) -> dict[Outcome, ChanceRange]:
    """Resamples the pilot, and simulates from each resampling. `studies` are shared out among them."""
    each = max(_LEAST_STUDIES, studies // PILOTS)
    lines = []
    for _ in range(PILOTS):
        population = simulation.population.resampled(simulation.random)
        tally = simulation.run(simulation.planned_size, 0, Budget(each, each), population)
        lines.append([tally.chance(outcome) for outcome in outcomes])
    chances = np.array(lines)
    # Part of the spread comes from simulating only so many studies, and is taken out.
    noise = (chances * (1 - chances)).mean(axis=0) / (each - 1)
    real = np.sqrt(np.clip(1 - noise / np.maximum(chances.var(axis=0, ddof=1), 1e-12), 0, 1))
    chances = chances.mean(axis=0) + real * (chances - chances.mean(axis=0))
    lows, highs = np.quantile(chances, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0).round(4).tolist()
    return dict(zip(outcomes, map(ChanceRange, lows, highs), strict=True))
