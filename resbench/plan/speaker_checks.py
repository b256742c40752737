"""Checks what depends on who answers, and so is checked again when a model is replaced."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.adapters.exchange import Feature
from resbench.adapters.services import IN_PROCESS
from resbench.plan.answer_checks import check_first_tokens
from resbench.plan.participant import Participant
from resbench.plan.plan import Plan
from resbench.plan.seeds import check_seeds
from resbench.problems import Problem, Problems
from resbench.protocol.presentation import Turn
from resbench.version import SINCE_0_2

_LACKS: dict[Feature, tuple[str, str]] = {
    "system": ("has no system message", "remove `system`, and put its text in the prompt"),
    "image": ("cannot be shown an image", "use another model or `api`"),
    "tools": ("cannot call tools", "use another model or `api`"),
    "prefill": ("cannot continue a `prefill`", "use another model or `api`, or ask for that start in the prompt"),
    "response_schema": ("cannot be held to a schema", "remove `enforce`, or use another model or `api`"),
    "logprobs": ("gives no log-probabilities", "remove `logprobs`, or use another model or `api`"),
}


def check_speakers(plan: Plan, problems: Problems) -> None:
    """Adds what a participant's model or API cannot do of what the protocol asks."""
    for participant in plan.participants:
        for turn in plan.turns_of(participant):
            problems.extend(_lacking(participant, turn))
            problems.extend(_unsuited(participant, turn))
            if turn.answer.logprobs and not _scores_whole_options(participant, turn):
                check_first_tokens(turn, plan.rendering, problems)
    check_seeds(plan, problems)


def _lacking(participant: Participant, turn: Turn) -> Iterator[Problem]:
    model = participant.model
    for feature, place in participant.features_in(turn).items():
        if not model.carries(feature):
            lack, fix = _LACKS[feature]
            since = SINCE_0_2 if feature == "logprobs" else None
            yield place.problem(f"'{model.name}' {lack} through {model.provider}'s `api: {model.api}`", fix, since)


def _scores_whole_options(participant: Participant, turn: Turn) -> bool:
    model = participant.model
    return model.provider in IN_PROCESS or (turn.answer.scores_only and model.carries("option_scores"))


def _unsuited(participant: Participant, turn: Turn) -> Iterator[Problem]:
    model = participant.model
    if turn.reply and model.history != "resend":
        yield turn.reply.place.problem("a scripted reply cannot be chained", "use `history: resend`")
    if turn.prompt and not turn.prompt.source and model.api != "completion" and model.provider != "simulated":
        yield turn.prompt.place.problem("'prompt' is empty", "fill it in, or give a base model `api: completion`")
