"""The HTTP connection to one endpoint."""

from __future__ import annotations

import ssl
import urllib.request
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

import aiohttp
import yarl

from resbench.adapters import Failure
from resbench.providers.endpoints import Endpoint
from resbench.providers.redaction import redact, without_key

_WANTED_HEADERS = ("x-ratelimit-", "anthropic-ratelimit-", "retry-after", "x-request-id", "request-id", "x-amzn-req")
_CONNECT_SECONDS = 10


class Answer(NamedTuple):
    """An HTTP answer, with the headers that resbench reads, by lower-case name and without the key."""

    status: int
    headers: Mapping[str, str]
    content: bytes


class HttpConnection:
    """Sends each request once. It keeps no cookies and follows no redirect, which would forward the study."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._key = endpoint.key
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=_tls_for(endpoint.base_url)),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            proxy=_proxy_for(endpoint.base_url),
        )

    async def send(
        self, method: str, url: str, headers: Mapping[str, str] | Iterable[tuple[str, str]], content: bytes = b""
    ) -> Answer | Failure:
        """The answer, whatever its status. A failure tells a refused connection from one that broke."""
        try:
            async with self._session.request(
                method, _as_written(url), headers=headers, data=content or None, allow_redirects=False
            ) as response:
                body = await response.read()
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            return Failure("unreachable", f"cannot connect ({redact(str(error), self._key)})")
        except (aiohttp.ClientError, OSError) as error:
            return Failure("transient", f"the connection broke ({type(error).__name__})", maybe_billed=True)
        wanted = {}
        for name, value in response.headers.items():
            if (name := name.lower()).startswith(_WANTED_HEADERS):
                wanted[name] = without_key(value, self._key)
        return Answer(response.status, wanted, body)

    async def close(self) -> None:
        """Releases the sockets."""
        await self._session.close()


@lru_cache(maxsize=64)
def _as_written(url: str) -> yarl.URL:
    """An address that is quoted already is left so, since a signature may cover it."""
    return yarl.URL(url, encoded=url.isascii())


def _tls_for(base_url: str) -> ssl.SSLContext | bool:
    """The certificates that the SDKs trust, which follow SSL_CERT_FILE and SSL_CERT_DIR."""
    if urlsplit(base_url).scheme != "https":
        return True
    import httpx2

    return httpx2.create_ssl_context()


def _proxy_for(base_url: str) -> str | None:
    address = urlsplit(base_url)
    host = address.hostname or ""
    if host in ("localhost", "::1") or host.startswith("127.") or urllib.request.proxy_bypass(host):
        return None
    return urllib.request.getproxies().get(address.scheme)
