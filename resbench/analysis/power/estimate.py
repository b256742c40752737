"""The simulations behind one answer of `power`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from resbench.analysis.dependencies import labels_need_draws, references_behind, rule_references
from resbench.analysis.power import behaviours
from resbench.analysis.power.pilot import Pilot
from resbench.analysis.power.population import Population, Subject, has_fixed_scenarios, sampled_unit
from resbench.analysis.power.simulation import BOOTSTRAP_DRAWS, Budget, Simulation
from resbench.analysis.power.sources import assumed_population, caveats, pilot_population
from resbench.analysis.power.tally import Chances, Layout, Tally
from resbench.analysis.power.target import outcome_named, smallest_size
from resbench.analysis.power.uncertainty import pilot_ranges
from resbench.plan.plan import Plan
from resbench.problems import UsageError
from resbench.protocol.design import MAX_CELLS
from resbench.protocol.model import Protocol
from resbench.text import Json, listing

_ICCS = (0.0, 0.3, 0.6)
_EFFORT = 3_000_000  # a few seconds
_LEAST_STUDIES = 100
_MOST_RESPONDERS = 24


@dataclass(frozen=True)
class PowerOptions:
    """What `power` is asked."""

    assume: Mapping[str, float] = field(default_factory=dict)
    mapping: Mapping[str, str] = field(default_factory=dict)  # a condition of the pilot, for each of the protocol
    icc: float | None = None
    failure_rate: float = 0
    scenarios: Sequence[int] = ()  # other sizes to try
    target: Mapping[str, float] = field(default_factory=dict)  # the chance that is wanted for each label
    simulations: int | None = None


class Power(TypedDict):
    """What `power` found. The first five keys are those of the first item of `by_icc`."""

    icc: float | None  # None where a pilot gives the dependence
    labels: Chances  # of the first model, with those across models
    models: dict[str, Chances]
    simulations: int
    simulation_error: float  # the largest standard error of any probability
    by_icc: list[Json]
    pilot: Json | None
    assumptions: list[str]
    caveats: list[str]  # why the figures may be far off
    never_reached: dict[str, list[str]]
    trivial_responders: dict[str, Chances]
    sweep: list[Json]
    targets: list[Json]


def check_options(protocol: Protocol, options: PowerOptions, has_pilot: bool) -> None:
    """Refuses options that cannot be used, before any run is read."""
    scoring = protocol.scoring
    if not (options.assume or has_pilot):
        raise UsageError("give either --assume CONDITION=ACCURACY for each condition, or --like RUN, or both")
    if options.mapping and not has_pilot:
        raise UsageError("--map names the conditions of an earlier run; add --like RUN")
    if options.icc is not None and has_pilot:
        raise UsageError("with --like, that run says how much scenarios differ; remove --icc")
    if not 0 <= options.failure_rate < 1 or not 0 <= (options.icc or 0) < 1:
        raise UsageError("--failure-rate and --icc must be from 0 to below 1")
    if options.simulations is not None and options.simulations < 1:
        raise UsageError("--simulations must be 1 or more")
    if not all(0 < chance < 1 for chance in options.target.values()):
        raise UsageError("--target needs a probability above 0 and below 1, as LABEL=0.8")
    if not (scoring.each_model.classifications or scoring.across_models.classifications):
        raise protocol.place.refuse("there are no classifications, so there is no label to simulate", "add one")
    if any(not 0 < size * len(protocol.conditions) * protocol.repeats <= MAX_CELLS for size in options.scenarios):
        raise UsageError(f"--scenarios must give from 1 to {MAX_CELLS:,} cells")
    if (options.scenarios or options.target) and (counts := _counts_in_rules(protocol)):
        raise UsageError(
            f"the rules compare counts ({listing(counts)}), whose thresholds fit only this number of scenarios;"
            " use rates to try other sizes"
        )


def _counts_in_rules(protocol: Protocol) -> list[str]:
    behind = references_behind(protocol.scoring, rule_references(protocol.scoring))
    read = dict.fromkeys(reference.metric for reference in behind)
    return [metric.name for metric in read if metric.measure.value_is == "count"]


def estimate_power(plan: Plan, options: PowerOptions, pilot: Pilot | None) -> Power:
    """Simulates the plan's study at each correlation and size that the options ask for."""
    protocol = plan.protocol
    if pilot:
        population, assumptions = pilot_population(plan, pilot, options.mapping, options.assume)
    else:
        population, assumptions = assumed_population(plan, options.assume)
    simulation = Simulation(protocol, population, options.failure_rate)
    targets = {name: outcome_named(name, simulation) for name in options.target}
    iccs = _iccs(protocol, options, pilot)
    layout = Layout(protocol, simulation.outcomes)
    planned = simulation.planned_size

    def tallies(scenarios: int, effort: float) -> list[Tally]:
        size = planned._replace(scenarios=scenarios)
        # The first column is the one that scripts read, so it gets the larger share.
        efforts = [effort, *[effort / 3] * (len(iccs) - 1)]
        budgets = [Budget.of(options.simulations, _LEAST_STUDIES, each) for each in efforts]
        return [simulation.run(size, icc or 0, budget) for icc, budget in zip(iccs, budgets, strict=True)]

    main = tallies(planned.scenarios, _EFFORT)
    by_icc = layout.columns(iccs, main)
    ranges = pilot_ranges(simulation, main[0], layout) if pilot else None
    sweep = []
    for scenarios in options.scenarios:
        columns = layout.columns(iccs, tallies(scenarios, _EFFORT / (1 + len(options.scenarios))))
        sweep.append({"scenarios": scenarios, **columns[0], "by_icc": columns})
    budget = Budget.of(options.simulations, 2 * _LEAST_STUDIES, _EFFORT / 6)
    found = []
    for name, outcome in targets.items():
        found += [smallest_size(simulation, outcome, options.target[name], icc, budget) for icc in iccs]
    return Power(
        icc=iccs[0],
        labels=by_icc[0]["labels"],
        models=by_icc[0]["models"],
        simulations=main[0].studies,
        simulation_error=by_icc[0]["simulation_error"],
        by_icc=by_icc,
        pilot=ranges,
        assumptions=[*assumptions, *_general_assumptions(protocol, options, iccs)],
        caveats=caveats(protocol, options.assume),
        never_reached=layout.never_reached(main),
        trivial_responders=_trivial_responders(plan),
        sweep=sweep,
        targets=found,
    )


