"""What is known about one provider."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Service:
    """Where a provider listens, and how it departs from the APIs that it offers. The defaults fit an unlisted one."""

    base_url: str | None = None  # None: only the operator knows it
    url_variable: str | None = None
    url_suffix: str = ""  # added to the value of `url_variable`
    key_variables: tuple[str, ...] = ()
    needs_key: bool = False
    is_cloud: bool = False  # the `anthropic` package finds its address and signs its calls

    api: str = "chat"  # the default
    apis: tuple[str, ...] | None = None  # all that it offers; None: any
    chains: bool = False  # honours previous_response_id as installed
    top_logprobs: int = 20  # the most alternatives that it lists for a token
    accepts: tuple[str, ...] = ("reasoning",)  # settings of one API that it takes in the others too
    advised: Mapping[str, object] = field(default_factory=dict)  # settings that --model adds, as a deviation
    continues_replies: bool = True  # False: what it does with a prefill depends on the model's chat template
    repeats_prefill: bool = True  # its reply may start with the prefill again

    # In Responses:
    hides_truncation: bool = False  # reports a reply that hit the limit as complete
    # In Chat Completions:
    chat_limit: str = "max_tokens"  # its name for the output limit
    ignores: tuple[str, ...] = ()  # settings that it drops without a word
    rejects: tuple[str, ...] = ()
    chat_prefill: Mapping[str, object] | None = None  # the settings that make it continue a reply; None: it cannot
    # In Completions:
    echoes: bool = True  # gives the log-probabilities of a prompt's own tokens
    completion_logprobs: int = 20  # the most alternatives that it lists there

    batch_endpoint: str | None = None  # what a new batch names as its endpoint, if not the path of its calls
    price_id: str | None = None  # its id in genai-prices
    first_window: int = 96  # calls in flight at the start
    max_window: int = 256

    def offers(self, api: str) -> bool:
        """Whether the provider may be called through this API."""
        return self.apis is None or api in self.apis
