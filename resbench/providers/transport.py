"""Puts our own connection below an SDK."""

from __future__ import annotations

from typing import Any

import httpx2

from resbench.adapters import Failure
from resbench.providers.connection import Answer, HttpConnection


class Transport(httpx2.AsyncClient):
    """The SDK builds and signs each request, but is not shown the answer, which `outcome_of` gives."""

    def __init__(self, connection: HttpConnection) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        self._connection = connection

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        content = await request.aread()
        outcome = await self._connection.send(request.method, str(request.url), request.headers.multi_items(), content)
        return httpx2.Response(200, request=request, extensions={"outcome": outcome})


def outcome_of(response: httpx2.Response) -> Answer | Failure:
    """What came of the request for which an SDK gave this response."""
    outcome: Answer | Failure = response.extensions["outcome"]
    return outcome
