"""Digests of what every cell is sent and is scored against. They are part of the stored formats."""

from __future__ import annotations

import hashlib
from json.encoder import encode_basestring_ascii
from typing import Any

from resbench.expressions.canonical import canonical
from resbench.plan.order import latin_shifts
from resbench.plan.slots import Slot
from resbench.plan.steps import Script, Step, Steps
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Formula
from resbench.protocol.references import FieldReference, field_references, turn_references
from resbench.text import Json, canonical_json

_MOST_REMEMBERED = 10_000
_UNPARSED = ("text", "answered", "input_tokens", "output_tokens", "reasoning", "calls", "called")
_FROM_THE_IDEAL = ("correct", "ideal", "margin", "")  # the last stands for any reading


class CellDigests:
    """Takes an entry for each slot, in the listed order."""

    def __init__(self, protocol: Protocol) -> None:
        self._steering = steering_turns(protocol)
        self._late_fields = fields_read_late(protocol)
        self._conditions = protocol.conditions
        self._scenarios = protocol.scenarios.ids
        self._forms: dict[int, tuple[str, str]] = {}  # by the id of some steps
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

    def update(self, sent: bytes, scored: bytes) -> None:
        """Takes what `sent` and `scored` gave for the next slots."""
        self.prompts.update(sent)
        self.keys.update(scored)

    def sent(self, slot: Slot, steps: Steps, script: Script | None, images: list[str] | None, scope: Json) -> str:
        """A slot's entry in the digest of prompts."""
        # This is the JSON of one list. Encoding its texts one by one takes half the time.
        condition = _quoted(self._conditions[slot.condition].name)
        scenario = _quoted(self._scenarios[slot.scenario])
        texts = f"[{_quoted(script.system)},[{','.join(map(_quoted, script.prompts))}]]" if script else "null"
        late = canonical_json([field_value(scope, field) for field in self._late_fields]) if self._late_fields else "[]"
        entry = f"[{condition},{scenario},{texts},{late}]{self._forms_of(steps)[0]}"
        return entry if images is None else canonical_json(images) + entry

    def scored(self, steps: Steps, scope: Json) -> str:
        """A slot's entry in the digest of options and ideals."""
        entry = self._forms_of(steps)[1]
        if self._ideal_fields:
            entry += canonical_json([field_value(scope, field) for field in self._ideal_fields])
        return entry

    def _forms_of(self, steps: Steps) -> tuple[str, str]:
        forms = self._forms.get(id(steps))
        if forms is None:
            if len(self._forms) == _MOST_REMEMBERED:
                self._forms.clear()
            collected = canonical_json([self._collected(step) for step in steps])
            forms = self._forms[id(steps)] = collected, canonical_json([_scored(step) for step in steps])
        return forms

    def _collected(self, step: Step) -> list[Any]:
        turn = step.turn
        steers = turn.name in self._steering
        shows_options_late = turn.reacts and any("options" in part.names for part in turn.parts())
        options = step.options if steers or shows_options_late else None
        ideal = step.ideal if self._steering.get(turn.name) else None
        space = turn.answer.hashed_space(step.space) if steers else ()
        return [turn.name, turn.judge, step.scripted, options, ideal, *space]


def _quoted(text: str | None) -> str:
    return "null" if text is None else encode_basestring_ascii(text)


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


def field_value(scope: Json, field: FieldReference) -> Any:
    """A field's value, or None. Not by `get`, which does not know the other spellings of a table's column."""
    try:
        return scope[field.owner] if field.key is None else scope[field.owner][field.key]
    except (LookupError, TypeError):
        return None
