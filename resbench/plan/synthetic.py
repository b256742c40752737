"""Made-up replies, for rehearsals, dry runs and what-if questions. They go through the real parsers."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from typing import Any

from resbench.plan.answers import spellings, within_bounds
from resbench.plan.conversation import Conversation
from resbench.plan.pattern_example import pattern_example
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies, Reply
from resbench.plan.rendering import Step
from resbench.text import as_text

_TOKENS = 10  # neither 0 nor 1, so that a dry run cannot take a count for a truth value

Responder = Callable[[Step], Reply]


def possible_answers(step: Step) -> list[Any]:
    """All the valid answers of a choice or an exact text; for other kinds, a few that span them."""
    answer = step.turn.answer
    if answer.kind == "choice":
        return list(step.options)
    if answer.kind == "exact":
        return [answer.text]
    if answer.kind == "number":
        low, high = _number_range(step)
        answers = [low, high, *([] if step.ideal is None else [step.ideal])]
    else:
        answers = (
            [pattern_example(answer.text, None, pick)[1] for pick in (0, -1)]
            if answer.kind == "pattern"
            else ["(reply)"]
        )
        answers += [] if step.ideal is None else [step.ideal]
    return list(dict.fromkeys(answers))


def _number_range(step: Step) -> tuple[float, float]:
    minimum, maximum = step.bounds
    low = minimum if minimum is not None else min(0, (maximum or 0) - 100)
    return low, maximum if maximum is not None else low + (200 if low < 0 else 100)


def saying(step: Step, value: Any, confidence: float = 1.0) -> Reply:
    answer, logprobs = step.turn.answer, None
    if answer.kind == "choice" and value in step.options:
        written = spellings(answer, step.options)
        text = written[step.options.index(value)]
        if answer.logprobs:
            logprobs = tuple((option, -0.5 if option == text else -0.5 - confidence) for option in written)
    elif answer.kind == "pattern":
        text = pattern_example(answer.text, as_text(value), 0)[0]
    else:
        text = as_text(value)
    return Reply(step.turn.number, "replied", text, _TOKENS, _TOKENS, logprobs)


def first_answer(step: Step) -> Reply:
    return saying(step, possible_answers(step)[0])


def ideal_answer(step: Step) -> Reply:
    return first_answer(step) if step.ideal is None else saying(step, step.ideal)


def wrong_answers(step: Step) -> list[Reply]:
    wrong = [saying(step, value) for value in possible_answers(step) if value != step.ideal]
    return wrong or [invalid_answer(step)]


def last_wrong_answer(step: Step) -> Reply:
    return wrong_answers(step)[-1]


def invalid_answer(step: Step) -> Reply:
    return Reply(step.turn.number, "replied", "", 0, 0)


def no_answer(step: Step) -> Reply:
    return Reply(step.turn.number, "error")


def random_answer(step: Step, chance: random.Random) -> Reply:
    if step.turn.answer.kind == "number":
        low, high = _number_range(step)
        whole = high - low > 1
        value = chance.randint(math.ceil(low), math.floor(high)) if whole else round(chance.uniform(low, high), 2)
        return saying(step, value if within_bounds(step.bounds, value) else low)
    return saying(step, chance.choice(possible_answers(step)), round(0.01 + 3 * chance.random(), 3))


def play(plan: Plan, cell: Cell, respond: Responder, replies: Replies = ()) -> Conversation:
    """Lets the responder finish the cell."""
    if not any(turn.reacts for turn in plan.protocol.turns) and not replies:
        replies = tuple(respond(step) for step in plan.steps(cell) if not step.scripted)
    while (conversation := Conversation(plan, cell, replies)).pending:
        replies = (*replies, respond(conversation.pending))
    return conversation
