"""The replies that a metric's expressions read, and whether a row has them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from resbench.expressions import Expression, Path, Scope
from resbench.plan.readings import OMITTED, TurnResult
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.protocol.references import TurnReference, turn_references

Gap = Literal["missing", "invalid", "omitted"]

_ALWAYS_THERE = ("answered", "outcome", "ideal", "scripted")
_NEED_A_VALID_REPLY = ("answer", "label")


def _owners(protocol: Protocol) -> set[str]:
    return {"cell", *(condition.name for condition in protocol.conditions)}


def readings_in(expressions: Iterable[Expression], protocol: Protocol) -> list[TurnReference]:
    """The readings of turns that these expressions read, of `cell`, a condition or a round."""
    return turn_references(expressions, protocol.turns, _owners(protocol))


def turns_meant(reference: TurnReference, last_turns: Sequence[Turn], protocol: Protocol) -> list[Turn]:
    """The turns that a reading may be of. `last_turns` are those that can end a cell."""
    if reference.turn is None:
        return list(last_turns)
    return [turn for turn in protocol.turns if turn.name == reference.turn]


def course_paths(expressions: Iterable[Expression], protocol: Protocol) -> list[Path]:
    """The paths that read how a conversation went: its rounds, its state or its transcript."""
    presentation = protocol.presentation
    wholes = {*presentation.loops, "state", "transcript"} - {turn.name for turn in protocol.turns}
    owners = _owners(protocol)
    found = []
    for path in dict.fromkeys(path for expression in expressions for path in expression.reads):
        if loop := presentation.loops.get(path[0]):
            planned = ("number",) if loop.has_live_items else ("number", "item")
            if len(path) == 1 or path[1] not in planned:
                found.append(path)
        elif path[0] in owners and len(path) > 1 and path[1] in wholes:
            found.append(path)
    return found


def reads_replies(expression: Expression, protocol: Protocol) -> bool:
    """Whether its value can depend on what a model said."""
    if "complete" in expression.names or course_paths([expression], protocol):
        return True
    return any(each.reading != "ideal" for each in readings_in([expression], protocol))


class ReadingsNeeded:
    """What some expressions read of the replies."""

    def __init__(self, expressions: Sequence[Expression], protocol: Protocol) -> None:
        in_loops = {turn.name for turn in protocol.turns if turn.loop}
        self._turns = [each for each in readings_in(expressions, protocol) if each.turn not in in_loops]
        self._needed = [each for each in self._turns if each.reading not in _ALWAYS_THERE]
        self._paths = course_paths(expressions, protocol)

    def are_planned(self, scope: Scope) -> bool:
        """Whether the plan has the cells and turns that are read, and leaves to a model those whose accuracy is."""
        for owner, turn, reading in self._turns:
            results = scope.get(owner)
            if results is None or (turn is not None and turn not in results):
                return False
            if reading == "correct" and (results.last if turn is None else results[turn]).scripted:
                return False
        for path in self._paths:
            if path[0] not in scope:
                return False
            if path[-1] == "correct" and isinstance(result := _follow(path, scope)[0], TurnResult) and result.scripted:
                return False
        return True

    def gap(self, scope: Scope) -> Gap | None:
        """Why a reading that is needed is not there. Of several reasons, it gives the gravest."""
        found: Gap | None = None
        for owner, turn, reading in self._needed:
            result = scope[owner].last if turn is None else scope[owner].get(turn, OMITTED)
            if not result.valid:
                found = _graver(found, _gap_in(result, reading))
        for path in self._paths:
            found = _graver(found, _gap_along(path, scope))
        return found


def _graver(first: Gap | None, second: Gap | None) -> Gap | None:
    return min(first, second, key=("missing", "invalid", "omitted", None).index)


def _gap_in(result: TurnResult, reading: str) -> Gap | None:
    if reading in _ALWAYS_THERE or result.valid:
        return None
    if not result.answered:
        return "omitted" if result.outcome == "omitted" else "missing"
    if reading == "correct" and result.correct is None and result.ideal is not None:
        return "missing"  # a judge's verdict that cannot be read says nothing about the subject
    return "invalid" if reading in _NEED_A_VALID_REPLY else None


def _follow(path: Path, scope: Scope) -> tuple[Any, int]:
    """Goes along a path until a turn's result, a null or the end. Gives that, and the number of steps taken."""
    value: Any = scope
    for steps, key in enumerate(path, 1):
        try:
            value = value[key]
        except IndexError:
            return OMITTED, steps  # the loop ended before that round
        except (KeyError, TypeError):
            return value, steps  # evaluation will say what is wrong
        if value is None or isinstance(value, TurnResult):
            return value, steps
    return value, len(path)


def _gap_along(path: Path, scope: Scope) -> Gap | None:
    value, steps = _follow(path, scope)
    if isinstance(value, TurnResult):
        return _gap_in(value, path[steps] if steps < len(path) else "")
    if value is not None:
        return None
    key = path[steps - 1]
    if key == "previous":
        return "omitted"
    # A cell that stopped early has no state and no list of rounds.
    return "missing" if steps == 2 or key == "state" else None
