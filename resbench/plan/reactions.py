"""Rehearses the turns that react to replies."""

from __future__ import annotations

import random

from resbench.expressions import EvaluationError, Expression, Template
from resbench.expressions.values import show
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Plan
from resbench.plan.rendering import render_prompt, with_options
from resbench.plan.synthetic import ideal_answer, play, random_answer


def rehearse_reactions(plan: Plan) -> None:
    """Prompts that read replies are rendered with made-up valid ones, so that a slip shows before any call."""
    chance = random.Random(0)
    for slot in plan.rendering.slots():
        cell = plan.cell_at(0, *slot)
        for respond in (ideal_answer, lambda step: random_answer(step, chance)):
            conversation = play(plan, cell, respond)
            if any(step.turn.reply for step in plan.steps(cell)):
                _check_scripted(conversation, plan.rendering.describe(slot))
            if not conversation.answered:
                _explain_skipped(conversation, plan.rendering.describe(slot))


def _check_scripted(conversation: Conversation, where: str) -> None:
    """A later turn must not vanish because a scripted reply has no answer, or is neither correct nor wrong."""
    plan, readings = conversation.plan, conversation.readings
    for turn in (step.turn for step in plan.steps(conversation.cell)):
        if readings[turn.name]["outcome"] not in ("omitted", "skipped"):
            continue
        for path in (path for part in turn.parts() for path in part.reads if path[0] == "cell" and len(path) > 2):
            earlier = readings[path[1]]
            if earlier["scripted"] and not earlier["valid"] and path[2] in ("valid", "answer", "label"):
                message = f"for {where}, the scripted reply {show(earlier['text'])} is not a valid answer"
                fix = "script what the model would have to write (with `labels`, the label)"
                raise turn.place.refuse(f"{message}, so this turn is lost", fix)
            if earlier["scripted"] and path[2] == "correct" and turn.when and _is_null(turn.when, conversation):
                fix = f"compare cell.{path[1]}.answer with the ideal, or read cell.{path[1]}.scripted first"
                raise turn.when.place.refuse(f"for {where}, a scripted reply's `.correct` is null", fix)


def _is_null(when: Expression, conversation: Conversation) -> bool:
    try:
        return when.holds({**conversation.plan.scope(conversation.cell), "cell": conversation.readings}) is None
    except EvaluationError:
        return False  # reported as a skipped turn


def _explain_skipped(conversation: Conversation, where: str) -> None:
    plan, readings = conversation.plan, conversation.readings
    if any(each.reading["outcome"] != "valid" for each in conversation.exchanges):
        return  # the made-up reply was to blame
    step = next(step for step in plan.steps(conversation.cell) if readings[step.turn.name]["problem"])
    turn, scope = step.turn, {**plan.scope(conversation.cell), "cell": readings}
    failing: Expression | Template = turn.when or turn.prompt
    try:
        if turn.when:
            turn.when.holds(scope)
        failing = turn.prompt
        render_prompt(step, scope)
        if turn.reply:
            failing = turn.reply
            turn.reply.render(with_options(scope, turn, step.options))
    except EvaluationError as error:
        raise failing.refuse(error, where) from None
