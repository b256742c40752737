"""A stand-in that answers by a stated strategy, to rehearse a protocol."""

from __future__ import annotations

import random

from resbench.model_spec import ModelSpec
from resbench.plan.synthetic import first_answer, ideal_answer, random_answer
from resbench.providers.calls import Attempt, Call
from resbench.text import Json, rough_tokens


class Simulated:
    async def open(self, model: ModelSpec) -> None:
        """There is nothing to load."""

    async def send(self, call: Call, request: Json) -> Attempt:
        assert call.step
        strategy = call.model.model
        if strategy == "random":
            reply = random_answer(call.step, random.Random(call.identity))
        else:
            reply = ideal_answer(call.step) if strategy == "ideal" else first_answer(call.step)
        return Attempt(
            "replied",
            reply.text,
            resolved_model=f"simulated/{strategy}",
            usage={"input": sum(rough_tokens(each.text) for each in call.messages), "output": rough_tokens(reply.text)},
            logprobs=list(reply.logprobs) if reply.logprobs else None,
        )

    async def close(self) -> None:
        """There is nothing to release."""
