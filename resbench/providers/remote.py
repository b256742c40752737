"""Any model behind an address."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

from resbench.adapters import Failure, ModelResponse, RawResponse
from resbench.adapters.services import SERVICES, service_of
from resbench.model_spec import ModelSpec
from resbench.providers import limits, redaction
from resbench.providers.base import Attempt, Call, Provider
from resbench.providers.batch.base import BatchApi
from resbench.providers.client import Client
from resbench.providers.connection import Answer, HttpConnection
from resbench.providers.endpoints import Endpoint, cloud_module, key_variable, variable
from resbench.providers.truncation import was_cut
from resbench.text import one_line, shorten

if TYPE_CHECKING:
    from resbench.providers.cloud import CloudClient

logger = logging.getLogger(__name__)

_REQUEST_ID_HEADERS = ("x-request-id", "request-id", "x-amzn-requestid")


class RemoteProvider(Provider):
    """Posts each call's body to one endpoint, and has the model's adapter read the answer."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._service = service_of(endpoint.provider)
        self._connection = HttpConnection(endpoint)
        self._clients: dict[str, Client | CloudClient] = {}  # by API
        # Nothing is known of an unlisted server, or of one in OpenAI's place, and most compatible ones do hide it.
        is_unknown = endpoint.provider not in SERVICES or (endpoint.provider == "openai" and not endpoint.is_openai)
        self._hides_truncation = is_unknown or self._service.hides_truncation
        self._always_counts = not is_unknown and self._service.price_id is not None

    async def open(self, model: ModelSpec) -> None:
        self.client(model)

    def client(self, model: ModelSpec) -> Client | CloudClient:
        """The client for a model's API."""
        if model.api not in self._clients:
            if self._service.is_cloud and model.api == self._service.api:
                self._clients[model.api] = cloud_module(model.provider).CloudClient(self.endpoint, self._connection)
            else:
                self._clients[model.api] = Client(self.endpoint, model.adapter, self._connection)
        return self._clients[model.api]

    async def complete(self, call: Call, content: bytes) -> Attempt:
        url = call.model.adapter.url(self.endpoint.base_url, call.model.model)
        response = await self.client(call.model).post_json(url, content)
        if isinstance(response, Failure):
            logger.debug("POST %s: %s", url, response)
            return Attempt(response)
        logger.debug("POST %s: sent %d bytes, HTTP %d", url, len(content), response.status)
        return self.read(call, self.raw(response))

    def raw(self, response: Answer) -> RawResponse:
        """An answer as an adapter takes it, without the key."""
        body = redaction.read_body(response.content, self.endpoint.key)
        return RawResponse(response.status, body, response.headers)

    def read(self, call: Call, raw: RawResponse) -> Attempt:
        """What an answer means for a call."""
        result = call.model.adapter.decode(call.request, raw)
        if self._always_counts and isinstance(result, ModelResponse) and _is_void(result):
            message = "the reply has no text and no token was counted, so the model may never have run"
            result = Failure("transient", message, raw.status, maybe_billed=True, body=raw.body)
        if isinstance(result, Failure):
            result = self.explained(result, raw)
        elif self._was_cut(call, result):
            result = replace(result, status="truncated")
        return Attempt(result, self._request_id(raw), limits.allowances(raw.headers))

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

    def batches(self, model: ModelSpec) -> BatchApi | None:
        from resbench.providers.batch.files import FileBatches
        from resbench.providers.batch.messages import MessageBatches

        client = self.client(model)
        if not isinstance(client, Client) or model.adapter.batches is None:
            return None
        kind = FileBatches if model.adapter.batches == "files" else MessageBatches
        return kind(self, client, model)

    async def close(self) -> None:
        await self._connection.close()

    def _was_cut(self, call: Call, response: ModelResponse) -> bool:
        if response.status != "replied" or call.request.scores_only:
            return False
        return was_cut(call, response, self._hides_truncation)

    def _request_id(self, raw: RawResponse) -> str | None:
        for name in _REQUEST_ID_HEADERS:
            if request_id := raw.headers.get(name):
                return redaction.without_key(request_id, self.endpoint.key)
        return None

    def _fix(self, cause: str) -> str:
        address = variable(self.endpoint.provider, "BASE_URL")
        fixes = {
            "key": f"put a valid key in {key_variable(self.endpoint.provider)}",
            "address": f"a redirect is never followed, as it would forward the study; check {address}",
            "model": f"check the model's name, its `api`, and that {address} (if set) ends in /v1",
        }
        return fixes.get(cause, "")


def _is_void(response: ModelResponse) -> bool:
    """Whether nothing shows that a model ran. A service that bills counts the prompt even of an empty reply."""
    if response.usage or response.logprobs or response.status != "replied":
        return False
    return response.is_plain_text and not response.text
