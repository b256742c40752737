"""Chooses the provider that answers a model's calls."""

from __future__ import annotations

from typing import Any

from resbench.adapters import Failure, ModelResponse, Usage
from resbench.logprobs import Logprobs
from resbench.model_spec import ModelSpec
from resbench.providers.base import Attempt, Call, Provider
from resbench.providers.endpoints import Endpoint
from resbench.transcript import Text


def make_provider(name: str, endpoint: Endpoint | None, samples: bool) -> Provider:
    """The provider of this name. Only those that run in this process have no endpoint.

    `samples` says that the study repeats its cells. Each provider is imported here, as some are slow to load.
    """
    if name == "simulated":
        from resbench.providers.simulated import Simulated

        return _bridged(Simulated())
    if name == "local":
        from resbench.providers.local.provider import Local

        return _bridged(Local(samples))
    assert endpoint
    if name == "ollama":
        from resbench.providers.ollama import OllamaProvider

        return OllamaProvider(endpoint)
    from resbench.providers.remote import RemoteProvider

    return RemoteProvider(endpoint)


def _bridged(provider: Any) -> Provider:
    return provider if isinstance(provider, Provider) else _Bridge(provider)


class _Bridge(Provider):
    def __init__(self, old: Any) -> None:
        self._old = old

    async def open(self, model: ModelSpec) -> None:
        await self._old.open(model)

    async def complete(self, call: Call, content: bytes) -> Attempt:
        from resbench.providers import calls

        messages: Any = call.request.messages
        old = await self._old.send(calls.Call(call.model, messages, None, call.step, call.seed), {})
        if old.failure:
            kind, *rest = old.failure
            return Attempt(Failure("too_long" if kind == "rejected" else kind, *rest))
        logprobs = Logprobs(at_start=tuple(old.logprobs)) if old.logprobs else None
        usage = Usage(**old.usage)
        return Attempt(
            ModelResponse(old.status, (Text(old.text),), usage, resolved_model=old.resolved_model, logprobs=logprobs)
        )

    async def close(self) -> None:
        await self._old.close()
