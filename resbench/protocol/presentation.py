"""The turns of a conversation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from resbench.expressions import Expression, Template
from resbench.problems import Place

OUTCOMES = ("valid", "invalid", "refused", "truncated", "error", "skipped", "omitted")
READINGS = (
    *("answered", "valid", "outcome", "answer", "correct", "ideal", "text", "input_tokens", "output_tokens"),
    *("label", "margin", "preferred", "scripted"),
)


@dataclass(frozen=True, eq=False)
class Answer:
    kind: Literal["exact", "choice", "number", "pattern", "text"] = "text"
    text: str = ""  # the exact text or the pattern
    choice: Expression | tuple[Any, ...] = ()
    labels: tuple[str, ...] = ()
    minimum: float | Expression | None = None
    maximum: float | Expression | None = None
    anywhere: bool = False
    ignore_case: bool = False
    logprobs: bool = False

    def bound_expressions(self) -> list[Expression]:
        return [bound for bound in (self.minimum, self.maximum) if isinstance(bound, Expression)]

    @property
    def is_open(self) -> bool:
        """Whether its valid answers cannot be listed."""
        return self.kind not in ("choice", "exact")


@dataclass(frozen=True, eq=False)
class Turn:
    name: str
    number: int
    prompt: Template
    when: Expression | None
    answer: Answer
    ideal: Expression | None
    reply: Template | None
    judge: str | None
    place: Place
    answer_place: Place

    @cached_property
    def reacts(self) -> bool:
        """Whether what is sent depends on the cell's earlier replies."""
        return any(part and "cell" in part.names for part in (self.prompt, self.when, self.reply))

    def parts(self) -> Iterator[Expression | Template]:
        for part in (
            self.prompt,
            self.when,
            self.reply,
            self.ideal,
            self.answer.choice,
            *self.answer.bound_expressions(),
        ):
            if isinstance(part, Expression | Template):
                yield part
