"""Works out which turns each slot has, with their options and ideals."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, TypeVar

from resbench.answers.base import AnswerSpace
from resbench.expressions import EvaluationError, Expression, Scope
from resbench.plan.slots import Slot, Slots
from resbench.plan.steps import (
    Step,
    Steps,
    TurnError,
    answer_space,
    checked_step,
    holds,
    items_of,
    text_of,
    value_of,
    with_options,
)
from resbench.protocol.presentation import Formula, Turn
from resbench.text import Json
from resbench.workers import chunks, map_in_workers

T = TypeVar("T")

_Place = tuple[int, int, int]  # a slot's condition, scenario and repeat
_Portable = tuple[tuple[Any, ...], ...]  # steps with a number for each turn, so that a worker can send them

_CHUNK = 4000  # slots
_MOST_REMEMBERED = 10_000  # of a turn's spaces, and of its steps


class SlotError(Exception):
    """A turn cannot be built for this slot."""

    def __init__(self, slot: Slot, error: TurnError) -> None:
        self.slot = slot
        self.error = error


def plan_steps(slots: Slots) -> list[Steps]:
    """The steps of every slot. Equal steps are the same tuple, so that its `id` can stand for them."""
    protocol = slots.protocol
    scenarios = len(protocol.scenarios.ids)
    starts = range(0, slots.count, scenarios)  # of each condition in each repeat
    parts = chunks(scenarios, max(_CHUNK // len(starts), 1))
    found: list[Steps] = [()] * slots.count
    known: dict[_Portable, Steps] = {}
    results = map_in_workers(StepPlanner(slots).plan, parts, slots.count)
    for part, (distinct, kinds) in zip(parts, results, strict=True):
        for portable in distinct:
            if portable not in known:
                known[portable] = tuple(Step(protocol.turns[number], *rest) for number, *rest in portable)
        shared = [known[portable] for portable in distinct]
        for start, of_each in zip(starts, kinds, strict=True):
            found[start + part.start : start + part.stop] = map(shared.__getitem__, of_each)
    return found


def merge_equal_steps(planned: list[Steps]) -> list[Steps]:
    """Format 1 gave a cell the options of an earlier one that Python holds equal, as [1, 0] for [true, false]."""
    first: dict[Steps, Steps] = {}
    merged = {}
    for key, steps in dict(zip(map(id, planned), planned, strict=True)).items():
        by_value = tuple(step._replace(spelling="") for step in steps)
        merged[key] = first.setdefault(by_value, steps)
    return [merged[id(steps)] for steps in planned]


class StepPlanner:
    """Gives each slot's steps."""

    def __init__(self, slots: Slots) -> None:
        protocol = slots.protocol
        self._slots = slots
        self._conditions = protocol.conditions
        self._turns = [(_planned_conjuncts(turn), _TurnPlanner(turn, slots)) for turn in protocol.turns]
        self._fixed_loops = [loop for loop in protocol.presentation.loops.values() if not loop.has_live_items]

    def plan(self, scenarios: range) -> tuple[list[_Portable], list[list[int]]]:
        """The distinct steps of these scenarios and, for each repeat and condition, which of them each has."""
        distinct: dict[Steps, int] = {}
        kinds = []
        for condition, repeat in self._slots.blocks():
            of_each = []
            for scenario in scenarios:
                steps = self.steps(condition, scenario, repeat)
                of_each.append(distinct.setdefault(steps, len(distinct)))
            kinds.append(of_each)
        for _, turn in self._turns:
            turn.forget_slots()
        return [tuple((step.turn.number, *step[1:]) for step in steps) for steps in distinct], kinds

    def steps(self, condition: int, scenario: int, repeat: int) -> Steps:
        """Empty where the condition does not exist for the scenario. Raises `SlotError`."""
        slot = condition, scenario, repeat
        scope = self._slots.scope(condition, scenario, repeat)
        exists = self._conditions[condition].when
        found = []
        try:
            if exists and not _all_hold(exists, scope):
                return ()
            for loop in self._fixed_loops:
                items_of(loop, scope)  # raises here, so that nothing which counts the rounds has to
            for whens, turn in self._turns:
                if not whens or _all_hold(whens, scope):
                    found.append(turn.step(slot, scope))
        except TurnError as error:
            raise SlotError(Slot(*slot), error) from None
        if not found:
            fix = "to leave the cell out, put `when` on the condition"
            raise self._conditions[condition].place.refuse(f"{self._slots.describe(Slot(*slot))} has no turn", fix)
        return tuple(found)


