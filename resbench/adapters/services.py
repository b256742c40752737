"""The well-known providers: where each one listens, and how it spells things."""

from __future__ import annotations

from collections.abc import Mapping

from resbench.adapters import all_adapters
from resbench.adapters.service import Service

IN_PROCESS = ("local", "simulated")

_UNLISTED = Service()

_WELL_KNOWN = {
    "openai": Service(
        base_url="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
        needs_key=True,
        api="responses",
        chains=True,
        chat_limit="max_completion_tokens",
        price_id="openai",
    ),
    "azure": Service(
        url_variable="AZURE_OPENAI_ENDPOINT",
        url_suffix="/openai/v1",
        key_variables=("AZURE_OPENAI_API_KEY",),
        needs_key=True,
        api="responses",
        chains=True,
        chat_limit="max_completion_tokens",
        price_id="azure",
        first_window=32,  # its rate-limit headers may be placeholders, leaving only 429s to steer by
    ),
    "anthropic": Service(
        base_url="https://api.anthropic.com/v1",
        key_variables=("ANTHROPIC_API_KEY",),
        needs_key=True,
        apis=("chat",),
        ignores=(
            "frequency_penalty",
            "logit_bias",
            "logprobs",
            "metadata",
            "presence_penalty",
            "reasoning_effort",
            "response_format",
            "seed",
            "service_tier",
            "store",
            "top_logprobs",
            "user",
        ),
        price_id="anthropic",
        first_window=16,
    ),
    "google": Service(
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        needs_key=True,
        apis=("chat",),
        rejects=("frequency_penalty", "logprobs", "seed", "store", "top_logprobs"),
        price_id="google",
        first_window=16,
    ),
    "openrouter": Service(
        base_url="https://openrouter.ai/api/v1",
        key_variables=("OPENROUTER_API_KEY",),
        needs_key=True,
        price_id="openrouter",
        first_window=32,
        # Otherwise it may route to a host that drops some of the settings.
        advised={"provider": {"require_parameters": True}},
    ),
    "ollama": Service(
        base_url="http://127.0.0.1:11434/v1",
        ignores=("logit_bias", "max_completion_tokens", "n", "store", "user"),
        hides_truncation=True,  # in Responses
        first_window=4,
        max_window=8,
    ),
    "vllm": Service(
        base_url="http://127.0.0.1:8000/v1",
        key_variables=("VLLM_API_KEY",),
        first_window=32,  # it batches on the GPU, so a wide window pays
    ),
    "llamacpp": Service(
        base_url="http://127.0.0.1:8080/v1",
        key_variables=("LLAMA_API_KEY",),
        hides_truncation=True,  # in Responses
        first_window=4,
        max_window=8,
    ),
    "lmstudio": Service(
        base_url="http://127.0.0.1:1234/v1",
        key_variables=("LM_API_TOKEN",),
        chains=True,
        first_window=4,
        max_window=8,
    ),
}


def _all_services() -> Mapping[str, Service]:
    services = dict(_WELL_KNOWN)
    for adapter in all_adapters().values():
        services.update(adapter.services)
    return services


SERVICES = _all_services()


def service_of(provider: str) -> Service:
    """What is known about a provider, which for an unlisted one is nothing."""
    return SERVICES.get(provider, _UNLISTED)


def default_apis() -> dict[str, str]:
    """Each well-known provider's default API. A lock keeps these, as a later version may choose others."""
    return {provider: service.api for provider, service in SERVICES.items()}
