"""Plays a cell again with some of its replies replaced."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from resbench.plan.conversation import Conversation
from resbench.plan.exchange import Exchange
from resbench.plan.readings import Replies, Reply
from resbench.plan.synthetic import Responder

TurnKey = tuple[int, int | None]  # a turn's number, and its round
TurnReplies = Mapping[TurnKey, Replies]


def key_of(exchange: Exchange) -> TurnKey:
    """What tells a turn from every other in its cell."""
    return exchange.step.turn.number, exchange.round


def replies_by_turn(conversation: Conversation, keeps: Callable[[Exchange], bool]) -> dict[TurnKey, Replies]:
    """The replies of the turns that are to be kept."""
    asked = (exchange for exchange in conversation.exchanges if not exchange.result.scripted)
    return {key_of(exchange): (*exchange.discarded, *exchange.replies) for exchange in asked if keeps(exchange)}


def every_attempt(conversation: Conversation, reply: Reply) -> Replies:
    """The same reply as often as a turn can be tried."""
    return (reply,) * conversation.plan.protocol.attempts


def replay(original: Conversation, script: TurnReplies, respond: Responder | None = None) -> Conversation:
    """The cell under this script. A turn that the script lacks is answered by `respond`, or else stays pending."""
    conversation = Conversation(original.plan, original.cell, with_prompts=False)
    while conversation.pending:
        exchange = conversation.course[-1]
        for reply in script.get(key_of(exchange), ()):
            if conversation.pending and conversation.course[-1] is exchange:
                conversation.add(reply)
        while conversation.pending and conversation.course[-1] is exchange:
            if respond is None:
                return conversation
            conversation.add(respond(conversation.pending))
    return conversation
