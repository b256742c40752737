"""The simulations behind one answer of `power`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict

from resbench.analysis.dependencies import labels_need_draws, references_behind, references_in
from resbench.analysis.power import behaviours
from resbench.analysis.power.behaviours import Behaviour
from resbench.analysis.power.simulation import ACROSS_MODELS, BOOTSTRAP_DRAWS, Chances, Simulation, World
from resbench.plan.plan import Plan
from resbench.problems import UsageError
from resbench.protocol.design import MAX_CELLS
from resbench.protocol.model import Protocol
from resbench.text import Json, listing

_EFFORT = 2_500_000  # a few seconds
_MOST_RESPONDERS = 24


class Power(TypedDict):
    labels: Chances  # of the first model, with those across models
    models: dict[str, Chances]
    simulations: int
    simulation_error: float  # the largest standard error of any probability
    assumptions: list[str]
    never_reached: dict[str, list[str]]
    trivial_responders: dict[str, Chances]
    sweep: list[Json]


def check_options(
    protocol: Protocol, assumes: bool, is_like: bool, failure_rate: float, sizes: Sequence[int], simulations: int | None
) -> None:
    scoring = protocol.scoring
    if assumes == is_like:
        raise UsageError("give either --assume CONDITION=ACCURACY for each condition, or --like RUN")
    if not 0 <= failure_rate < 1 or (simulations is not None and simulations < 1):
        raise UsageError("--failure-rate must be from 0 to below 1, and --simulations 1 or more")
    if not (scoring.each_model.classifications or scoring.across_models.classifications):
        raise protocol.place.refuse("there are no classifications, so there is no label to simulate", "add one")
    if any(not 0 < size * len(protocol.conditions) * protocol.repeats <= MAX_CELLS for size in sizes):
        raise UsageError(f"--scenarios must give from 1 to {MAX_CELLS:,} cells")
    schemes = (scoring.each_model, scoring.across_models)
    named = [
        ref for scheme in schemes for rule in scheme.rule_expressions for ref in references_in(scoring, scheme, rule)
    ]
    read = dict.fromkeys(reference.metric for reference in references_behind(scoring, named))
    if sizes and (counts := [metric.name for metric in read if metric.measure.value_is == "count"]):
        raise UsageError(
            f"the rules compare counts ({listing(counts)}), whose thresholds fit only this number of scenarios;"
            " use rates to sweep"
        )


def estimate_power(
    plan: Plan,
    world: World,
    assumptions: list[str],
    failure_rate: float,
    scenarios: Sequence[int],
    simulations: int | None,
) -> Power:
    if failure_rate:
        failing = {
            name: (model, behaviours.with_failures(each, failure_rate))
            for name, (model, each) in world.behaviours.items()
        }
        world = replace(world, behaviours=failing)
    assumptions.append(
        f"Each turn fails for good with probability {failure_rate:g}." if failure_rate else "No further call fails."
    )
    if labels_need_draws(plan.protocol.scoring):
        assumptions.append(f"Each simulated bootstrap has at most {BOOTSTRAP_DRAWS:,} draws.")
    if scenarios:
        assumptions.append("The sweep reuses the scenarios as needed, and leaves the gate's thresholds as they are.")
    effort = _EFFORT / (1 + len(scenarios))
    main = _simulate(plan.protocol, world, None, simulations, effort)
    return Power(
        labels=main["labels"],
        models=main["models"],
        simulations=main["simulations"],
        simulation_error=main["simulation_error"],
        assumptions=assumptions,
        never_reached=_never_reached(main),
        trivial_responders=_trivial_responders(plan),
        sweep=[{"scenarios": size, **_simulate(plan.protocol, world, size, simulations, effort)} for size in scenarios],
    )


def _simulate(protocol: Protocol, world: World, size: int | None, simulations: int | None, effort: float) -> Json:
    simulation = Simulation(protocol, world, size)
    models = simulation.run(simulations, effort)
    runs = simulation.runs
    chances = [chance for model in models.values() for each in model.values() for chance in each.values()]
    across = {
        f"across_models.{name}" if name in protocol.scoring.each_model.classifications else name: each
        for name, each in models.pop(ACROSS_MODELS, {}).items()
    }
    error = max(math.sqrt(max(chance * (1 - chance), 1 / runs) / runs) for chance in chances or [0])
    return {
        "labels": {**next(iter(models.values())), **across},
        "models": models,
        "simulations": runs,
        "simulation_error": round(error, 5),
    }


def _never_reached(simulated: Json) -> dict[str, list[str]]:
    """By any model."""
    owners = [simulated["labels"], *simulated["models"].values()]
    return {
        name: [label for label in chances if not any(owner.get(name, {}).get(label) for owner in owners)]
        for name, chances in simulated["labels"].items()
    }


def _trivial_responders(plan: Plan) -> dict[str, Chances]:
    protocol = plan.protocol
    responders: dict[str, Behaviour] = {
        "always the first option": behaviours.always_first,
        "at random": behaviours.at_random,
    }
    if any(turn.ideal for turn in protocol.turns):
        for number, each in enumerate(protocol.conditions[:_MOST_RESPONDERS]):
            responders[f"always the ideal of {each.name}"] = behaviours.always_ideal_of(plan, number)
    found = {}
    for name, behaviour in responders.items():
        simulation = Simulation(protocol, World(plan, {name: (0, behaviour)}))
        chances = simulation.run(None if behaviour is behaviours.at_random else 1, _EFFORT / 8)[name]
        found[name] = {
            key: {label: chance for label, chance in each.items() if chance} for key, each in chances.items()
        }
    return found
