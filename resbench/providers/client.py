"""The `openai` client, set up to leak nothing, retry nothing and cost little per call."""

from __future__ import annotations

from collections.abc import Awaitable
from functools import cached_property

import httpx2
import openai

from resbench.adapters import Adapter, Failure
from resbench.providers.endpoints import Endpoint
from resbench.providers.transport import Transport, connection_failure
from resbench.version import __version__

Exchanged = httpx2.Response | Failure


class Client(openai.AsyncOpenAI):
    """Sends JSON to one endpoint, with the key in the headers that one API reads it from."""

    def __init__(self, endpoint: Endpoint, adapter: Adapter) -> None:
        self._endpoint = endpoint
        # Left empty, the SDK would send OPENAI_API_KEY or OPENAI_ADMIN_KEY to any address.
        key = endpoint.key or "none"
        self._api_headers = adapter.headers(key)
        omitted = {} if "authorization" in self._api_headers else {"Authorization": openai.Omit()}
        # Stated, because the SDK would deep-copy each of its defaults for every call.
        self._options: openai.RequestOptions = {
            "headers": omitted,
            "max_retries": 0,
            "timeout": None,
            "security": {"bearer_auth": True},
        }
        super().__init__(
            api_key=key, base_url=endpoint.base_url, max_retries=0, timeout=None, http_client=Transport(endpoint)
        )

    @cached_property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """The organization, project and custom headers of the environment are for provider openai alone."""
        headers: dict[str, str | openai.Omit] = {}
        if self._endpoint.provider == "openai":
            for name, value in super().default_headers.items():
                if isinstance(value, str) and not name.lower().startswith("x-stainless"):
                    headers[name.lower()] = value
        headers["accept"] = "application/json"
        headers["content-type"] = "application/json"
        headers["user-agent"] = f"AsyncOpenAI/Python {openai.__version__} resbench/{__version__}"
        headers.update(self._api_headers)
        return headers

    async def post_json(self, url: str, content: bytes) -> Exchanged:
        """Posts a body that is already encoded."""
        return await self._exchange(self.post(url, content=content, cast_to=httpx2.Response, options=self._options))

    async def post_file(self, url: str, purpose: str, content: bytes) -> Exchanged:
        """Uploads a file of JSON lines."""
        sending = self.post(
            url,
            body={"purpose": purpose},
            files=[("file", ("resbench.jsonl", content))],
            options={"headers": {"Content-Type": "multipart/form-data"}},
            cast_to=httpx2.Response,
        )
        return await self._exchange(sending)

    async def fetch(self, url: str) -> Exchanged:
        """Makes a GET request."""
        return await self._exchange(self.get(url, cast_to=httpx2.Response, options=self._options))

    async def _exchange(self, sending: Awaitable[httpx2.Response]) -> Exchanged:
        """The answer to a request, whatever its status, or else why there was none."""
        try:
            return await sending
        except openai.APIStatusError as error:
            return error.response
        except openai.APIConnectionError as error:
            return connection_failure(error.__cause__, self._endpoint.key)
