"""The HTTP connection to one endpoint."""

from __future__ import annotations

import ipaddress
import ssl
import urllib.request
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

import aiohttp
import yarl

from resbench.adapters import Failure
from resbench.providers.base import Pause
from resbench.providers.endpoints import Endpoint
from resbench.providers.redaction import redact, without_key

_WANTED_HEADERS = ("x-ratelimit-", "anthropic-ratelimit-", "retry-after", "x-request-id", "request-id", "x-amzn-req")
_CONNECT_SECONDS = 10
_IDLE_SECONDS = 4  # vLLM and llama.cpp close an idle connection after 5, and a call sent just then would be lost


class Answer(NamedTuple):
    """An HTTP answer, with the headers that resbench reads, by lower-case name and without the key."""

    status: int
    headers: Mapping[str, str]
    content: bytes


class HttpConnection:
    """Sends each request once. It keeps no cookies and follows no redirect, which would forward the study."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._key = endpoint.key
        proxy = proxy_for(endpoint.base_url)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=_tls_for(endpoint.base_url)),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            proxy=proxy,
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
        except aiohttp.ClientHttpProxyError as error:
            return Failure("unreachable", f"the proxy refuses the connection (HTTP {error.status})")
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

    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        fix = "point SSL_CERT_FILE at a file of PEM certificates, or unset it"
        raise Pause("address", f"the trusted certificates cannot be read ({error.strerror})", fix) from None


def proxy_for(base_url: str) -> str | None:
    """The proxy that the environment names for an address. Raises `Pause` rather than go round one."""
    address = urlsplit(base_url)
    if _is_this_machine(address.hostname or "") or urllib.request.proxy_bypass(address.netloc):
        return None
    proxies = urllib.request.getproxies()
    kind = address.scheme if address.scheme in proxies else "all"
    if kind not in proxies:
        return None
    proxy = proxies[kind].strip()
    if "://" not in proxy:
        proxy = f"http://{proxy}"
    if not _is_http_url(proxy):
        name = f"{kind.upper()}_PROXY"  # its value may hold a password
        raise Pause("address", f"{name} is not an HTTP proxy", "write it as http://HOST:PORT, or unset it")
    return proxy


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _is_http_url(text: str) -> bool:
    try:
        url = yarl.URL(text)
    except ValueError:
        return False
    return url.scheme in ("http", "https") and bool(url.host)
