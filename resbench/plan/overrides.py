"""Departures from a protocol that the operator asks for: other models, or a pilot on fewer scenarios."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from resbench.adapters.service import Service
from resbench.adapters.services import IN_PROCESS, service_of
from resbench.model_spec import OUTPUT_LIMITS, ModelSpec
from resbench.plan.build import check_speakers
from resbench.plan.plan import Plan
from resbench.plan.rendering import Rendering
from resbench.problems import Problems, UsageError, suggest
from resbench.protocol.model import Protocol
from resbench.protocol.speakers import LOCAL_SETTINGS, check_model, split_provider
from resbench.text import Json, compact_json, listing

_ONLY_IN_CHAT = ("seed", "stop", "logit_bias", "frequency_penalty", "presence_penalty", "logprobs")
_ONLY_IN_RESPONSES = ("include", "truncation", "reasoning", "text")


@dataclass(frozen=True)
class Overrides:
    models: tuple[ModelSpec, ...] | None = None
    judges: tuple[ModelSpec, ...] | None = None
    limit: int | None = None
    notes: tuple[str, ...] = ()


def choose_overrides(protocol: Protocol, models: Sequence[str], judges: Sequence[str], limit: int | None) -> Overrides:
    notes: list[str] = []
    new_models = new_judges = None
    if models:
        new_models = _subjects(protocol, _as_list(models), notes)
    if judges:
        new_judges = _judges(protocol, _as_list(judges), notes)
    if limit is not None:
        if limit < 1:
            raise UsageError("--limit must be 1 or more")
        total = len(protocol.scenarios.ids)
        notes.append(f"A pilot on the first {min(limit, total):,} of {total:,} scenarios.")
    return Overrides(new_models, new_judges, limit, tuple(notes))


def _as_list(spellings: Sequence[str]) -> Sequence[str]:
    return [spellings] if isinstance(spellings, str) else spellings


def apply_overrides(plan: Plan, departures: Overrides) -> Plan:
    if not (departures.models or departures.judges or departures.limit):
        return plan
    protocol, rendering = plan.protocol, plan.rendering
    protocol = replace(
        protocol, models=departures.models or protocol.models, judges=departures.judges or protocol.judges
    )
    if limit := departures.limit:
        scenarios = protocol.scenarios
        protocol = replace(
            protocol, scenarios=replace(scenarios, rows=scenarios.rows[:limit], ids=scenarios.ids[:limit])
        )
        rendering = Rendering(protocol)
    departed, problems = Plan(protocol, rendering), Problems()
    check_speakers(departed, problems)
    problems.raise_if_any()
    return departed


def _split(spelling: str) -> tuple[str | None, str, str]:
    """`[NAME=][PROVIDER/]MODEL`"""
    match = re.fullmatch(r"(?:([^=/]+)=)?(.*)", spelling, re.DOTALL)
    assert match
    return match[1], *split_provider(match[2])


def _subjects(protocol: Protocol, spellings: Sequence[str], notes: list[str]) -> tuple[ModelSpec, ...]:
    notes.append(f"Ran {listing(spellings)} in place of {listing(model.name for model in protocol.models)}.")
    wanted = [_split(spelling) for spelling in spellings]
    first = protocol.models[0]
    usual = first if protocol.request is None else replace(first, request=protocol.request)
    models = []
    for name, provider, model in wanted:
        same = next((each for each in protocol.models if (each.provider, each.model) == (provider, model)), None)
        named = next((each for each in protocol.models if each.name == name), None)
        if name is None and same:
            name = same.name
        elif name is None:
            is_shared = sum(other == model for _, _, other in wanted) > 1
            name = f"{provider}/{model}" if is_shared else model
        models.append(_move(named or same or usual, name, provider, model, protocol, notes))
    if len({model.name for model in models}) < len(models):
        raise UsageError("--model names one model twice; tell them apart with NAME=PROVIDER/MODEL")
    return tuple(models)


def _judges(protocol: Protocol, spellings: Sequence[str], notes: list[str]) -> tuple[ModelSpec, ...]:
    judges = {judge.name: judge for judge in protocol.judges}
    for spelling in spellings:
        name, provider, model = _split(spelling)
        if not judges or (name is not None and name not in judges):
            raise UsageError(f"--judge {spelling}: the protocol has no such judge; {suggest(name or '', judges)}")
        for each in [name] if name else list(judges):
            notes.append(f"Judge {each} was {provider}/{model} in place of {judges[each].model}.")
            judges[each] = _move(judges[each], each, provider, model, protocol, notes)
    return tuple(judges.values())


def _move(old: ModelSpec, name: str, provider: str, model: str, protocol: Protocol, notes: list[str]) -> ModelSpec:
    new = replace(old, name=name, provider=provider, model=model, revision=old.revision if model == old.model else None)
    if provider not in (old.provider, "simulated"):
        service = service_of(provider)
        history = old.history if service.chains else "resend"
        new = replace(new, history=history, api=service.api if history == "resend" else "responses")
        new = replace(new, request=_respell(new, service))
        if history != old.history:
            notes.append(f"{name}: history was resend in place of {old.history}.")
        if new.api != old.api and provider not in IN_PROCESS:
            notes.append(f"{name}: the API was {new.api} in place of {old.api}.")
        if new.request != old.request:
            notes.append(
                f"{name}: the settings were {compact_json(new.request)} in place of {compact_json(old.request)}."
            )
    problems = Problems()
    check_model(new, protocol.place, problems)
    if problem := problems.first():
        raise UsageError(f"{provider}/{model}: {problem.message}; {problem.fix}")
    return new


def _respell(model: ModelSpec, service: Service) -> Json:
    request = dict(model.request)
    if model.provider == "local":
        return {key: value for key, value in request.items() if key in LOCAL_SETTINGS}
    limit = model.output_limit
    reasoning = request.get("reasoning")
    effort = request.pop("reasoning_effort", reasoning.get("effort") if isinstance(reasoning, dict) else None)
    if model.api == "chat":
        dropped: tuple[str, ...] = (*OUTPUT_LIMITS, *_ONLY_IN_RESPONSES, *service.ignores, *service.rejects)
        added = {service.chat_limit: limit, "reasoning_effort": effort, **service.advised}
    else:
        dropped = (*OUTPUT_LIMITS, *_ONLY_IN_CHAT)
        added = {
            "max_output_tokens": limit and max(limit, 16),
            "reasoning": reasoning or (effort and {"effort": effort}),
        }
    dropped += () if service.chains else ("store",)
    kept = {key: value for key, value in request.items() if key not in dropped}
    return kept | {key: value for key, value in added.items() if value and key not in service.ignores}
