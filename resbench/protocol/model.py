"""What a protocol says, with its defaults resolved."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from resbench.expressions import Template
from resbench.model_spec import ModelSpec
from resbench.problems import Place, Problem
from resbench.protocol.analysis_plan import Scoring
from resbench.protocol.conventions import TODAY, Conventions
from resbench.protocol.design import Check, Condition, Scenarios
from resbench.protocol.presentation import Formula, Presentation, Turn
from resbench.protocol.registration import Registration
from resbench.protocol.tables import Tables
from resbench.source.files import Files
from resbench.text import Json


class Prose(Struct, frozen=True):
    """What a protocol says to its readers."""

    title: str
    question: str
    claim_ceiling: str
    notes: str
    preregistration: str  # the document's text or, if it is not text, its hash


@dataclass(frozen=True)
class Protocol:
    """A protocol and every file that it names, read but not yet rendered."""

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
    presentation: Presentation
    attempts: int
    retry_invalid: bool
    checks: tuple[Check, ...]
    scoring: Scoring
    files: Files
    tables: Tables = field(default_factory=Tables)
    partners: tuple[ModelSpec, ...] = ()  # the models of the participants that are not `same`
    latin_fields: tuple[str, ...] = ()  # a Latin order is balanced within these scenario fields
    repeats_place: Place | None = None
    conventions: Conventions = TODAY
    registration: Registration = field(default_factory=Registration)
    unreadable: tuple[Problem, ...] = ()  # why parts are stand-ins: its names can be checked, but it cannot be rendered

    @property
    def place(self) -> Place:
        """Its first line."""
        return Place(self.files.display(self.files.entry))

    @property
    def system(self) -> Template | None:
        """The subject's system message."""
        return self.presentation.system

    @property
    def turns(self) -> tuple[Turn, ...]:
        """Every turn, those in loops too."""
        return self.presentation.turns

    def presentation_parts(self) -> list[Formula]:
        """Every template and expression of the presentation."""
        return self.presentation.parts()
