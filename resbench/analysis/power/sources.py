"""Builds the population that the options ask for, with the assumptions that it rests on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from resbench.analysis.dependencies import models_named
from resbench.analysis.power.assumptions import Assumptions, MeanAnswer, Option
from resbench.analysis.power.behaviours import as_assumed
from resbench.analysis.power.pilot import Pilot, PilotCells, RecordedBehaviour
from resbench.analysis.power.population import Pool, Population, Subject, sampled_unit
from resbench.analysis.power.shifts import ShiftedBehaviour
from resbench.analysis.readings import course_paths, readings_in, turns_meant
from resbench.analysis.scorer import sources_for_labels
from resbench.expressions import Expression
from resbench.plan.plan import Plan
from resbench.problems import UsageError
from resbench.protocol.model import Protocol
from resbench.text import counted, listing

_MORE_THAN_AN_ANSWER = frozenset(
    {"margin", "logprobs", "probs", "mass", "expected", "text", "reasoning", "input_tokens", "output_tokens"}
)


def assumed_population(plan: Plan, assume: Mapping[str, float]) -> tuple[Population, list[str]]:
    """Models that answer the plan's own sets as often as `assume` says."""
    protocol = plan.protocol
    models = [model.name for model in protocol.models]
    assumptions = Assumptions(plan, models, assume)
    if _reads_more_than_choices(protocol) or any(isinstance(each, MeanAnswer) for each in assumptions.quantities):
        raise UsageError(
            "the labels rest on numbers, margins or text, whose spread chances cannot stand for;"
            " run a pilot, and use --like RUN, with --assume CONDITION.TURN=MEAN for another effect"
        )
    differ = bool(protocol.scoring.across_models.classifications) or assumptions.names_a_model
    subjects = {}
    sentences = []
    for number, model in enumerate(models if differ else models[:1]):
        assumptions.require_all(model)
        averages = [assumptions.averages(model, condition) for condition in range(len(protocol.conditions))]
        subjects[model] = Subject(number, as_assumed(averages))
        sentences += assumptions.sentences(model, names_model=differ)
    sentences.append("The other answers are equally likely. A turn with nothing assumed gets a valid answer at random.")
    if protocol.presentation.tools:
        sentences.append("Tools are called at the start of a turn, and one with nothing assumed is never called.")
    reads_scenarios = any(isinstance(each, Option) and each.is_field for each in assumptions.quantities)
    return Population.of_plan(plan, subjects, reads_scenarios), sentences


def caveats(protocol: Protocol, assume: Mapping[str, float]) -> list[str]:
    """What can make the figures far too low: a label that turns on the arguments of calls which are made up."""
    expressions = _read_by_labels(protocol)
    reads_calls = any(reference.reading == "calls" for reference in readings_in(expressions, protocol))
    reads_state = any("state" in path for path in course_paths(expressions, protocol))
    assumed = {key.rpartition(".")[2] for key in assume}
    tools = []
    for name, tool in protocol.presentation.tools.items():
        sets_state = any("args" in assignment.value.names for assignment in tool.assignments)
        if name in assumed and tool.parameters.get("properties") and (reads_calls or (reads_state and sets_state)):
            tools.append(name)
    if not tools:
        return []
    return [
        f"The labels may depend on the arguments of {listing(tools)}, but an assumed call has made-up arguments,"
        " which seldom match what a metric looks for. These figures may then be far too low."
        " To play real calls, use --like RUN and assume nothing of that tool."
    ]


def _read_by_labels(protocol: Protocol) -> list[Expression]:
    return [each for source in sources_for_labels(protocol) for each in source.metric.row_expressions()]


def _reads_more_than_choices(protocol: Protocol) -> bool:
    for reference in readings_in(_read_by_labels(protocol), protocol):
        is_open = any(turn.answer.is_open for turn in turns_meant(reference, protocol.turns[-1:], protocol))
        if reference.reading in _MORE_THAN_AN_ANSWER or (reference.reading == "answer" and is_open):
            return True
    return False


def pilot_population(
    plan: Plan, pilot: Pilot, mapping: Mapping[str, str], assume: Mapping[str, float]
) -> tuple[Population, list[str]]:
    """The models of an earlier run, with their replies changed as far as `assume` asks."""
    cells = PilotCells(plan, pilot, mapping)
    last_model = len(cells.plan.protocol.models) - 1
    recorded = {model.name: RecordedBehaviour(cells, number) for number, model in enumerate(pilot.plan.protocol.models)}
    subjects = {name: Subject(min(number, last_model), each) for number, (name, each) in enumerate(recorded.items())}
    population = cells.population(subjects)
    sentences = _pilot_sentences(plan.protocol, cells, mapping)
    if absent := [name for name in models_named(plan.protocol.scoring) if name not in subjects]:
        sentences.append(f"That run has no model {listing(absent)}, so models cannot be compared.")
    if not assume:
        return population, sentences
    assumptions = Assumptions(cells.plan, list(subjects), assume)

    def refit(pool: Pool) -> dict[str, Subject]:
        shifted = {}
        for name, subject in subjects.items():
            averages = [assumptions.averages(name, condition) for condition in range(len(cells.conditions))]
            behaviour = ShiftedBehaviour(recorded[name], averages, population, pool)
            shifted[name] = Subject(subject.model, behaviour, behaviour.icc)
        return shifted

    names = list(subjects)
    for name in names if assumptions.names_a_model else names[:1]:
        sentences += assumptions.sentences(name, assumptions.names_a_model)
    sentences.append("As few replies are changed as will give these values. The rest are as that run has them.")
    return replace(population, subjects=refit(population.pool), refit=refit), sentences


def _pilot_sentences(protocol: Protocol, cells: PilotCells, mapping: Mapping[str, str]) -> list[str]:
    unit = sampled_unit(protocol.scoring)
    pool = cells.pool
    noun = "repeat" if pool.has_fixed_scenarios else "scenario"
    drawn = f"{counted(pool.units, 'value')} of {unit.name}" if unit else counted(pool.units, noun)
    sentences = [
        f"Each simulation draws with replacement from the {drawn} of the {cells.pilot.standing} run,"
        " with all their replies, which keeps their shared difficulty.",
        f"What that run never showed never occurs, though it may hold for up to {1 - 0.05 ** (1 / pool.units):.0%}"
        " of all such draws.",
    ]
    if protocol.repeats > cells.pilot.plan.protocol.repeats and not pool.has_fixed_scenarios:
        sentences.append("That run has fewer repeats, which are reused. This understates what more repeats add.")
    if mapping:
        old = cells.pilot.plan.protocol.conditions
        pairs = zip(protocol.conditions, cells.conditions, strict=True)
        mapped = [f"{new.name} as {old[source].name}" for new, source in pairs if new.name != old[source].name]
        sentences.append(
            f"Conditions are answered as in that run, with right answers kept right: {listing(mapped, 50)}."
        )
    if cells.reuses_a_condition:
        sentences.append(
            f"Where one condition stands for several, each takes the replies of another {noun}."
            " They are thus unrelated, which understates the power of a paired comparison."
        )
    return sentences
