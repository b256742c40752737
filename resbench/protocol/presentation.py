"""The turns of a conversation, and those who take part in it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from resbench.answers.base import AnswerType
from resbench.expressions import Expression, Template
from resbench.model_spec import ModelSpec
from resbench.problems import Place

OUTCOMES = ("valid", "invalid", "refused", "truncated", "error", "skipped", "omitted")
# No turn may have one of these names. A later reading is not reserved: a turn of its name hides the short form.
RESERVED_READINGS = (
    *("answered", "valid", "outcome", "answer", "correct", "ideal", "text", "input_tokens", "output_tokens"),
    *("label", "margin", "preferred", "scripted"),
)
READINGS = (*RESERVED_READINGS, "reasoning", "calls", "called")
SUBJECT = "subject"

Formula = Expression | Template
Answer = AnswerType  # moving


@dataclass(frozen=True, eq=False)
class Participant:
    """A model with a conversation of its own in each cell."""

    name: str  # in results, where no other of its role has it
    role: Literal["subject", "partner", "judge"]
    model: ModelSpec
    system: Template | None
    speaker: str  # in transcripts


@dataclass(frozen=True, eq=False)
class Turn:
    """A prompt, who answers it, and how the reply is read."""

    name: str
    number: int
    prompt: Template
    when: Expression | None
    answer: AnswerType
    ideal: Expression | None
    reply: Template | None
    judge: str | None
    place: Place
    answer_place: Place

    @cached_property
    def reacts(self) -> bool:
        """Whether what is sent depends on the cell's earlier replies."""
        return any("cell" in part.names for part in self.sent_parts())

    def sent_parts(self) -> list[Formula]:
        """The templates and expressions that decide what is sent."""
        return [part for part in (self.prompt, self.when, self.reply) if part]

    def parts(self) -> list[Formula]:
        """All its templates and expressions."""
        ideal = [self.ideal] if self.ideal else []
        return [*self.sent_parts(), *ideal, *self.answer.expressions()]


@dataclass(frozen=True)
class Presentation:
    """Everything that decides what the participants are shown."""

    system: Template | None
    turns: tuple[Turn, ...]

    def parts(self) -> list[Formula]:
        """All its templates and expressions."""
        parts = [part for turn in self.turns for part in turn.parts()]
        return [*parts, self.system] if self.system else parts
