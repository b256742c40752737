"""The well-known providers: where each one listens, and how it spells things."""

from __future__ import annotations

from collections.abc import Mapping

from resbench.adapters import all_adapters
from resbench.adapters.service import Service

IN_PROCESS = ("local", "simulated")

_UNLISTED = Service()

# These offer OpenAI's APIs. A provider with an API of its own is listed by that API's adapter.
_COMPATIBLE = {
    "openai": Service(
        base_url="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
        needs_key=True,
        api="responses",
        apis=("responses", "chat", "completion"),
        chains=True,
        accepts=(),
        chat_limit="max_completion_tokens",
        completion_logprobs=5,
        price_id="openai",
    ),
    "azure": Service(
        url_variable="AZURE_OPENAI_ENDPOINT",
        url_suffix="/openai/v1",
        key_variables=("AZURE_OPENAI_API_KEY",),
        needs_key=True,
        api="responses",
        apis=("responses", "chat", "completion"),
        chains=True,
        top_logprobs=5,
        accepts=(),
        chat_limit="max_completion_tokens",
        completion_logprobs=5,
        batch_endpoint="/chat/completions",  # for Responses too: it goes by each line's own address
        price_id="azure",
        first_window=32,  # its rate-limit headers may be placeholders, leaving only 429s to steer by
    ),
    "openrouter": Service(
        base_url="https://openrouter.ai/api/v1",
        key_variables=("OPENROUTER_API_KEY",),
        needs_key=True,
        # Otherwise it may route to a host that drops some of the settings.
        advised={"provider": {"require_parameters": True}},
        continues_replies=False,
        echoes=False,
        price_id="openrouter",
        first_window=32,
    ),
    "ollama": Service(
        base_url="http://127.0.0.1:11434/v1",
        apis=("chat", "responses", "messages"),  # its Completions API applies the chat template
        continues_replies=False,
        hides_truncation=True,
        ignores=("logit_bias", "max_completion_tokens", "n", "store", "user"),
        first_window=4,
        max_window=8,
    ),
    "vllm": Service(
        base_url="http://127.0.0.1:8000/v1",
        key_variables=("VLLM_API_KEY",),
        accepts=("seed", "stop", "logit_bias"),
        repeats_prefill=False,
        chat_prefill={"continue_final_message": True, "add_generation_prompt": False},
        first_window=32,  # it batches on the GPU, so a wide window pays
    ),
    "llamacpp": Service(
        base_url="http://127.0.0.1:8080/v1",
        key_variables=("LLAMA_API_KEY",),
        accepts=(),
        hides_truncation=True,
        chat_prefill={},
        echoes=False,
        first_window=4,
        max_window=8,
    ),
    "lmstudio": Service(
        base_url="http://127.0.0.1:1234/v1",
        key_variables=("LM_API_TOKEN",),
        chains=True,
        continues_replies=False,
        echoes=False,
        first_window=4,
        max_window=8,
    ),
}


def _all_services() -> Mapping[str, Service]:
    services = dict(_COMPATIBLE)
    for adapter in all_adapters().values():
        services.update(adapter.services)
    return services


SERVICES = _all_services()


def service_of(provider: str) -> Service:
    """What is known about a provider, which for an unlisted one is nothing."""
    return SERVICES.get(provider, _UNLISTED)
