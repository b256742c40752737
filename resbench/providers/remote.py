"""Any model behind an address."""

from __future__ import annotations

import logging
from collections.abc import Awaitable
from dataclasses import replace

import httpx2
import openai

from resbench.adapters import Failure, RawResponse
from resbench.adapters.services import SERVICES, service_of
from resbench.model_spec import ModelSpec
from resbench.providers import limits, redaction
from resbench.providers.base import Attempt, Call, Provider
from resbench.providers.batch.base import BatchApi
from resbench.providers.client import Client
from resbench.providers.endpoints import Endpoint, key_variable, variable
from resbench.providers.truncation import was_cut
from resbench.text import one_line, shorten

logger = logging.getLogger(__name__)

# Stated, because the SDK would deep-copy each of its defaults for every call.
_OPTIONS: openai.RequestOptions = {"headers": {}, "max_retries": 0, "timeout": None, "security": {"bearer_auth": True}}


class RemoteProvider(Provider):
    """Posts each call's body to one endpoint, and has the model's adapter read the answer."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.client = Client(endpoint)
        # Nothing is known of an unlisted server, or of one in OpenAI's place, and most compatible ones do hide it.
        is_unknown = endpoint.provider not in SERVICES or (endpoint.provider == "openai" and not endpoint.is_openai)
        self._hides_truncation = is_unknown or service_of(endpoint.provider).hides_truncation

    async def complete(self, call: Call, content: bytes) -> Attempt:
        url = call.model.adapter.url(self.endpoint.base_url, call.model.model)
        response = await self.exchange(
            self.client.post(url, content=content, cast_to=httpx2.Response, options=_OPTIONS)
        )
        if isinstance(response, Failure):
            logger.debug("POST %s: %s", url, response)
            return Attempt(response)
        logger.debug("POST %s: sent %d bytes, HTTP %d", url, len(content), response.status_code)
        return self.read(call, self.raw(response))

    async def exchange(self, sending: Awaitable[httpx2.Response]) -> httpx2.Response | Failure:
        """The answer to a request, whatever its status, or else why there was none."""
        try:
            return await sending
        except openai.APIStatusError as error:
            return error.response
        except openai.APIConnectionError as error:
            reason = redaction.redact(str(error.__cause__), self.endpoint.key)
            if isinstance(error.__cause__, httpx2.ConnectError):
                return Failure("unreachable", f"cannot connect ({reason})")
            return Failure("transient", f"the connection broke ({reason})", maybe_billed=True)

    def raw(self, response: httpx2.Response) -> RawResponse:
        """An answer as an adapter takes it, without the key."""
        body = redaction.read_body(response.content, self.endpoint.key)
        return RawResponse(response.status_code, body, dict(response.headers.multi_items()))

    def read(self, call: Call, raw: RawResponse) -> Attempt:
        """What an answer means for a call."""
        result = call.model.adapter.decode(call.request, raw)
        if isinstance(result, Failure):
            result = self.explained(result, raw)
        elif result.status == "replied" and was_cut(call, result, self._hides_truncation):
            result = replace(result, status="truncated")
        request_id = raw.headers.get("x-request-id") or raw.headers.get("request-id")
        if request_id:
            request_id = redaction.without_key(request_id, self.endpoint.key)
        return Attempt(result, request_id, limits.allowances(raw.headers))

    def explained(self, failure: Failure, raw: RawResponse) -> Failure:
        """A failure that is fit to be shown and stored, with a fix that names this provider's variables."""
        key = self.endpoint.key
        return replace(
            failure,
            message=shorten(one_line(redaction.redact(failure.message, key)), 500),
            code=failure.code and redaction.redact(failure.code, key),
            fix=failure.fix or self._fix(failure.cause),
            retry_after=limits.retry_after(raw.headers) or failure.retry_after,
            body=redaction.redact_body(failure.body, key),
        )

    def _fix(self, cause: str) -> str:
        address = variable(self.endpoint.provider, "BASE_URL")
        fixes = {
            "key": f"put a valid key in {key_variable(self.endpoint.provider)}",
            "address": f"a redirect is never followed, as it would forward the study; check {address}",
            "model": f"check the model's name, its `api`, and that {address} (if set) ends in /v1",
        }
        return fixes.get(cause, "")

    def batches(self, model: ModelSpec) -> BatchApi | None:
        from resbench.providers.batch.files import FileBatches

        return FileBatches(self, model)

    async def close(self) -> None:
        await self.client.close()
