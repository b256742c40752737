"""A model as a protocol names it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Literal, get_args

from resbench.adapters import Adapter, adapter_for, all_adapters
from resbench.adapters.exchange import Feature
from resbench.adapters.service import Service
from resbench.adapters.services import IN_PROCESS, service_of
from resbench.adapters.settings import Common, Spellings, leaves, spelt_plainly, value_at, with_value
from resbench.text import Json

History = Literal["resend", "previous_response_id"]

_IN_PROCESS_SPELLINGS: Spellings = {
    "output_limit": ("max_output_tokens", "max_completion_tokens", "max_tokens"),
    **spelt_plainly("temperature", "top_p", "seed", "stop"),
}
_BASE_MODEL_FEATURES = ("system", "prefill", "logprobs", "option_scores")
_LOCAL_FEATURES = (*_BASE_MODEL_FEATURES, "image", "tools")


@dataclass(frozen=True)
class ModelSpec:
    """One model, the API that it is called through, and the settings of every call to it."""

    name: str
    provider: str
    model: str
    api: str
    history: History
    request: Json
    revision: str | None = None
    variables: Json = field(default_factory=dict, compare=False)  # for the analysis; no call depends on them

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
    def spellings(self) -> Spellings:
        """Where it takes each of the settings that several APIs share."""
        if self.provider in IN_PROCESS:
            return _IN_PROCESS_SPELLINGS
        return self.adapter.spellings(self.service)

    @cached_property
    def output_limit(self) -> int | None:
        """The most tokens that `request` lets a reply have."""
        return output_limit_of(self.request)

    @property
    def output_limit_key(self) -> str:
        """The dotted path under which `request` has its output limit, or would have."""
        return self.output_limit_key_in(self.request)

    def output_limit_key_in(self, settings: Json) -> str:
        """The dotted path under which these settings have an output limit for this model, or would have."""
        paths = self.spellings.get("output_limit", ("max_tokens",))
        return next((path for path in paths if value_at(settings, path) is not None), paths[0])

    def carries(self, feature: Feature) -> bool:
        """Whether its calls can use a feature, such as an image or a prefill."""
        if self.provider == "simulated":
            return True
        if self.provider == "local":
            return feature in (_BASE_MODEL_FEATURES if self.api == "completion" else _LOCAL_FEATURES)
        return self.adapter.carries(feature, self.service, self.request)

    def with_settings(self, settings: Json, onto: Json | None = None) -> Json:
        """Its request with other settings laid over it, key by key. A null removes one.

        A setting that several APIs share may be spelt as in any of them, and goes where this model takes it.
        """
        request = self.request if onto is None else onto
        for path, value in leaves(settings):
            common = self.common_name(path)
            if common is None or common not in self.spellings:
                request = with_value(request, path, value)
                continue
            own = self.spellings[common]
            written = [each for each in all_spellings()[common] if self._is_set(request, each, common)]
            target = next(each for each in (path, *written, *own) if each in own)
            for other in set(written) - {target}:
                request = with_value(request, other, None)
            if common == "stop" and isinstance(value, str) and target != "stop":
                value = [value]  # only OpenAI's APIs take a single text
            if common == "effort" and path != target:
                request = self.adapter.with_effort(request, target, value)
            else:
                request = with_value(request, target, value)
        return request

    def common_name(self, path: str) -> Common | None:
        """Which of the shared settings a path names, in this model's API or in another."""
        for common, paths in self.spellings.items():
            if path in paths:
                return common
        if path == "logprobs":  # a count in the Completions API, and a switch in Chat Completions
            return None
        for common, paths in all_spellings().items():
            if path in paths:
                return common
        return None

    def _is_set(self, request: Json, path: str, common: Common) -> bool:
        return value_at(request, path) is not None and self.common_name(path) == common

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

    @staticmethod
    def from_stored(stored: Json) -> ModelSpec:
        """The model whose canonical form this is."""
        return ModelSpec(
            name=stored["name"],
            provider=stored["provider"],
            model=stored["model"],
            api=stored["api"],
            history=stored["history"],
            request=stored["request"],
            revision=stored.get("revision"),
        )


@cache
def all_spellings() -> Spellings:
    """Each shared setting's paths in every API, and its common name."""
    found: dict[Common, dict[str, None]] = {common: {} for common in get_args(Common)}
    for spellings in (_IN_PROCESS_SPELLINGS, *(adapter.common_settings for adapter in all_adapters().values())):
        for common, paths in spellings.items():
            found[common].update(dict.fromkeys(paths))
    return {common: tuple(paths | {common: None}) for common, paths in found.items()}


def output_limit_of(settings: Json) -> int | None:
    """The most tokens that these settings let a reply have."""
    for path in all_spellings()["output_limit"]:
        limit: Any = value_at(settings, path)
        if type(limit) is int:
            return limit
    return None
