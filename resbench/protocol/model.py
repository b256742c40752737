"""What a protocol says, with its defaults resolved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from resbench.expressions import Expression, Template
from resbench.model_spec import ModelSpec
from resbench.problems import Place, Problem
from resbench.protocol.analysis_plan import (
    Scoring,
)
from resbench.protocol.design import Check, Condition, Scenarios
from resbench.protocol.presentation import Turn
from resbench.source.files import Files
from resbench.text import Json


@dataclass(frozen=True)
class Prose:
    title: str
    question: str
    claim_ceiling: str
    notes: str
    preregistration: str  # the document's text or, if it is not text, its hash


@dataclass(frozen=True)
class Protocol:
    id: str
    prose: Prose
    models: tuple[ModelSpec, ...]
    judges: tuple[ModelSpec, ...]
    request: Json | None  # the top-level one
    seed: int
    order: Literal["shuffled", "listed", "latin"]
    repeats: int
    scenarios: Scenarios
    factors: tuple[str, ...]
    conditions: tuple[Condition, ...]
    system: Template | None
    turns: tuple[Turn, ...]
    attempts: int
    retry_invalid: bool
    checks: tuple[Check, ...]
    scoring: Scoring
    files: Files
    unreadable: tuple[Problem, ...] = ()  # why parts are stand-ins: its names can be checked, but it cannot be rendered

    @property
    def place(self) -> Place:
        return Place(self.files.display(self.files.entry))

    def presentation_parts(self) -> list[Expression | Template]:
        parts = [part for turn in self.turns for part in turn.parts()]
        return [*parts, self.system] if self.system else parts
