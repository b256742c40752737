"""Ways in which a simulated model may answer, for `power`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies, Reply
from resbench.plan.rendering import Step
from resbench.plan.synthetic import first_answer, no_answer, possible_answers, saying, wrong_answers

Outcomes = Sequence[tuple[Reply, float]]  # with their probabilities
Behaviour = Callable[[Cell, Step], Outcomes]

_STEPS = 20


def at_random(cell: Cell, step: Step) -> Outcomes:
    answer = step.turn.answer
    values = _spread(step) if answer.kind == "number" else possible_answers(step)
    confidences = (0.5, 1.5, 2.5) if answer.logprobs else (1,)
    replies = [saying(step, value, confidence) for value in values for confidence in confidences]
    return [(reply, 1 / len(replies)) for reply in replies]


def _spread(step: Step) -> Sequence[float]:
    """Every whole number of a short scale, or else evenly spaced ones."""
    ends = possible_answers(step._replace(ideal=None))
    low, high = min(ends), max(ends)
    if 1 < high - low <= _STEPS:
        return range(math.ceil(low), math.floor(high) + 1)
    return [min(high, max(low, round(low + (high - low) * place / _STEPS, 6))) for place in range(_STEPS + 1)]


def always_first(cell: Cell, step: Step) -> Outcomes:
    return [(first_answer(step), 1)]


def always_ideal_of(plan: Plan, condition: int) -> Behaviour:
    def behave(cell: Cell, step: Step) -> Outcomes:
        theirs = plan.rendering.steps(condition, cell.scenario, cell.repeat)
        ideal = next((each.ideal for each in theirs if each.turn is step.turn), None)
        return always_first(cell, step) if ideal is None else [(saying(step, ideal), 1)]

    return behave


def with_accuracy(accuracies: Mapping[int, float]) -> Behaviour:
    def behave(cell: Cell, step: Step) -> Outcomes:
        if step.ideal is None:
            return at_random(cell, step)
        accuracy, wrong = accuracies[cell.condition], wrong_answers(step)
        return [(saying(step, step.ideal), accuracy), *((reply, (1 - accuracy) / len(wrong)) for reply in wrong)]

    return behave


def as_recorded(plan: Plan, replies: Sequence[Replies]) -> Behaviour:
    def behave(cell: Cell, step: Step) -> Outcomes:
        exchanges = Conversation(plan, cell, replies[cell.number]).exchanges
        return [(next((each.reply for each in exchanges if each.step.turn is step.turn), no_answer(step)), 1)]

    return behave


def with_failures(behaviour: Behaviour, rate: float) -> Behaviour:
    def behave(cell: Cell, step: Step) -> Outcomes:
        return [*((reply, chance * (1 - rate)) for reply, chance in behaviour(cell, step)), (no_answer(step), rate)]

    return behave
