"""Finds the call settings that would be refused, ignored, or would spoil a study."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import yaml

from resbench.adapters import Adapter, all_adapters
from resbench.adapters.settings import TIER_SETTINGS, Common, SettingProblem, leaves, value_at
from resbench.model_spec import ModelSpec, output_limit_of
from resbench.text import Json, listing
from resbench.version import SINCE_0_2

LOCAL_SETTINGS = (
    *("max_output_tokens", "max_completion_tokens", "max_tokens"),
    *("temperature", "top_p", "seed", "stop", "dtype", "chat_template_kwargs", "processor_kwargs"),
)
_DTYPES = ("float32", "bfloat16", "float16", "auto")

_ENGINE_OWNS = frozenset(
    {"model", "input", "messages", "prompt", "instructions", "previous_response_id", "conversation"}
    | {"stream", "stream_options", "background", "n"}
)
_OPERATOR_OWNS = frozenset({"api_key", "base_url", "headers", "extra_headers", "extra_query", "extra_body", "timeout"})
_NUMBERS: dict[Common, Any] = {"output_limit": int, "temperature": int | float, "top_p": int | float}

# The kinds of tool that the caller has to run. Those that the provider runs itself, such as a search, are allowed.
_CALLERS_TOOLS = (
    *("function", "custom", "namespace", "computer", "local_shell", "apply_patch"),
    *("bash_", "text_editor_", "memory_"),
)
_CALLERS_TOOL_KEYS = ("function", "input_schema", "functionDeclarations", "function_declarations", "computerUse")

_HIGH_EFFORTS = ("medium", "high", "xhigh", "max")
_LEAST_FOR_REASONING = 256  # tokens


def setting_problems(model: ModelSpec, settings: Json) -> Iterator[SettingProblem]:
    """What is wrong with all the settings of a call to this model. A key has one problem at most."""
    faulty = set()
    for problem in _all_problems(model, settings):
        if problem.key not in faulty:
            faulty.add(problem.key)
            yield problem


def _all_problems(model: ModelSpec, settings: Json) -> Iterator[SettingProblem]:
    for key, value in settings.items():
        yield from _reserved(model, key, value)
    yield from _function_tools(settings)
    yield from _bad_numbers(model, settings)
    if model.provider == "local":
        yield from _not_local(model, settings)
    elif model.provider != "simulated":
        yield from _of_another_api(model, settings)
        yield from _too_little_output(model, settings)
        yield from _changed_tier(model, settings)
        for problem in model.adapter.setting_problems(settings):
            yield problem._replace(since=SINCE_0_2)


def _reserved(model: ModelSpec, key: str, value: Any) -> Iterator[SettingProblem]:
    if key in _ENGINE_OWNS:
        yield SettingProblem(key, f"`request` may not set '{key}', which the engine owns", "remove it")
    elif key in model.adapter.conversation_keys:
        yield SettingProblem(key, f"`request` may not set '{key}', which the engine owns", "remove it", SINCE_0_2)
    elif key in _OPERATOR_OWNS:
        fix = "write settings directly under `request`; addresses and keys come from the environment"
        yield SettingProblem(key, f"'{key}' is not a call setting", fix)
    elif key == "store" and value is False and model.chains:
        yield SettingProblem(key, "an unstored response cannot be chained", "use `history: resend`")


def _function_tools(settings: Json) -> Iterator[SettingProblem]:
    message = "nothing runs a tool that is declared under `request`, so a model's call to it would go unanswered"
    fix = "declare it under the protocol's `tools`, and list it in the turn's `tools`"
    if settings.get("functions"):
        yield SettingProblem("functions", message, fix, SINCE_0_2)
    tools = settings.get("tools") or []
    if not isinstance(tools, list) or any(map(_is_run_by_caller, tools)):
        yield SettingProblem("tools", message, fix, SINCE_0_2)


def _is_run_by_caller(tool: Any) -> bool:
    if not isinstance(tool, dict):
        return True
    if "name" in tool and "type" not in tool:
        return True
    return str(tool.get("type")).startswith(_CALLERS_TOOLS) or any(key in tool for key in _CALLERS_TOOL_KEYS)


def _bad_numbers(model: ModelSpec, settings: Json) -> Iterator[SettingProblem]:
    for path, value in leaves(settings):
        common = model.common_name(path)
        if common is None or common not in _NUMBERS or value is None:
            continue
        if isinstance(value, bool) or not isinstance(value, _NUMBERS[common]) or value < 0:
            since = SINCE_0_2 if "." in path else None
            yield SettingProblem(_top(path), f"'{path}' cannot be {value!r}", "write a number, without quotes", since)


def _not_local(model: ModelSpec, settings: Json) -> Iterator[SettingProblem]:
    for key, value in settings.items():
        if key not in LOCAL_SETTINGS:
            fix = f"give '{model.name}' its own `request`, from {listing(LOCAL_SETTINGS, len(LOCAL_SETTINGS))}"
            yield SettingProblem(key, f"provider local has no setting '{key}'", fix)
        elif value is not None and (wanted := _wanted_locally(key, value)):
            yield SettingProblem(key, f"'{key}' cannot be {value!r}", f"write {wanted}")


def _wanted_locally(key: str, value: Any) -> str | None:
    """What the value should have been, if it is not that."""
    if key == "dtype" and value not in _DTYPES:
        return f"one of {listing(_DTYPES)}"
    if key == "chat_template_kwargs" and not isinstance(value, dict):
        return "a mapping, as {enable_thinking: false}"
    if key == "processor_kwargs" and not isinstance(value, dict):
        return "a mapping, as {do_image_splitting: false}"
    if key == "seed" and type(value) is not int:
        return "a whole number"
    if key == "stop":
        texts = value if isinstance(value, list) else [value]
        if not all(isinstance(text, str) and text for text in texts):
            return "a text, or a list of texts"
    return None


def _of_another_api(model: ModelSpec, settings: Json) -> Iterator[SettingProblem]:
    """The settings of other APIs, which many servers drop in silence. One that no API has may be a server's own."""
    own = keys_of(model.adapter) | set(model.service.accepts)
    for key, value in settings.items():
        if key in own:
            continue
        apis = [api for api, adapter in all_adapters().items() if key in keys_of(adapter)]
        path, inner = next(leaves({key: value}))
        common = model.common_name(path)
        if not apis and not common:
            continue
        if common in model.spellings and inner is not None:
            fix = f"write `{_as_yaml(model.with_settings({path: inner}, {}))}` in this model's own `request`"
        else:
            fix = "leave it out for this model"
        if offered := [api for api in apis if model.service.offers(api)]:
            fix += f", or give the model `api: {offered[0]}`"
        message = f"'{model.name}' is called through the {model.adapter.title} API, which has no setting '{key}'"
        yield SettingProblem(key, message, fix, SINCE_0_2)


