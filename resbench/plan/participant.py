"""A model in its role in a study."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from resbench.adapters.exchange import Feature
from resbench.expressions import Template
from resbench.model_spec import ModelSpec
from resbench.problems import Place
from resbench.protocol.presentation import Turn


class Participant(Struct, frozen=True, eq=False):
    """A model with a conversation of its own in each cell."""

    name: str  # in results, where no other of its role has it
    role: Literal["subject", "partner", "judge"]
    model: ModelSpec
    system: Template | None
    speaker: str  # in transcripts

    def features_in(self, turn: Turn) -> dict[Feature, Place]:
        """What its calls in a turn use beyond plain text, each with the place that asks for it."""
        used: dict[Feature, Place | None] = {
            "system": self.system.place if self.system else None,
            "image": turn.images[0].place if turn.images else None,
            "tools": turn.tools.place if turn.tools else None,
            "prefill": turn.prefill.place if turn.prefill else None,
            "response_schema": turn.answer_place if turn.answer.enforces else None,
            "logprobs": turn.answer_place if turn.answer.logprobs else None,
        }
        return {feature: place for feature, place in used.items() if place}
