"""The `models` and `judges` keys."""

from __future__ import annotations

from typing import Any

from resbench.adapters.services import service_of
from resbench.model_spec import OUTPUT_LIMITS, ModelSpec
from resbench.problems import Place, Problems, suggest
from resbench.source.nodes import claim_name
from resbench.source.strict_yaml import Node
from resbench.text import listing

LOCAL_SETTINGS = (*OUTPUT_LIMITS, "temperature", "top_p")
STRATEGIES = ("ideal", "first", "random")

_ENGINE_OWNS = frozenset(
    {"model", "input", "messages", "prompt", "instructions", "previous_response_id", "conversation"}
    | {"stream", "stream_options", "background", "n"}
)
_OPERATOR_OWNS = frozenset({"api_key", "base_url", "headers", "extra_headers", "extra_query", "extra_body", "timeout"})


def split_provider(spelling: str) -> tuple[str, str]:
    """`[PROVIDER/]MODEL`"""
    provider, slash, model = spelling.partition("/")
    return (provider.lower(), model) if slash else ("openai", spelling)


def load_models(root: Node, key: str, problems: Problems) -> tuple[ModelSpec, ...]:
    models: dict[str, ModelSpec] = {}
    for node in root.entries(key).values():
        request = node.get("request") or root.get("request")
        if isinstance(node.value, str):
            provider, model = split_provider(node.value)
        elif "provider" not in node.value and node["model"].value.startswith(("local/", "simulated/")):
            provider, model = split_provider(node["model"].value)
        else:
            provider, model = node.value_of("provider", "openai").lower(), node["model"].value
        history: Any = node.value_of("history", root["presentation"].value_of("history", "resend"))
        history = "resend" if key == "judges" else history
        usual = "responses" if history == "previous_response_id" else service_of(provider).api
        name, settings = node.value_of("name", model), request.value if request else {}
        claim_name(name, node.place, models, (), problems)
        models[name] = ModelSpec(
            name,
            provider,
            model,
            node.value_of("api", usual),
            history,
            settings,
            node.value_of("revision"),
            api_is_stated=node.value_of("api") is not None,
        )
        check_model(models[name], node.place, problems)
        for setting, child in (request.children if request else {}).items():
            _check_setting(models[name], setting, child, problems)
    return tuple(models.values())


def check_model(model: ModelSpec, place: Place, problems: Problems) -> None:
    if not model.model or not model.provider.replace("-", "_").isidentifier():
        problems.add(place, "this is not a model's name", "write MODEL or PROVIDER/MODEL, and never an address")
    if model.chains and (model.api == "chat" or not service_of(model.provider).offers("responses")):
        message = f"'{model.name}' uses Chat Completions, which has no previous_response_id"
        problems.add(place, message, "give the model `history: resend`")
    elif model.api == "responses" and not service_of(model.provider).offers("responses"):
        problems.add(place, f"{model.provider} has no Responses API", "write `api: chat`")
    if model.revision and model.provider != "local":
        problems.add(place, "only provider local takes a `revision`", "remove it")
    if model.provider == "simulated" and model.model not in STRATEGIES:
        problems.add(place, f"there is no simulated strategy '{model.model}'", suggest(model.model, STRATEGIES))


def _check_setting(model: ModelSpec, key: str, node: Node, problems: Problems) -> None:
    if key in _ENGINE_OWNS:
        problems.add(node.place, f"`request` may not set '{key}', which the engine owns", "remove it")
    elif key in _OPERATOR_OWNS:
        fix = "write settings directly under `request`; addresses and keys come from the environment"
        problems.add(node.place, f"'{key}' is not a call setting", fix)
    elif key == "store" and node.value is False and model.chains:
        problems.add(node.place, "an unstored response cannot be chained", "use `history: resend`")
    elif model.provider == "local" and key not in LOCAL_SETTINGS:
        fix = f"give '{model.name}' its own `request`, from {listing(LOCAL_SETTINGS)}"
        problems.add(node.place, f"provider local has no setting '{key}'", fix)
    elif key in LOCAL_SETTINGS and node.value is not None:
        wanted = int if key in OUTPUT_LIMITS else int | float
        if isinstance(node.value, bool) or not isinstance(node.value, wanted) or node.value < 0:
            problems.add(node.place, f"'{key}' cannot be {node.value!r}", "write a number, without quotes")
