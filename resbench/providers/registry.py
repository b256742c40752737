"""Chooses the provider that answers a model's calls."""

from __future__ import annotations

from resbench.providers.base import Provider
from resbench.providers.endpoints import Endpoint


def make_provider(name: str, endpoint: Endpoint | None, samples: bool) -> Provider:
    """The provider of this name. Only those that run in this process have no endpoint.

    `samples` says that the study repeats its cells. Each provider is imported here, as some are slow to load.
    """
    if name == "simulated":
        from resbench.providers.simulated import Simulated

        return Simulated()
    if name == "local":
        from resbench.providers.local.provider import Local

        return Local(samples)
    assert endpoint
    if name == "ollama":
        from resbench.providers.ollama import OllamaProvider

        return OllamaProvider(endpoint)
    from resbench.providers.remote import RemoteProvider

    return RemoteProvider(endpoint)