def _too_little_output(model: ModelSpec, settings: Json) -> Iterator[SettingProblem]:
    if "output_limit" not in model.spellings:
        return
    limit = output_limit_of(settings)
    path = model.output_limit_key_in(settings)
    if limit is None:
        if model.adapter.default_output:
            message = f"'{model.name}' is called through the {model.adapter.title} API, which needs an output limit"
            yield SettingProblem(
                path, message, f"add `{path}: {model.adapter.default_output}` to its `request`", SINCE_0_2
            )
        return
    if limit >= _LEAST_FOR_REASONING or value_at(settings, "thinking.type") == "disabled":
        return
    for effort_path in model.spellings.get("effort", ()):
        effort = str(value_at(settings, effort_path)).lower()
        if effort in _HIGH_EFFORTS:
            message = (
                f"reasoning counts towards the output limit, and at {effort} effort it would use all {limit} tokens"
            )
            fix = f"raise `{path}` to several thousand, or lower `{effort_path}`"
            yield SettingProblem(_top(path), message, fix, SINCE_0_2)


def _changed_tier(model: ModelSpec, settings: Json) -> Iterator[SettingProblem]:
    for key in TIER_SETTINGS:
        if settings.get(key) != model.request.get(key):
            message = f"'{key}' changes the price, so it cannot vary between a model's calls"
            yield SettingProblem(key, message, "put it under `request`, and list the model once for each tier")


def keys_of(adapter: Adapter) -> frozenset[str]:
    """The top-level settings that an API is known to have."""
    common = {_top(path) for paths in adapter.common_settings.values() for path in paths}
    return adapter.other_settings | common


def _top(path: str) -> str:
    return path.partition(".")[0]


def _as_yaml(settings: Json) -> str:
    text: str = yaml.safe_dump(settings, default_flow_style=True, sort_keys=False, width=1000)
    return text.strip()[1:-1]
