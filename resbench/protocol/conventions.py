"""What a protocol's meaning and hashes rest on besides its own text. Locks and runs pin it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from resbench.adapters.services import service_of
from resbench.text import Json

HASH_FORMAT = 2


@dataclass(frozen=True)
class Conventions:
    """The format of the hashes, and the API of each provider for a model that states none."""

    hash_format: int = HASH_FORMAT
    apis: Mapping[str, str] = field(default_factory=dict)
    other_api: str | None = None  # of the providers that `apis` lacks; None for today's defaults

    def api_of(self, provider: str) -> str:
        """The API through which this provider is called, unless a model states another."""
        return self.apis.get(provider) or self.other_api or service_of(provider).api

    @property
    def is_format_1(self) -> bool:
        """Whether the hashes are those of the first release."""
        return self.hash_format == 1

    @property
    def merges_equal_steps(self) -> bool:
        """Whether the options [1, 0] are taken for [true, false], a fault that format 1's hashes rest on."""
        return self.is_format_1

    def pinned(self, providers: Iterable[str]) -> Json:
        """What a lock or manifest stores, for a protocol that uses these providers."""
        apis = {provider: self.api_of(provider) for provider in sorted(providers)}
        return {"hash_format": self.hash_format, "apis": apis}

    @staticmethod
    def from_stored(stored: Json | None) -> Conventions:
        """The conventions that a lock or manifest pins. One that pins none is of format 1."""
        if stored is None:
            return FORMAT_1
        return Conventions(stored["hash_format"], dict(stored["apis"]))


TODAY = Conventions()
FORMAT_1 = Conventions(hash_format=1, apis={"openai": "responses", "azure": "responses"}, other_api="chat")
