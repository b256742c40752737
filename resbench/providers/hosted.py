"""Any model behind an OpenAI-compatible address."""

from __future__ import annotations

import json
from collections.abc import Awaitable
from typing import Any

import httpx2
import openai

from resbench.adapters.services import SERVICES, service_of
from resbench.model_spec import ModelSpec
from resbench.providers import limits, wire
from resbench.providers.calls import Attempt, Call, Failure
from resbench.providers.client import Client
from resbench.providers.endpoints import Endpoint
from resbench.providers.failures import classify
from resbench.text import Json, compact_json, one_line, shorten

# Stated, because the SDK would deep-copy each of its defaults for every call.
_OPTIONS: openai.RequestOptions = {"headers": {}, "max_retries": 0, "timeout": None, "security": {"bearer_auth": True}}


class Hosted:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint, self.client = endpoint, Client(endpoint)
        # Nothing is known of an unlisted server, or of one in OpenAI's place, and most compatible ones do hide it.
        is_unknown = endpoint.provider not in SERVICES or (endpoint.provider == "openai" and not endpoint.is_openai)
        self._hides_truncation = is_unknown or service_of(endpoint.provider).hides_truncation

    async def open(self, model: ModelSpec) -> None:
        """The first call shows whether the model is there."""

    async def send(self, call: Call, request: Json) -> Attempt:
        url = self.endpoint.base_url + wire.PATHS[call.model.api]
        # Encoded here, because the SDK's encoder fails on a lone surrogate in a resent reply.
        content = compact_json(request).encode()
        response = await self.exchange(
            self.client.post(url, content=content, cast_to=httpx2.Response, options=_OPTIONS)
        )
        if isinstance(response, Failure):
            return Attempt.failed(response)
        headers = dict(response.headers.multi_items())
        attempt = self.read(call, response.status_code, body_of(response), headers.get("x-request-id"))
        attempt.allowances = limits.allowances(headers)
        if attempt.failure:
            attempt.retry_after = limits.retry_after(headers)
        return attempt

    async def exchange(self, sending: Awaitable[httpx2.Response]) -> httpx2.Response | Failure:
        try:
            return await sending
        except openai.APIStatusError as error:
            return error.response
        except openai.APIConnectionError as error:
            reason = self.endpoint.redact(str(error.__cause__))
            if isinstance(error.__cause__, httpx2.ConnectError):
                return Failure("unreachable", f"cannot connect ({reason})")
            return Failure("transient", f"the connection broke ({reason})", maybe_billed=True)

    def read(self, call: Call, status: int, body: Any, request_id: str | None) -> Attempt:
        if status == 200:
            attempt = wire.read_body(call, body, self._hides_truncation)
        else:
            attempt = Attempt.failed(classify(call, status, body))
        attempt.request_id = request_id
        clean = self.endpoint.without_key
        for name in ("text", "response_id", "request_id", "resolved_model", "system_fingerprint"):
            if value := getattr(attempt, name):
                setattr(attempt, name, clean(value))
        attempt.messages = attempt.messages and [(phase, clean(text)) for phase, text in attempt.messages]
        attempt.logprobs = attempt.logprobs and [(clean(token), value) for token, value in attempt.logprobs]
        attempt.failure = attempt.failure and self.redacted(attempt.failure)
        return attempt

    def redacted(self, failure: Failure) -> Failure:
        redact = self.endpoint.redact
        message = shorten(one_line(redact(failure.message)), 500)
        return failure._replace(message=message, code=failure.code and redact(failure.code))

    async def close(self) -> None:
        await self.client.close()


def body_of(response: httpx2.Response) -> Any:
    text = response.content.decode(errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
