"""Ollama, which fits a conversation to its context by dropping messages, and says nothing of it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from resbench.adapters import Failure, Usage
from resbench.adapters.base import MALFORMED
from resbench.model_spec import ModelSpec
from resbench.providers.base import Attempt, Call
from resbench.providers.client import Client
from resbench.providers.endpoints import Endpoint
from resbench.providers.remote import RemoteProvider
from resbench.transcript import Message, Text, ToolCall, ToolResult

_SIGN = re.compile(r"[^\w ]|\d")
_PER_MESSAGE = 10  # tokens that a chat template may add


class OllamaProvider(RemoteProvider):
    """Checks each reply against the size of the context with which the server has loaded the model."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._contexts: dict[str, int] = {}  # by model

    async def complete(self, call: Call, content: bytes) -> Attempt:
        attempt = await super().complete(call, content)
        response = attempt.result
        if isinstance(response, Failure) or not response.usage:
            return attempt
        context = await self._context_of(call.model)
        if not context or not _may_have_overflowed(call.request.messages, response.usage, context):
            return attempt
        failure = Failure(
            "fatal",
            f"a conversation comes close to Ollama's context of {context:,} tokens, so it may have dropped messages",
            cause="context",
            fix="restart Ollama with a larger OLLAMA_CONTEXT_LENGTH, or raise the model's num_ctx",
            usage=response.usage,
            body=response.body,
        )
        return replace(attempt, result=failure)

    async def _context_of(self, model: ModelSpec) -> int | None:
        """Ollama lists only the models that it has loaded, and so can be asked only after a reply."""
        if model.model not in self._contexts:
            client = self.client(model)
            assert isinstance(client, Client)
            answer = await client.get(self.endpoint.base_url.removesuffix("/v1") + "/api/ps")
            if isinstance(answer, Failure):
                return None
            self._contexts[model.model] = _listed_context(self.raw(answer).body, model.model)
        return self._contexts[model.model]


def _listed_context(body: Any, model: str) -> int:
    """0 where the server does not say, as for a model in its cloud."""
    names = (model.lower(), f"{model.lower()}:latest")
    with suppress(*MALFORMED):
        for listed in body["models"]:
            if listed["name"].lower() in names:
                return int(listed["context_length"])
    return 0


def _may_have_overflowed(messages: Sequence[Message], usage: Usage, context: int) -> bool:
    room = context - usage.input
    if room <= 0 or usage.output > room:
        return True
    # A message was dropped only if the whole is too large, and if it would not have fitted into the room that is left.
    sizes = [_most_tokens(message) for message in messages]
    return sum(sizes) > context and max(sizes[:-1], default=0) > room


def _most_tokens(message: Message) -> int:
    """More than a tokenizer gives prose. A digit or a sign may be a token of its own."""
    texts = [part.text for part in message.parts if isinstance(part, Text | ToolResult)]
    texts += [part.arguments for part in message.parts if isinstance(part, ToolCall)]
    text = "".join(texts)
    signs = len(_SIGN.findall(text))
    return (len(text.encode(errors="replace")) - signs) // 3 + signs + _PER_MESSAGE
