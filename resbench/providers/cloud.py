"""Claude on Amazon Bedrock, Google Vertex AI and Microsoft Foundry. The `anthropic` package signs these calls."""

from __future__ import annotations

import json
from typing import Any

import anthropic
import httpx2
from botocore.exceptions import BotoCoreError, ClientError
from google.auth.exceptions import GoogleAuthError

from resbench.adapters import Failure
from resbench.providers.base import Pause
from resbench.providers.connection import Answer, HttpConnection
from resbench.providers.endpoints import Endpoint
from resbench.providers.redaction import redact
from resbench.providers.transport import Transport, outcome_of

_SETUP = {
    "bedrock": "set AWS_REGION, and either AWS_BEARER_TOKEN_BEDROCK or the usual AWS credentials",
    "vertex": "set CLOUD_ML_REGION and ANTHROPIC_VERTEX_PROJECT_ID, and run `gcloud auth application-default login`",
    "foundry": "set ANTHROPIC_FOUNDRY_RESOURCE and ANTHROPIC_FOUNDRY_API_KEY",
}
# What the SDK and the clouds' libraries raise when they find no credentials, or cannot renew them.
_NO_CREDENTIALS = (anthropic.AnthropicError, RuntimeError, BotoCoreError, ClientError, GoogleAuthError)

_Sdk = anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex | anthropic.AsyncAnthropicFoundry


class CloudClient:
    """Posts Messages bodies. The SDK moves the model's name to the address where a cloud wants it there."""

    def __init__(self, endpoint: Endpoint, connection: HttpConnection) -> None:
        self._endpoint = endpoint
        self._sdk = _sdk(endpoint.provider, endpoint.key, base_url=endpoint.base_url, http_client=Transport(connection))

    async def post_json(self, url: str, content: bytes) -> Answer | Failure:
        """The answer to a call, whatever its status, or else why there was none."""
        try:
            return outcome_of(await self._sdk.post("/v1/messages", body=json.loads(content), cast_to=httpx2.Response))
        except UnicodeEncodeError:
            return Failure("rejected", "the conversation holds half of a character, which cannot be sent")
        except _NO_CREDENTIALS as error:
            message = f"the call could not be signed: {redact(str(error), self._endpoint.key)}"
            return Failure("fatal", message, cause="key", fix=_SETUP[self._endpoint.provider])


def address_of(provider: str, key: str) -> str:
    """Where the SDK would send a cloud's calls, given the environment. Raises `Pause` if that says too little."""
    return str(_sdk(provider, key).base_url)


def _sdk(provider: str, key: str, **options: Any) -> _Sdk:
    options.update(max_retries=0, timeout=None)
    try:
        if provider == "bedrock":
            return anthropic.AsyncAnthropicBedrock(api_key=key or None, **options)
        if provider == "vertex":
            return anthropic.AsyncAnthropicVertex(access_token=key or None, **options)
        return anthropic.AsyncAnthropicFoundry(api_key=key or None, **options)
    except (anthropic.AnthropicError, BotoCoreError, ValueError):
        raise Pause("address", f"provider '{provider}' is not set up", _SETUP[provider]) from None
