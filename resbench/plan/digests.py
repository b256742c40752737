"""Digests of what every cell is sent and is scored against. They are part of the stored formats."""

from __future__ import annotations

import hashlib
from typing import Any

from resbench.expressions.canonical import canonical
from resbench.plan.order import latin_shifts
from resbench.plan.steps import Step, Steps
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Formula
from resbench.protocol.references import FieldReference, field_references, turn_references
from resbench.text import Json, canonical_json

_UNPARSED = ("text", "answered", "input_tokens", "output_tokens", "reasoning", "calls", "called")
_FROM_THE_IDEAL = ("correct", "ideal", "margin", "")  # the last stands for any reading


class CellDigests:
    """Takes the cells one by one, in the listed order."""

    def __init__(self, protocol: Protocol) -> None:
        self._steering = steering_turns(protocol)
        self._late_fields = fields_read_late(protocol)
        self._known: dict[Steps, tuple[bytes, bytes]] = {}
        self.prompts = hashlib.sha256()
        self.keys = hashlib.sha256()
        ideals = late_ideals(protocol)
        self._ideal_fields = _in_order(field_references(ideals.values()))
        # Each of these enters a digest only where the protocol uses it.
        if form := protocol.presentation.canonical():
            steering = {name: canonical(ideal) for name, ideal in ideals.items() if self._steering.get(name)}
            self.prompts.update(canonical_json([form, steering]).encode())
        if protocol.latin_fields:
            self.prompts.update(canonical_json(latin_shifts(protocol)).encode())
        if ideals:
            self.keys.update(canonical_json({name: canonical(ideal) for name, ideal in ideals.items()}).encode())

    def add(self, names: tuple[str, str], steps: Steps, script: object, scope: Json) -> int:
        """Returns the size of the text that was hashed."""
        if (digests := self._known.get(steps)) is None:
            collected = canonical_json([self._collected(step) for step in steps])
            scored = canonical_json([_scored(step) for step in steps])
            digests = self._known[steps] = collected.encode(), scored.encode()
        late = [value_at(scope, field) for field in self._late_fields]
        text = canonical_json([*names, script, late])
        self.prompts.update(text.encode() + digests[0])
        self.keys.update(digests[1])
        if self._ideal_fields:
            self.keys.update(canonical_json([value_at(scope, field) for field in self._ideal_fields]).encode())
        return len(text)

    def add_images(self, hashes: list[str]) -> None:
        """Takes the images of the next cell."""
        self.prompts.update(canonical_json(hashes).encode())

    def _collected(self, step: Step) -> list[Any]:
        turn = step.turn
        steers = turn.name in self._steering
        shows_options_late = turn.reacts and any("options" in part.names for part in turn.parts())
        options = step.options if steers or shows_options_late else None
        ideal = step.ideal if self._steering.get(turn.name) else None
        space = turn.answer.hashed_space(step.space) if steers else ()
        return [turn.name, turn.judge, step.scripted, options, ideal, *space]


def _scored(step: Step) -> list[Any]:
    return [step.turn.name, step.options, step.ideal, *step.turn.answer.hashed_space(step.space)]


def steering_turns(protocol: Protocol) -> dict[str, bool]:
    """The turns whose parser decides what is sent, and for each whether its ideal does too."""
    steering = {}
    for each in protocol.turns:
        if protocol.retry_invalid or each.answer.logprobs or each.answer.enforces:
            steering[each.name] = False
    for _, turn, reading in turn_references(protocol.presentation_parts(), protocol.turns):
        if turn and reading not in _UNPARSED:
            steering[turn] = steering.get(turn, False) or reading in _FROM_THE_IDEAL
    return steering


def fields_read_late(protocol: Protocol) -> list[FieldReference]:
    """The fields and variables behind what can be rendered only once there are replies."""
    steering = steering_turns(protocol)
    parts = protocol.presentation.shared_parts()
    parts += [ideal for name, ideal in late_ideals(protocol).items() if steering.get(name)]
    for turn in protocol.turns:
        if turn.reacts:
            parts += turn.sent_parts()
        if turn.has_live_space:
            parts += turn.answer.expressions()
    return _in_order(field_references(parts))


def late_ideals(protocol: Protocol) -> dict[str, Formula]:
    """The ideals that are worked out as the conversation runs, by turn."""
    return {turn.name: turn.ideal for turn in protocol.turns if turn.ideal and turn.is_scored_late}


def _in_order(fields: list[FieldReference]) -> list[FieldReference]:
    return sorted(fields, key=lambda field: str(field[:1] if field.key is None else tuple(field)))


def value_at(scope: Json, field: FieldReference) -> Any:
    """A field's value, or None. Not by `get`, which does not know the other spellings of a table's column."""
    try:
        return scope[field.owner] if field.key is None else scope[field.owner][field.key]
    except (LookupError, TypeError):
        return None
