"""A provider's address and key, which come from the operator's environment and never from a protocol."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from resbench.adapters.services import SERVICES, service_of
from resbench.providers.base import Pause

_MASKED_KEY = re.compile(r"[\w-]*\*{3,}[\w-]*|\bsk-[\w.…-]+")


@dataclass(frozen=True)
class Endpoint:
    provider: str
    base_url: str
    key: str = field(repr=False)

    @property
    def is_openai(self) -> bool:
        return self.base_url == SERVICES["openai"].base_url

    def without_key(self, text: str) -> str:
        """For a model's words. A short key is a placeholder such as 'ollama', which a reply may well contain."""
        return text.replace(self.key, "[key]") if len(self.key) >= 12 else text

    def redact(self, message: str) -> str:
        """For a server's errors, which may quote the key or its ends."""
        if len(self.key) >= 4:
            message = message.replace(self.key, "[key]")
        return _MASKED_KEY.sub("[key]", message[:2000])  # the pattern is slow on a long page


def variable(provider: str, setting: str) -> str:
    return f"RESBENCH_{provider.upper().replace('-', '_')}_{setting}"


def key_variable(provider: str) -> str:
    """The one that is set, or else the usual one."""
    names = (variable(provider, "API_KEY"), *service_of(provider).key_variables)
    return next((name for name in names if _read(name)), names[min(1, len(names) - 1)])


def _read(name: str | None) -> str:
    return os.environ.get(name or "", "").strip()


def endpoint_of(provider: str) -> Endpoint:
    service, own = service_of(provider), variable(provider, "BASE_URL")
    url, source = _read(own), own
    if not url and _read(service.url_variable):
        source = service.url_variable or ""
        url = _read(source).rstrip("/").removesuffix(service.url_suffix) + service.url_suffix
    url = (url or service.base_url or "").rstrip("/")
    if not url:
        hint = "" if provider in SERVICES else f", or use one of {', '.join(SERVICES)}, local, simulated"
        raise Pause("address", f"provider '{provider}' has no address", f"set {service.url_variable or own}{hint}")
    if not _is_plain_url(url):
        fix = f"write it as http(s)://HOST/v1, with no password or query; a key goes in {key_variable(provider)}"
        raise Pause("address", f"{source} is not a plain address", fix)
    key = _read(key_variable(provider))
    if service.needs_key and not key:
        raise Pause("no_key", f"there is no key for provider '{provider}'", f"set {key_variable(provider)}")
    if not re.fullmatch(r"[!-~]*", key):
        raise Pause("key", f"{key_variable(provider)} has a space or an unusual character in it", "paste the key again")
    return Endpoint(provider, url, key)


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        extras = parts.username or parts.password or parts.query or parts.fragment or re.search(r"\s", url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and not extras
    except ValueError:
        return False
