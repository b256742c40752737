"""A model as a protocol names it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from resbench.adapters import Adapter, adapter_for
from resbench.adapters.exchange import Feature
from resbench.adapters.service import Service
from resbench.adapters.services import IN_PROCESS, service_of
from resbench.text import Json

OUTPUT_LIMITS = ("max_output_tokens", "max_completion_tokens", "max_tokens")

_LOCAL_FEATURES = ("system", "prefill", "logprobs", "option_scores")


@dataclass(frozen=True)
class ModelSpec:
    """One model, the API that it is called through, and the settings of every call to it."""

    name: str
    provider: str
    model: str
    api: str
    history: Literal["resend", "previous_response_id"]
    request: Json
    revision: str | None = None
    api_is_stated: bool = field(default=True, compare=False)  # False: `api` is a default

    @cached_property
    def adapter(self) -> Adapter:
        """The adapter of its API."""
        return adapter_for(self.api)

    @cached_property
    def service(self) -> Service:
        """What is known about its provider."""
        return service_of(self.provider)

    @property
    def chains(self) -> bool:
        """Whether the server keeps the conversation between calls."""
        return self.history == "previous_response_id" and self.provider not in IN_PROCESS

    @cached_property
    def output_limit(self) -> int | None:
        """The most tokens that `request` lets a reply have."""
        return next((self.request[key] for key in OUTPUT_LIMITS if type(self.request.get(key)) is int), None)

    def carries(self, feature: Feature) -> bool:
        """Whether its calls can use a feature, such as an image or a prefill."""
        if self.provider == "simulated":
            return True
        if self.provider == "local":
            return feature in _LOCAL_FEATURES
        return self.adapter.carries(feature, self.service, self.request)

    def under_defaults(self, default_apis: Mapping[str, str]) -> ModelSpec:
        """The same model, as a version of resbench with these default APIs for its providers reads it."""
        if self.api_is_stated or self.history == "previous_response_id":
            return self
        return replace(self, api=default_apis.get(self.provider, Service().api))

    def canonical(self) -> Json:
        """What enters a hash."""
        form: Json = {
            "name": self.name,
            "provider": self.provider,
            "model": self.model,
            "api": self.api,
            "history": self.history,
            "request": self.request,
        }
        if self.revision is not None:
            form["revision"] = self.revision
        return form
