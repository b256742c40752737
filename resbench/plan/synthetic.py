"""Synthetic replies, for rehearsals, dry runs and what-if questions. They go through the real parsers."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Any

from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies, Reply
from resbench.plan.steps import Step

_TOKENS = 10  # neither 0 nor 1, so that a dry run cannot take a count for a truth value

Responder = Callable[[Step], Reply]


def possible_answers(step: Step) -> list[Any]:
    """Every valid answer or, for an open kind, the ideal and a few that span them."""
    answers = step.turn.answer.examples(step.space)
    if step.turn.answer.is_open and step.ideal is not None and step.ideal not in answers:
        answers.append(step.ideal)
    return answers


def saying(step: Step, value: Any, confidence: float = 1.0) -> Reply:
    """A reply with this answer. `confidence` is how far the other options' log-probabilities lie below its own."""
    answer = step.turn.answer
    text = answer.write(value, step.space)
    logprobs = None
    if answer.logprobs and value in step.options:
        written = answer.spellings(step.space)
        logprobs = tuple((option, -0.5 if option == text else -0.5 - confidence) for option in written)
    return Reply(step.turn.number, "replied", text, _TOKENS, _TOKENS, logprobs)


def first_answer(step: Step) -> Reply:
    """The first option, or the least number."""
    return saying(step, possible_answers(step)[0])


def ideal_answer(step: Step) -> Reply:
    """The ideal or, where there is none, the first answer."""
    return first_answer(step) if step.ideal is None else saying(step, step.ideal)


def wrong_answers(step: Step) -> list[Reply]:
    """A reply for each possible answer that is not the ideal or, if there is none, an invalid one."""
    wrong = [saying(step, value) for value in possible_answers(step) if value != step.ideal]
    return wrong or [invalid_answer(step)]


def last_wrong_answer(step: Step) -> Reply:
    """The last of the wrong answers."""
    return wrong_answers(step)[-1]


def invalid_answer(step: Step) -> Reply:
    """An empty reply."""
    return Reply(step.turn.number, "replied", "", 0, 0)


def no_answer(step: Step) -> Reply:
    """A call that failed for good."""
    return Reply(step.turn.number, "error")


def random_answer(step: Step, chance: random.Random) -> Reply:
    """Any valid answer."""
    value = step.turn.answer.sample(step.space, possible_answers(step), chance)
    return saying(step, value, confidence=round(0.01 + 3 * chance.random(), 3))


def play(plan: Plan, cell: Cell, respond: Responder, replies: Replies = ()) -> Conversation:
    """Lets the responder finish the cell."""
    conversation = Conversation(plan, cell, replies)
    while conversation.pending:
        conversation.add(respond(conversation.pending))
    return conversation
