"""Reads the models that a protocol names: under `models`, under `judges` and for its participants."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.adapters.services import SERVICES
from resbench.model_spec import History, ModelSpec
from resbench.problems import Place, Problem, Problems, suggest
from resbench.protocol.conventions import TODAY, Conventions
from resbench.protocol.request_checks import setting_problems
from resbench.source.nodes import claim_name
from resbench.source.strict_yaml import Node
from resbench.version import SINCE_0_2

_SIMULATED_STRATEGIES = ("ideal", "first", "random")


def split_provider(spelling: str) -> tuple[str, str]:
    """The provider and the model in `[PROVIDER/]MODEL`."""
    provider, slash, model = spelling.partition("/")
    if not slash:
        return "openai", spelling
    return provider.lower(), model


def load_models(root: Node, key: str, problems: Problems, conventions: Conventions = TODAY) -> tuple[ModelSpec, ...]:
    """The entries of `models` or of `judges`."""
    models: dict[str, ModelSpec] = {}
    for node in root.entries(key).values():
        model = load_model(node, root, problems, conventions=conventions, is_judge=key == "judges")
        claim_name(model.name, node.place, models, (), problems)
        models[model.name] = model
    return tuple(models.values())


def load_model(
    node: Node,
    root: Node,
    problems: Problems,
    name: str | None = None,
    conventions: Conventions = TODAY,
    is_judge: bool = False,
) -> ModelSpec:
    """One model, written as a name or with its keys."""
    provider, model_name = _provider_and_model(node, problems, is_partner=name is not None)
    history: History = node.value_of("history", root["presentation"].value_of("history", "resend"))
    if is_judge:
        history = "resend"
    usual_api = "responses" if history == "previous_response_id" else conventions.api_of(provider)
    request = node.get("request") or root.get("request")
    model = ModelSpec(
        name=name or node.value_of("name", model_name),
        provider=provider,
        model=model_name,
        api=node.value_of("api", usual_api),
        history=history,
        request=request.value if request else {},
        revision=node.value_of("revision"),
        variables=node.value_of("variables", {}),
    )
    problems.extend(model_problems(model, node.place))
    if not model.service.offers(model.api):
        return model
    for problem in setting_problems(model, model.request):
        setting = request.get(problem.key) if request else None
        problems.add((setting or node).place, problem.message, problem.fix, problem.since)
    return model


def model_problems(model: ModelSpec, place: Place) -> Iterator[Problem]:
    """What is wrong with a model, apart from its settings."""
    if not model.model or not model.provider.replace("-", "_").isidentifier():
        yield place.problem("this is not a model's name", "write MODEL or PROVIDER/MODEL, and never an address")
    if model.chains and not ("chaining" in model.adapter.features and model.service.offers(model.api)):
        message = f"'{model.name}' uses an API that has no previous_response_id"
        yield place.problem(message, "give the model `history: resend`")
    elif not model.service.offers(model.api):
        fix = f"write `api: {model.service.api}`"
        if model.api == "completion":
            fix = "a base model needs another provider, such as local, vllm or llamacpp"
        yield place.problem(f"{model.provider} has no {model.adapter.title} API", fix)
    elif model.provider == "local" and model.api in ("messages", "gemini"):
        yield place.problem(f"provider local has no {model.adapter.title} API", "remove `api`", SINCE_0_2)
    if model.revision and model.provider != "local":
        yield place.problem("only provider local takes a `revision`", "remove it")
    if model.provider == "simulated" and model.model not in _SIMULATED_STRATEGIES:
        yield place.problem(
            f"there is no simulated strategy '{model.model}'", suggest(model.model, _SIMULATED_STRATEGIES)
        )


def _provider_and_model(node: Node, problems: Problems, is_partner: bool) -> tuple[str, str]:
    """The provider, and the model's name there. Under `models` and `judges`, a `model` key has that whole name."""
    if isinstance(node.value, str):
        return split_provider(node.value)
    model: str = node["model"].value
    if "provider" in node.value:
        return node["provider"].value.lower(), model
    provider, rest = split_provider(model)
    if is_partner or model.startswith(("local/", "simulated/")):
        return provider, rest
    if "/" in model and provider in SERVICES:
        fix = f"write `provider: {provider}` and `model: {rest}`, or add `provider: openai` if the name has that slash"
        problems.add(
            node["model"].place, f"'{model}' would be sent to provider openai under that whole name", fix, SINCE_0_2
        )
    return "openai", model
