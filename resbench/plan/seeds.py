"""Refuses a fixed seed that would make two repeats one draw."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.synthetic import ideal_answer
from resbench.problems import Problems
from resbench.text import Json, canonical_json
from resbench.version import SINCE_0_2

SEED_KEYS = ("seed", "random_seed")


def check_seeds(plan: Plan, problems: Problems) -> None:
    """Adds a problem if two repeats of a cell would send a speaker the same request with the same seed."""
    protocol = plan.protocol
    if protocol.repeats == 1 or not _may_repeat_a_seed(plan):
        return
    for model in range(len(protocol.models)):
        for condition in range(len(protocol.conditions)):
            for scenario in range(len(protocol.scenarios.ids)):
                if clash := _first_clash(plan, plan.cell_at(model, condition, scenario, 1)):
                    fix = (
                        "remove it from `request`, or write `settings: {seed: repeat}` under `presentation` or the turn"
                    )
                    problems.add(protocol.repeats_place or protocol.place, clash, fix, SINCE_0_2)
                    return


def _may_repeat_a_seed(plan: Plan) -> bool:
    """It spares a large study the search, if it has no seed or its seed is the repeat's number."""
    protocol = plan.protocol
    written = [protocol.presentation.settings, *(turn.settings for turn in protocol.turns)]
    seeds = [value for settings in written for keys, value in settings.items() if keys[-1] in SEED_KEYS]
    if any(seed.source != "repeat" for seed in seeds):
        return True
    return any(_is_seeded(model.request) for model in (*protocol.models, *protocol.partners))


def _is_seeded(request: Json) -> bool:
    """Some APIs keep it in a mapping of settings, such as generationConfig."""
    holders = [request, *(value for value in request.values() if isinstance(value, dict))]
    return any(holder.get(key) is not None for holder in holders for key in SEED_KEYS)


def _first_clash(plan: Plan, first: Cell) -> str | None:
    sent_in: dict[Hashable, int] = {}
    for repeat in range(1, plan.protocol.repeats + 1):
        cell = plan.cell_at(first.model, first.condition, first.scenario, repeat)
        for speaker, request in _seeded_requests(plan, cell):
            earlier = sent_in.setdefault((speaker, request), repeat)
            if earlier != repeat:
                return (
                    f"repeats {earlier} and {repeat} would send '{speaker}' the same request with the same seed, "
                    "so they would be one draw counted twice"
                )
    return None


def _seeded_requests(plan: Plan, cell: Cell) -> Iterator[tuple[str, int]]:
    """A judge is left out: the same verdict on the same reply is what a seed is for."""
    if not plan.steps(cell):
        return
    conversation = Conversation(plan, cell)
    while conversation.pending:
        speaker = conversation.speaker
        if speaker.role != "judge" and _is_seeded(conversation.request):
            tools = [(tool.name, tool.description) for tool in conversation.tools]
            settings = canonical_json([conversation.request, tools, conversation.prefill])
            yield speaker.name, hash((settings, *conversation.view()))
        conversation.add(ideal_answer(conversation.pending))
