"""Synthetic replies, for rehearsals, dry runs and what-if questions. They go through the real parsers."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from resbench.plan.arguments import example_arguments
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies, Reply
from resbench.plan.steps import Step
from resbench.protocol.presentation import Tool
from resbench.text import compact_json
from resbench.transcript import Text, ToolCall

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
    logprobs = answer.made_up_logprobs(value, step.space, confidence)
    return Reply(step.turn.number, "replied", text, _TOKENS, _TOKENS, logprobs)


def calling(step: Step, tools: Sequence[Tool], chance: random.Random | None = None) -> Reply:
    """A reply that calls these tools, with arguments that fit their schemas."""
    calls = []
    for number, tool in enumerate(tools):
        arguments = compact_json(example_arguments(tool.parameters, chance))
        calls.append(ToolCall(f"call_{step.taken}_{number}", tool.name, arguments))
    return Reply(step.turn.number, "replied", "", _TOKENS, _TOKENS, parts=tuple(calls))


def first_answer(step: Step) -> Reply:
    """The first option, or the least number. Where there are tools, it calls the first of them before that."""
    if step.tools and not step.taken:
        return calling(step, step.tools[:1])
    return saying(step, possible_answers(step)[0])


def ideal_answer(step: Step) -> Reply:
    """The ideal or, where there is none, the first option. It calls no tool."""
    return saying(step, possible_answers(step)[0] if step.ideal is None else step.ideal)


def with_every_tool(step: Step) -> Reply:
    """Calls every tool on offer, those that end the turn last, and gives the ideal."""
    if not step.tools or step.taken:
        return ideal_answer(step)
    return with_text(calling(step, sorted(step.tools, key=lambda tool: tool.ends)), ideal_answer(step))


def wrong_answers(step: Step) -> list[Reply]:
    """A reply for each possible answer that is not the ideal or, if there is none, an invalid one."""
    wrong = []
    for value in possible_answers(step):
        if step.ideal is None or not step.turn.answer.is_correct(value, step.ideal):
            wrong.append(saying(step, value))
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
    """Any valid answer or, as likely each, a call to one of the tools on offer."""
    value = step.turn.answer.sample(step.space, possible_answers(step), chance)
    reply = saying(step, value, confidence=round(0.01 + 3 * chance.random(), 3))
    if step.tools and (tool := chance.choice([*step.tools, None])):
        call = calling(step, [tool], chance)
        return with_text(call, reply) if tool.ends else call
    return reply


def with_text(calls: Reply, answer: Reply) -> Reply:
    """The answer is read from the last message, so a call that ends the turn must bring it along."""
    return replace(answer, parts=(Text(answer.text), *(calls.parts or ())))


def play(plan: Plan, cell: Cell, respond: Responder, replies: Replies = ()) -> Conversation:
    """Lets the responder finish the cell."""
    conversation = Conversation(plan, cell, replies)
    while conversation.pending:
        conversation.add(respond(conversation.pending))
    return conversation
