"""Which model answers each turn of each cell."""

from __future__ import annotations

from functools import cached_property

from resbench.expressions import EvaluationError, Expression
from resbench.expressions.values import show
from resbench.model_spec import ModelSpec
from resbench.plan.participant import Participant
from resbench.plan.steps import TurnError, value_of
from resbench.problems import suggest
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import SUBJECT, Turn


class Cast:
    """The participants of a study."""

    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol
        systems = protocol.presentation.judge_systems
        self._judges = {}
        for model in protocol.judges:
            self._judges[model.name] = Participant(model.name, "judge", model, systems.get(model.name), model.name)
        self._own_models = {model.name: model for model in protocol.partners}
        self._partners: dict[str, Participant] = {}
        self._speakers = [self._speakers_with(model) for model in protocol.models]
        self._named: dict[tuple[int, int], str] = {}

    def subject(self, model: int) -> Participant:
        """The model under test of this number."""
        return self._speakers[model][SUBJECT]

    def answering(self, turn: Turn, model: int, condition: int) -> Participant:
        """Who answers the turn, in the cells of a model and a condition. Raises `TurnError`."""
        if turn.judge:
            return self._judges[turn.judge]
        if isinstance(turn.speaker, Expression):
            return self._speakers[model][self._named_by(turn, turn.speaker, condition)]
        return self._speakers[model][turn.speaker or SUBJECT]

    @cached_property
    def subjects(self) -> tuple[Participant, ...]:
        """The models under test."""
        return tuple(speakers[SUBJECT] for speakers in self._speakers)

    def _speakers_with(self, subject: ModelSpec) -> dict[str, Participant]:
        protocol = self._protocol
        speakers = {SUBJECT: Participant(subject.name, "subject", subject, protocol.system, SUBJECT)}
        for partner in protocol.presentation.partners:
            name = partner.name
            if name not in self._own_models and len(protocol.models) > 1:
                name = f"{partner.name} ({subject.name})"
            model = self._own_models.get(partner.name, subject)
            participant = Participant(name, "partner", model, partner.system, partner.name)
            speakers[partner.name] = self._partners.setdefault(name, participant)
        return speakers

    def _named_by(self, turn: Turn, speaker: Expression, condition: int) -> str:
        if (turn.number, condition) not in self._named:
            name = value_of(speaker, {"condition": self._protocol.conditions[condition].variables})
            known = self._speakers[0]
            if not isinstance(name, str) or name not in known:
                error = EvaluationError(f"there is no participant {show(name)}", suggest(str(name), known))
                raise TurnError(turn, speaker, error)
            self._named[turn.number, condition] = name
        return self._named[turn.number, condition]
