"""The HTTP connection below the SDKs."""

from __future__ import annotations

import urllib.request
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import httpx2
import yarl

from resbench.adapters import Failure
from resbench.providers.endpoints import Endpoint
from resbench.providers.redaction import redact, without_key

_parsed = lru_cache(maxsize=64)(httpx2.URL)


class Transport(httpx2.AsyncClient):
    """Hands an SDK's requests straight to aiohttp.

    Unlike the SDKs' own aiohttp clients it keeps no cookies, follows no redirect, and tells a refused connection
    (nothing was sent) from a dropped one (perhaps billed).
    """

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        self._key = endpoint.key
        is_secure = endpoint.base_url.startswith("https:")
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=httpx2.create_ssl_context() if is_secure else True),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=10),
            proxy=_proxy_for(endpoint.base_url),
        )

    def build_request(self, method: str, url: httpx2.URL | str, **parts: Any) -> httpx2.Request:
        del parts["timeout"]
        return httpx2.Request(method, _parsed(url), **parts)

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        try:
            async with self._session.request(
                request.method,
                _as_written(str(request.url)),
                headers=request.headers.multi_items(),
                data=await request.aread() or None,
                allow_redirects=False,
            ) as answer:
                body = await answer.read()
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise httpx2.ConnectError(str(error), request=request) from None
        except (aiohttp.ClientError, OSError) as error:
            raise httpx2.ReadError(type(error).__name__, request=request) from None
        left_out = [b"content-encoding"]  # aiohttp has already decompressed the body
        request_id = answer.headers.get("x-request-id", "")
        if without_key(request_id, self._key) != request_id:  # the SDK's debug log would print the key
            left_out.append(b"x-request-id")
        headers = [header for header in answer.raw_headers if header[0].lower() not in left_out]
        return httpx2.Response(answer.status, headers=headers, content=body, request=request)

    async def aclose(self) -> None:
        await self._session.close()
        await super().aclose()


def connection_failure(cause: BaseException | None, key: str) -> Failure:
    """What it means that a request got no answer."""
    reason = redact(str(cause), key)
    if isinstance(cause, httpx2.ConnectError):
        return Failure("unreachable", f"cannot connect ({reason})")
    return Failure("transient", f"the connection broke ({reason})", maybe_billed=True)


@lru_cache(maxsize=64)
def _as_written(url: str) -> yarl.URL:
    """Left to itself aiohttp would quote an address afresh, which breaks a signature over it."""
    return yarl.URL(url, encoded=True)


def _proxy_for(base_url: str) -> str | None:
    address = urlsplit(base_url)
    host = address.hostname or ""
    if host in ("localhost", "::1") or host.startswith("127.") or urllib.request.proxy_bypass(host):
        return None
    return urllib.request.getproxies().get(address.scheme)