def _iccs(protocol: Protocol, options: PowerOptions, pilot: Pilot | None) -> Sequence[float | None]:
    if pilot:
        return [None]
    if options.icc is not None:
        return [options.icc]
    # Where the scenarios are all there is, what is assumed is assumed of them.
    return _ICCS[:1] if has_fixed_scenarios(protocol.scoring) else _ICCS


def _general_assumptions(protocol: Protocol, options: PowerOptions, iccs: Sequence[float | None]) -> list[str]:
    sentences = []
    if any(iccs):
        unit = sampled_unit(protocol.scoring)
        owner = f"value of {unit.name}" if unit else "scenario"
        sentences.append(
            f"The ICC is the correlation of two replies to one {owner} in one condition. At 0 all are equally hard."
            " In different conditions, replies correlate about half as much."
        )
    elif iccs[0] == 0:
        sentences.append("Replies are independent: no scenario is harder than another.")
    if len(protocol.scoring.units) > 1:
        sentences.append("Conditions are not drawn afresh: a crossed sample of them differs only as is stated here.")
    rate = options.failure_rate
    sentences.append(f"Each call fails for good with probability {rate:g}." if rate else "No further call fails.")
    if labels_need_draws(protocol.scoring):
        sentences.append(f"Each simulated bootstrap or permutation test has at most {BOOTSTRAP_DRAWS:,} draws.")
    if options.scenarios or options.target:
        sentences.append("Other sizes reuse the scenarios as needed, and leave the gate's thresholds as they are.")
    return sentences


def _trivial_responders(plan: Plan) -> dict[str, Chances]:
    """The labels of models that pay no attention to the question."""
    protocol = plan.protocol
    responders: dict[str, behaviours.Behaviour] = {
        "always the first option": behaviours.always_first,
        "at random": behaviours.at_random,
    }
    if any(turn.ideal for turn in protocol.turns):
        for number, condition in enumerate(protocol.conditions[:_MOST_RESPONDERS]):
            responders[f"always the ideal of {condition.name}"] = behaviours.always_ideal_of(number)
    found = {}
    for name, behaviour in responders.items():
        is_random = behaviour is behaviours.at_random
        population = Population.of_plan(plan, {name: Subject(0, behaviour)}, reads_scenarios=not is_random)
        simulation = Simulation(protocol, population)
        budget = Budget(25, effort=_EFFORT / 8) if is_random else Budget(1, 1)
        tally = simulation.run(simulation.planned_size, 0, budget)
        given = [outcome for outcome in dict.fromkeys([*simulation.outcomes, *tally.counts]) if outcome in tally.counts]
        found[name] = Layout(protocol, given).arrange(given, tally.chance)["labels"]
    return found
