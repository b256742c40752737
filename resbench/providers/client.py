"""Sends bodies that are already encoded to one API of one endpoint."""

from __future__ import annotations

import os

from resbench.adapters import Adapter, Failure
from resbench.adapters.services import service_of
from resbench.providers.connection import Answer, HttpConnection
from resbench.providers.endpoints import Endpoint
from resbench.version import __version__

_HEADER_VARIABLES = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS")


class Client:
    """Goes straight to the connection: the `openai` package would treble the cost of a call, and is slow to load."""

    def __init__(self, endpoint: Endpoint, adapter: Adapter, connection: HttpConnection) -> None:
        self._endpoint = endpoint
        self._connection = connection
        self._headers = {
            "accept": "application/json",
            "content-type": "application/json",
            "user-agent": f"resbench/{__version__}",
            **adapter.headers(endpoint.key or "none", service_of(endpoint.provider)),
        }
        if endpoint.provider == "openai" and any(map(os.environ.get, _HEADER_VARIABLES)):
            from resbench.providers.openai_sdk import environment_headers

            self._headers = environment_headers() | self._headers

    async def post_json(self, url: str, content: bytes) -> Answer | Failure:
        """Makes a POST request."""
        return await self._connection.send("POST", url, self._headers, content)

    async def get(self, url: str) -> Answer | Failure:
        """Makes a GET request."""
        return await self._connection.send("GET", url, self._headers)

    async def upload(self, content: bytes) -> Answer | Failure:
        """Uploads a batch's requests to OpenAI's Files API."""
        from resbench.providers.openai_sdk import upload

        return await upload(self._endpoint, self._connection, self._headers, content)
