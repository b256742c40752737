"""The course that a cell can take, and the least and the most calls that it can make."""

from __future__ import annotations

from typing import NamedTuple

from resbench.plan.steps import Step, Steps, items_of
from resbench.protocol.presentation import MAX_CALLS, Loop, Presentation, SetState, Turn
from resbench.text import Json


class PlannedLoop(NamedTuple):
    """A loop, with the turns that one cell has in it."""

    loop: Loop
    body: tuple[Step | SetState, ...]


Flow = tuple[Step | SetState | PlannedLoop, ...]


class CallRange(NamedTuple):
    """How many calls are made, if none fails, every reply is valid and none is retried."""

    least: int
    most: int


def flow_of(presentation: Presentation, steps: Steps) -> Flow:
    """The presentation's flow, with a cell's steps in the place of its turns."""
    by_turn = {step.turn: step for step in steps}
    flow: list[Step | SetState | PlannedLoop] = []
    for item in presentation.flow:
        if isinstance(item, Loop):
            flow.append(PlannedLoop(item, _planned(item.body, by_turn)))
        else:
            flow += _planned((item,), by_turn)
    return tuple(flow)


def _planned(items: tuple[Turn | SetState, ...], by_turn: dict[Turn, Step]) -> tuple[Step | SetState, ...]:
    found = (by_turn.get(item) if isinstance(item, Turn) else item for item in items)
    return tuple(filter(None, found))


def call_ranges(flow: Flow, scope: Json) -> dict[Turn, CallRange]:
    """The calls that each turn of a cell makes, over all its rounds and steps."""
    ranges = {}
    for item in flow:
        if isinstance(item, Step):
            ranges[item.turn] = _in_one_round(item)
        elif isinstance(item, PlannedLoop):
            ranges.update(_in_a_loop(item, scope))
    return ranges


def _in_a_loop(planned: PlannedLoop, scope: Json) -> dict[Turn, CallRange]:
    loop = planned.loop
    each_round = {step.turn: _in_one_round(step) for step in planned.body if isinstance(step, Step)}
    if loop.has_live_items:  # only the limit on a cell's calls bounds it
        least = 0
        most = MAX_CALLS // max(sum(calls.most for calls in each_round.values()), 1) or 1
    else:
        most = len(items_of(loop, scope) or ())
        least = min(most, 1) if loop.until else most
    return {turn: CallRange(calls.least * least, calls.most * most) for turn, calls in each_round.items()}


def _in_one_round(step: Step) -> CallRange:
    turn = step.turn
    if step.scripted:
        return CallRange(0, 0)
    may_be_left_out = turn.when is not None and turn.is_live(turn.when)
    may_be_scripted = turn.reply is not None and turn.reacts
    least = 0 if may_be_left_out or may_be_scripted else 1
    return CallRange(least, turn.max_steps if turn.tools else 1)
