"""Rehearses the turns that react to replies."""

from __future__ import annotations

import random
from functools import partial

from resbench.expressions import EvaluationError, Expression
from resbench.expressions.values import show
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Plan
from resbench.plan.synthetic import ideal_answer, play, random_answer
from resbench.protocol.presentation import Turn
from resbench.protocol.references import turn_references


def rehearse_reactions(plan: Plan) -> None:
    """Renders the prompts that read replies with synthetic valid ones, so that a slip shows before any call."""
    responders = ideal_answer, partial(random_answer, chance=random.Random(0))
    has_scripts = any(turn.reply for turn in plan.protocol.turns)
    for slot in plan.rendering.slots():
        cell = plan.cell_at(0, *slot)
        for respond in responders:
            conversation = play(plan, cell, respond)
            if has_scripts:
                _check_scripted(conversation, plan.rendering.describe(slot))
            # After an invalid reply, that reply may be to blame.
            if conversation.failure and all(each.result.valid for each in conversation.exchanges):
                raise conversation.failure.refuse(plan.rendering.describe(slot))


def _check_scripted(conversation: Conversation, where: str) -> None:
    """A later turn must not vanish because a scripted reply has no answer, or is neither correct nor wrong."""
    for exchange in conversation.course:
        if exchange.result.outcome in ("omitted", "skipped"):
            _check_lost_turn(conversation, exchange.step.turn, where)


def _check_lost_turn(conversation: Conversation, turn: Turn, where: str) -> None:
    for _, name, reading in turn_references(turn.parts(), conversation.plan.protocol.turns):
        if not name or not (earlier := conversation.results[name]).scripted:
            continue
        if not earlier.valid and reading in ("valid", "answer", "label"):
            message = f"for {where}, the scripted reply {show(earlier.text)} is not a valid answer"
            fix = "script what the model would have to write (with `labels`, the label)"
            raise turn.place.refuse(f"{message}, so this turn is lost", fix)
        if reading == "correct" and turn.when and _is_null(turn.when, conversation):
            fix = f"compare cell.{name}.answer with the ideal, or read cell.{name}.scripted first"
            raise turn.when.place.refuse(f"for {where}, a scripted reply's `.correct` is null", fix)


def _is_null(when: Expression, conversation: Conversation) -> bool:
    try:
        return when.holds({**conversation.plan.scope(conversation.cell), "cell": conversation.results}) is None
    except EvaluationError:
        return False  # reported as a skipped turn
