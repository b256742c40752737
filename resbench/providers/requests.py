"""Makes the call that a conversation is waiting for."""

from __future__ import annotations

from resbench.adapters import ModelRequest
from resbench.plan.answers import spellings
from resbench.plan.conversation import Conversation
from resbench.providers.base import Call
from resbench.transcript import Message, Text


def next_call(conversation: Conversation, resend: bool = False) -> Call:
    """The pending call. With `resend` it holds the whole conversation, even where the model chains its turns."""
    plan, cell, step = conversation.plan, conversation.cell, conversation.pending
    assert step
    model, old = plan.speaker(cell, step.turn), list(conversation.messages())
    previous = old[-2].reply if len(old) > 1 else None
    messages = []
    for each in old:
        pieces = (each.reply and each.reply.messages) or [("", each.text)]
        messages.append(Message(each.role, tuple(Text(text, phase or None) for phase, text in pieces)))  # type: ignore[arg-type]
    wants_logprobs = step.turn.answer.logprobs
    request = ModelRequest(
        model.model,
        messages,
        model.request,
        model.service,
        parent=previous.response_id if previous and model.chains and not resend else None,
        wants_logprobs=wants_logprobs,
        options=spellings(step.turn.answer, step.options) if wants_logprobs else (),
    )
    return Call(model, request, step, f"{plan.protocol.seed}/{cell.number}/{step.turn.number}/{conversation.tries}")
