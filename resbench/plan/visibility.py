"""What each part of the presentation can read at its point of the conversation."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum, auto

from resbench.expressions import Shape
from resbench.plan import names
from resbench.plan.blinding import Leaks
from resbench.plan.rendering import Rendering
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Loop, Turn

_BLIND = (
    "a judge is blind, so its turn cannot read the condition or the model",
    "put what it needs in a scenario field, or give the turn `unblinded: true`",
)
_VERDICT = (
    "a judge's reply never reaches a speaker, the state or a loop",
    "read it in a turn's `when` or in a metric only",
)


class Reader(Enum):
    """Who learns what a part reads."""

    NOBODY = auto()  # it only decides whether a turn is asked
    SPEAKER = auto()  # or the state, which speakers may be shown
    JUDGE = auto()
    BLIND_JUDGE = auto()

    @staticmethod
    def of(turn: Turn) -> Reader:
        """Who is shown a turn's prompt."""
        if not turn.judge:
            return Reader.SPEAKER
        return Reader.JUDGE if turn.unblinded else Reader.BLIND_JUDGE


class Visibility:
    """Walks through the presentation, and gives the scope at each point."""

    def __init__(self, protocol: Protocol, rendering: Rendering | None) -> None:
        self._protocol = protocol
        self._presentation = protocol.presentation
        self._leaks = Leaks(protocol.presentation)
        self._turns = {turn: names.turn_shape([turn], protocol, rendering) for turn in protocol.turns}
        self._design = names.plan_names(protocol)
        self.passed: set[Turn | Loop] = set()  # turns that have been asked, and loops that have begun
        self.loop: Loop | None = None

    def design(self, reader: Reader = Reader.SPEAKER) -> Shape:
        """The names that are known before any reply."""
        if reader is Reader.BLIND_JUDGE:
            return _without(Shape(self._design, {"model": _BLIND}), {"condition": _BLIND})
        return Shape(self._design)

    def scope(self, reader: Reader) -> Shape:
        """Every name that can be read here."""
        live = {"cell": self._cell(reader)}
        if self._presentation.state:
            live["state"] = self._state(reader)
        if self.loop:
            live[self.loop.name] = self._current_round(self.loop, reader)
        return extended(self.design(reader), live)

    def finished_round(self, loop: Loop, reader: Reader) -> Shape:
        """A round whose turns have all been asked."""
        fields = {"item": names.item_shape(self._protocol, loop), "state": self._state(reader)}
        fields |= {turn.name: self._readings(turn, reader) for turn in loop.turns}
        refused = {turn.name: _VERDICT for turn in loop.turns if _is_withheld(turn, reader)}
        if reader is Reader.BLIND_JUDGE and loop.name in self._leaks.loops:
            refused["item"] = _leak(f"the item of '{loop.name}'")
        return names.round_shape({name: shape for name, shape in fields.items() if name not in refused}, refused)

    def before_any_reply(self, reader: Reader) -> Shape:
        """The names that an image's path can read, since every image is read and hashed before the run."""
        why = "every image must be known before the run", "choose it by the scenario, the condition or the loop's item"
        scope = _without(self.scope(reader), dict.fromkeys(("cell", "state"), why))
        if self.loop is None:
            return scope
        if self.loop.has_live_items:
            return _without(scope, {self.loop.name: why})
        current = self._current_round(self.loop, reader)
        known = _without(current, dict.fromkeys(("previous", *self.loop.turn_names), why))
        return extended(scope, {self.loop.name: known})

    def _current_round(self, loop: Loop, reader: Reader) -> Shape:
        refused = {turn.name: _not_yet(turn) for turn in loop.turns if turn not in self.passed}
        refused["state"] = "this round has not ended yet", f"read `state`, or {loop.name}.previous.state"
        return _without(self.finished_round(loop, reader), refused)

    def _cell(self, reader: Reader) -> Shape:
        fields = {"transcript": names.transcript_shape(self._presentation)}
        refused = dict(names.unnamed_turns())
        if reader is Reader.BLIND_JUDGE and self._leaks.has_transcript:
            del fields["transcript"]
            refused["transcript"] = _leak("a prompt or tool result in the transcript")
        if self._presentation.state:
            fields["state"] = self._state(reader)
        for loop in self._presentation.loops.values():
            if loop in self.passed:
                fields[loop.name] = Shape.list_of(self.finished_round(loop, reader))
            else:
                refused[loop.name] = f"the loop '{loop.name}' has not begun yet", "read only what is above this"
        for turn in self._protocol.turns:
            fields.pop(turn.name, None)
            if turn.loop:
                refused[turn.name] = names.in_a_loop(turn)
            elif turn not in self.passed:
                refused[turn.name] = _not_yet(turn)
            elif _is_withheld(turn, reader):
                refused[turn.name] = _VERDICT
            else:
                fields[turn.name] = self._readings(turn, reader)
        return Shape(fields, refused, sealed=True)

    def _readings(self, turn: Turn, reader: Reader) -> Shape:
        shape = self._turns[turn]
        if reader is not Reader.BLIND_JUDGE:
            return shape
        leaking = self._leaks.readings[turn.name]
        shape = _without(shape, {name: _leak(f"the `.{name}` of '{turn.name}'") for name in leaking - {"calls"}})
        calls = (shape.fields or {}).get("calls")
        if "calls" in leaking and calls and calls.items:  # the names and arguments are the model's own
            message, _ = _leak("a tool's result")
            fix = "show only each call's `name` and `args`, or give the turn `unblinded: true`"
            call = replace(_without(calls.items, {"result": (message, fix)}), sealed=True)
            return extended(shape, {"calls": replace(calls, items=call)})
        return shape

    def _state(self, reader: Reader) -> Shape:
        shape = names.state_shape(self._presentation)
        if reader is Reader.BLIND_JUDGE and self._leaks.variables:
            refused = {name: _leak(f"state.{name}") for name in self._leaks.variables}
            return replace(_without(shape, refused), sealed=True)
        return shape


def extended(shape: Shape, fields: dict[str, Shape]) -> Shape:
    """A shape with further fields."""
    return replace(shape, fields={**(shape.fields or {}), **fields})


def _without(shape: Shape, refused: names.Refusals) -> Shape:
    fields = {name: each for name, each in (shape.fields or {}).items() if name not in refused}
    return replace(shape, fields=fields, refused={**shape.refused, **refused})


def _leak(what: str) -> tuple[str, str]:
    fix = "show it only replies and scenario fields, or give the turn `unblinded: true`"
    return f"a judge is blind, and {what} follows from the condition", fix


def _is_withheld(turn: Turn, reader: Reader) -> bool:
    return bool(turn.judge) and reader is Reader.SPEAKER


def _not_yet(turn: Turn) -> tuple[str, str]:
    return f"turn '{turn.name}' has no reply yet", "read only the turns above this one"
