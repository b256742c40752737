"""Checks each of a study's replies for signs that the server did not do as it was asked."""

from __future__ import annotations

from collections.abc import Sequence

from resbench.adapters import Failure, ModelRequest, ModelResponse, Usage
from resbench.adapters.errors import RESEND
from resbench.answers.reasoning import split_reasoning
from resbench.model_spec import ModelSpec
from resbench.plan.readings import Reply
from resbench.providers.base import Call
from resbench.transcript import Message, Text, ToolResult

# Tokens. A chat template may end a prompt with a few that it does not repeat in the next.
_TEMPLATE_SLACK = 8
# No server's context is too short for a conversation of fewer characters.
SHORTEST_AT_RISK = 400

_WIDER_CONTEXT = {
    "ollama": "start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or give the model a larger num_ctx",
    "lmstudio": "load the model with a larger context length",
    "llamacpp": "start llama-server with a larger --ctx-size",
}
_ANY_WIDER_CONTEXT = "give the server a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH), or use a model that has one"


def missing_logprobs(request: ModelRequest, response: ModelResponse) -> Failure | None:
    """The fault in a reply that lacks the log-probabilities that were asked for."""
    if request.wants_logprobs and response.logprobs is None and response.text and response.status != "refused":
        fix = "use a model, `api` and settings that return them, or remove `logprobs`"
        return Failure("fatal", "the server ignores the request for log-probabilities", cause="logprobs", fix=fix)
    return None


def missing_echo(request: ModelRequest, response: ModelResponse) -> Failure | None:
    """The fault in a reply that does not name its parent, from a server whose replies do."""
    if request.parent and response.echoed_parent != request.parent:
        return _broken_chain()
    return None


def missing_tokens(call: Call, counted: int, earlier: Sequence[Reply], may_compare: bool) -> Failure | None:
    """The fault in a reply for which the server counted fewer tokens than any tokenizer gives the conversation.

    `earlier` has the replies in the conversation. `may_compare` says that the last of them was asked for with no more
    than the messages before it, so that its count is a floor for this one's.
    """
    messages = call.request.messages
    if may_compare and earlier and earlier[-1].input_tokens:
        least = earlier[-1].input_tokens + least_tokens(_since_last_reply(messages))
        if counted >= least - _TEMPLATE_SLACK:
            return None
        least -= _hidden_tokens(earlier[:-1])
        least = max(least, least_tokens(messages))
    else:
        least = least_tokens(messages)
    if counted >= least - _TEMPLATE_SLACK:
        return None
    if call.request.parent:
        return _broken_chain()
    characters = sum(len(message.text) for message in messages)
    message = (
        f"the server drops part of the conversation: it counted {counted:,} tokens"
        f" where {characters:,} characters, or at least {least:,} tokens, were sent"
    )
    return Failure("fatal", message, cause="context", fix=context_fix(call.model))


def context_fix(model: ModelSpec) -> str:
    """How to make room for a longer conversation."""
    return _WIDER_CONTEXT.get(model.provider, _ANY_WIDER_CONTEXT)


def most_input_tokens(usage: Usage) -> int:
    """The tokens that a server may have read. Some leave those that were cached out of their input."""
    if 0 <= usage.input - usage.cached <= 1:  # a prompt that it had seen whole
        return usage.input
    return usage.input + usage.cached


def least_tokens(messages: Sequence[Message]) -> int:
    """No more than any tokenizer gives, even one that counts words or a quarter of the characters."""
    total = 0
    for message in messages:
        for part in message.parts:
            if isinstance(part, ToolResult) or (isinstance(part, Text) and part.phase != "commentary"):
                text = part.text
                if message.role == "assistant":
                    text = split_reasoning(text)[1]  # chat templates strip it
                total += _least_tokens(text)
    return total


def _least_tokens(text: str) -> int:
    return min(len(text.split()), len(text) // 4)


def _since_last_reply(messages: Sequence[Message]) -> Sequence[Message]:
    start = len(messages) - 1
    while start > 0 and messages[start].role != "assistant":
        start -= 1
    return messages[start:]


def _hidden_tokens(replies: Sequence[Reply]) -> int:
    """The most reasoning that an earlier count may have included, and that the server may since have stripped."""
    total = 0
    for reply in replies:
        written = max(reply.output_tokens or 0, len(reply.text) // 4)
        total += max(written - _least_tokens(split_reasoning(reply.text)[1]), 0)
    return total


def _broken_chain() -> Failure:
    message = "the server answered without the earlier messages, despite previous_response_id"
    return Failure("fatal", message, cause="chaining", fix=RESEND)
