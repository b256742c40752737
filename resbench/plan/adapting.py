"""Carries a model's API and settings over to another provider, as --model needs."""

from __future__ import annotations

from dataclasses import replace

from resbench.adapters import all_adapters
from resbench.adapters.services import service_of
from resbench.adapters.settings import value_at, with_value
from resbench.model_spec import ModelSpec, all_spellings
from resbench.protocol.conventions import Conventions
from resbench.protocol.request_checks import LOCAL_SETTINGS, keys_of
from resbench.text import Json

_OPENAI_APIS = {"responses", "chat", "completion"}  # which write a setting alike wherever they share its name
_WRITTEN_DIFFERENTLY = ("tools", "tool_choice", "logprobs")
_ONLY_LOCAL = ("dtype", "processor_kwargs")


def moved(old: ModelSpec, name: str, provider: str, model: str, conventions: Conventions) -> ModelSpec:
    """Another model in this one's place, with settings that mean the same as far as its API has them."""
    revision = old.revision if model == old.model else None
    new = replace(old, name=name, provider=provider, model=model, revision=revision)
    if name != old.name:
        new = replace(new, variables={})
    if provider in (old.provider, "simulated"):
        return new
    service = service_of(provider)
    if old.history == "previous_response_id" and service.chains:
        new = replace(new, api="responses")
    elif old.api == "completion":
        new = replace(new, history="resend")
    else:
        new = replace(new, history="resend", api=conventions.api_of(provider))
    return replace(new, request=_carried_settings(old, new))


def _carried_settings(old: ModelSpec, new: ModelSpec) -> Json:
    rest = old.request
    common: Json = {}
    for name, paths in all_spellings().items():
        for path in paths:
            if (value := value_at(rest, path)) is not None and old.common_name(path) == name:
                common.setdefault(name, value)
                rest = with_value(rest, path, None)
    if new.provider == "local":
        kept = {key: value for key, value in old.request.items() if key in LOCAL_SETTINGS}
        return new.with_settings({name: value for name, value in common.items() if name in new.spellings}, kept)
    request = {key: value for key, value in rest.items() if _carries_over(key, old, new)}
    request = new.with_settings(_within_limits(common, new), request)
    request.update(new.service.advised)
    if new.api != "chat":
        return request
    unwanted = (*new.service.ignores, *new.service.rejects)
    return {key: value for key, value in request.items() if key not in unwanted}


def _within_limits(common: Json, new: ModelSpec) -> Json:
    """Those of the shared settings that the new model has, with values that it takes."""
    settings = {name: value for name, value in common.items() if name in new.spellings}
    if limit := settings.get("output_limit") or new.adapter.default_output:
        settings["output_limit"] = max(limit, new.adapter.least_output)
    if isinstance(settings.get("top_logprobs"), int):
        settings["top_logprobs"] = min(settings["top_logprobs"], new.service.top_logprobs)
    if new.provider in ("openai", "azure"):
        settings.pop("top_k", None)  # which only the compatible servers have
    return settings


def _carries_over(key: str, old: ModelSpec, new: ModelSpec) -> bool:
    """Whether a setting that has no common name can be sent to the new model as it is."""
    if key in _ONLY_LOCAL or (key == "store" and not new.service.chains):
        return False
    if old.api == new.api:
        return key != "reasoning" or new.api == "responses"
    if not {old.api, new.api} <= _OPENAI_APIS or key in _WRITTEN_DIFFERENTLY:
        return False
    is_known = any(key in keys_of(adapter) for adapter in all_adapters().values())
    return key in keys_of(new.adapter) or not is_known