class _TurnPlanner:
    """One turn's step in each slot. Most slots give one of a few, so each is checked only once."""

    def __init__(self, turn: Turn, slots: Slots) -> None:
        self._turn = turn
        self._expressions = turn.answer.expressions()
        self._spaces: dict[str, AnswerSpace] = {}
        self._steps: dict[Hashable, Step] = {}
        self._space_of = _Memo(self._new_space, self._expressions, slots)
        self._step_of = _Memo(self._new_step, [*turn.scored_parts(), *filter(None, [turn.reply])], slots)
        self.step = self._step_of.get

    def forget_slots(self) -> None:
        """Frees what it keeps for the scenarios so far."""
        self._space_of.values.clear()
        self._step_of.values.clear()

    def _new_space(self, slot: _Place, scope: Json) -> AnswerSpace:
        if self._turn.has_live_space:
            return AnswerSpace()
        values = [value_of(expression, scope) for expression in self._expressions]
        key = repr(values)  # since to Python 1, 1.0 and true are equal
        space = self._spaces.get(key)
        if space is None:
            space = answer_space(self._turn, lambda expression: values[self._expressions.index(expression)])
            if len(self._spaces) < _MOST_REMEMBERED:
                self._spaces[key] = space
        return space

    def _new_step(self, slot: _Place, scope: Json) -> Step:
        turn = self._turn
        space = self._space_of.get(slot, scope)
        if turn.is_scored_late:
            return Step(turn, space, None, "", repr(space))
        ideal = value_of(turn.ideal, scope) if turn.ideal else None
        scripted = text_of(turn.reply, with_options(scope, turn, space)) if turn.reply and not turn.reacts else ""
        key = id(space), repr(ideal), scripted  # the step keeps its space, and so its id, alive
        step = self._steps.get(key)
        if step is None:
            step = checked_step(turn, space, ideal, scripted)
            if len(self._steps) < _MOST_REMEMBERED:
                self._steps[key] = step
        return step


class _Memo(Generic[T]):
    """A function of a slot that evaluates some parts. It is called once for the slots that those cannot tell apart."""

    def __init__(self, evaluate: Callable[[_Place, Json], T], parts: Iterable[Formula], slots: Slots) -> None:
        self.values: dict[int, T] = {}
        self._evaluate = evaluate
        strides = slots.strides({name for part in parts for name in part.names})
        self._by_condition, self._by_scenario, self._by_repeat = strides or (0, 0, 0)
        self.get = self._remembered if strides else evaluate

    def _remembered(self, slot: _Place, scope: Json) -> T:
        condition, scenario, repeat = slot
        key = condition * self._by_condition + scenario * self._by_scenario + repeat * self._by_repeat
        value = self.values.get(key)
        if value is None:
            value = self.values[key] = self._evaluate(slot, scope)
        return value


def _planned_conjuncts(turn: Turn) -> tuple[Expression, ...]:
    """The parts of a turn's `when` that are known before any reply."""
    return tuple(part for part in turn.when.conjuncts() if not turn.is_live(part)) if turn.when else ()


def _all_hold(expressions: tuple[Expression, ...], scope: Scope) -> bool:
    for expression in expressions:
        held = holds(expression, scope)
        if held is None:
            raise TurnError(None, expression, EvaluationError("it is null", "fill in what it reads"))
        if not held:
            return False
    return True
