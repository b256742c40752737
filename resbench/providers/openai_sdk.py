"""What the `openai` package does for us: it reads the environment's headers, and uploads files."""

from __future__ import annotations

from collections.abc import Mapping

import openai

from resbench.adapters import Failure
from resbench.providers.connection import Answer, HttpConnection
from resbench.providers.endpoints import Endpoint
from resbench.providers.transport import Transport, outcome_of


def environment_headers() -> dict[str, str]:
    """The organization, project and custom headers that the environment gives, by lower-case name."""
    headers = {}
    with openai.OpenAI(api_key="none") as sdk:
        for name, value in sdk.default_headers.items():
            if isinstance(value, str) and not name.lower().startswith("x-stainless"):
                headers[name.lower()] = value
    return headers


async def upload(
    endpoint: Endpoint, connection: HttpConnection, headers: Mapping[str, str], content: bytes
) -> Answer | Failure:
    """Uploads a file for a batch, with these headers and none from the environment."""

    class Sdk(openai.AsyncOpenAI):
        @property
        def default_headers(self) -> dict[str, str | openai.Omit]:
            return dict(headers)

    # Left empty, the SDK would send OPENAI_API_KEY or OPENAI_ADMIN_KEY to any address.
    key = endpoint.key or "none"
    sdk = Sdk(api_key=key, base_url=endpoint.base_url, max_retries=0, http_client=Transport(connection))
    response = await sdk.files.with_raw_response.create(file=("resbench.jsonl", content), purpose="batch")
    return outcome_of(response.http_response)
