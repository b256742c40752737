"""A stand-in that answers by a stated strategy, to rehearse a protocol."""

from __future__ import annotations

import random

from resbench.adapters import ModelResponse, Usage
from resbench.plan.readings import Reply
from resbench.plan.steps import Step
from resbench.plan.synthetic import first_answer, ideal_answer, possible_answers, random_answer
from resbench.providers.base import Attempt, Call, Provider
from resbench.text import rough_tokens
from resbench.transcript import Text

_BYTES_PER_TOKEN = 4


class Simulated(Provider):
    """Answers every call in this process, and sends nothing."""

    async def complete(self, call: Call, content: bytes) -> Attempt:
        return Attempt(simulate(call, content))


def simulate(call: Call, content: bytes) -> ModelResponse:
    """The strategy's reply, with token counts that are guessed from the lengths."""
    reply = _reply(call)
    return ModelResponse(
        "replied",
        reply.parts or (Text(reply.text),),
        Usage(len(content) // _BYTES_PER_TOKEN + 1, rough_tokens(reply.text)),
        resolved_model=f"simulated/{call.model.model}",
        logprobs=reply.logprobs,
    )


def _has_a_choice(step: Step) -> bool:
    """Seeding is the dearest part of a reply, and an acknowledgement needs none."""
    answer = step.turn.answer
    return bool(step.tools) or answer.is_open or answer.logprobs or len(possible_answers(step)) > 1


def _reply(call: Call) -> Reply:
    assert call.step
    match call.model.model:
        case "random" if _has_a_choice(call.step):
            return random_answer(call.step, random.Random(call.seed))
        case "first":
            return first_answer(call.step)
    return ideal_answer(call.step)
