"""Where simulated replies come from, with the assumptions that this rests on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from resbench.analysis.dependencies import models_named
from resbench.analysis.names import check_row_names
from resbench.analysis.power import behaviours
from resbench.analysis.power.behaviours import Behaviour
from resbench.analysis.power.simulation import World
from resbench.analysis.readings import readings_in, turns_meant
from resbench.analysis.scorer import sources_for_labels
from resbench.plan.plan import Plan
from resbench.plan.readings import Replies
from resbench.problems import Problems, UsageError, suggest
from resbench.protocol.model import Protocol
from resbench.text import listing


def _rests_on_accuracy(protocol: Protocol) -> bool:
    expressions = [each for source in sources_for_labels(protocol) for each in source.metric.row_expressions()]
    return any(turn.ideal for turn in protocol.turns) and not any(
        read.reading in ("margin", "text", "input_tokens", "output_tokens")
        or (
            read.reading == "answer"
            and any(turn.answer.is_open for turn in turns_meant(read, protocol.turns[-1:], protocol))
        )
        for read in readings_in(expressions, protocol)
    )


def assumed_world(plan: Plan, assume: Mapping[str, float]) -> tuple[World, list[str]]:
    protocol = plan.protocol
    conditions, models = [each.name for each in protocol.conditions], [each.name for each in protocol.models]
    known = ["*", *conditions, *(f"{model}:{name}" for model in models for name in ("*", *conditions))]
    for key, accuracy in assume.items():
        if key not in known:
            raise UsageError(f"--assume {key}: there is no such condition; {suggest(key, known)}")
        if not 0 <= accuracy <= 1:
            raise UsageError(f"--assume {key}: an accuracy is from 0 to 1, as 0.8")
    if not _rests_on_accuracy(protocol):
        raise UsageError(
            "the labels rest on more than right and wrong answers, so accuracies cannot stand for them;"
            " run a pilot, and use --like RUN"
        )
    differ = protocol.scoring.across_models.classifications or any(key not in ("*", *conditions) for key in assume)
    scored = [
        number
        for number, layouts in enumerate(plan.rendering.layouts)
        if any(step.turn.ideal for steps in layouts for step in steps)
    ]
    chosen: dict[str, tuple[int, Behaviour]] = {}
    assumptions = []
    for number, model in enumerate(models if differ else models[:1]):
        accuracies = {}
        for index in scored:
            keys = (f"{model}:{conditions[index]}", conditions[index], f"{model}:*", "*")
            if not (given := [assume[key] for key in keys if key in assume]):
                raise UsageError(f"add --assume {conditions[index]}=ACCURACY, or '*=ACCURACY' for all the rest")
            accuracies[index] = given[0]
        chosen[model] = number, behaviours.with_accuracy(accuracies)
        stated = ", ".join(f"{conditions[index]} {accuracy:g}" for index, accuracy in accuracies.items())
        assumptions.append(f"Accuracy{f' of {model}' if differ else ''}: {stated}.")
    return World(plan, chosen), [
        *assumptions,
        "Replies are independent: no scenario is harder than another. --like RUN keeps shared difficulty.",
        "A wrong answer is any other option, equally likely. A turn with no ideal gets a valid answer at random.",
    ]


def resampled_world(plan: Plan, source: Plan, replies: Sequence[Replies], standing: str) -> tuple[World, list[str]]:
    """`source`, `replies` and `standing` are those of the earlier run."""
    protocol, problems = plan.protocol, Problems()
    check_row_names(replace(source.protocol, scoring=protocol.scoring), source.rendering, problems)
    if problem := problems.first():
        raise UsageError(
            f"--like needs a run with the conditions, turns and fields that the metrics read;"
            f" in this one, {problem.message}"
        )
    recorded = behaviours.as_recorded(source, replies)
    world = World(
        source, {model.name: (number, recorded) for number, model in enumerate(source.protocol.models)}, resample=True
    )
    assumptions = [
        f"Each simulation draws {protocol.scoring.unit}s with replacement from the {standing} run,"
        " with all their replies, which keeps their shared difficulty.",
        "That run is taken for the truth: its sampling error is not counted, and what it never showed never occurs.",
    ]
    if absent := [name for name in models_named(protocol.scoring) if name not in world.behaviours]:
        assumptions.append(f"That run has no model {listing(absent)}, so models cannot be compared.")
    return world, assumptions
