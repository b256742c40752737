"""A provider's address and key, which come from the operator's environment and never from a protocol."""

from __future__ import annotations

import importlib
import os
import re
from dataclasses import dataclass, field
from types import ModuleType
from urllib.parse import urlsplit

from resbench.adapters.services import SERVICES, service_of
from resbench.providers.base import Pause


@dataclass(frozen=True)
class Endpoint:
    """Where a provider's calls go, and the key that goes with them."""

    provider: str
    base_url: str
    key: str = field(repr=False)

    @property
    def is_openai(self) -> bool:
        """Whether this is OpenAI's own address."""
        return self.base_url == SERVICES["openai"].base_url


def variable(provider: str, setting: str) -> str:
    """The name of the environment variable that gives any provider a setting, such as its BASE_URL."""
    return f"RESBENCH_{provider.upper().replace('-', '_')}_{setting}"


def key_variable(provider: str) -> str:
    """The variable that holds a provider's key: the one that is set, or else the usual one."""
    own = variable(provider, "API_KEY")
    usual = service_of(provider).key_variables
    for name in (own, *usual):
        if _read(name):
            return name
    return usual[0] if usual else own


def endpoint_of(provider: str) -> Endpoint:
    """A provider's endpoint. Raises `Pause` if the environment gives none that can be used."""
    key_name = key_variable(provider)
    key = _read(key_name)
    url = _address(provider, key)
    if service_of(provider).needs_key and not key:
        raise Pause("no_key", f"there is no key for provider '{provider}'", f"set {key_name}")
    if not re.fullmatch(r"[!-~]*", key):
        raise Pause("key", f"{key_name} has a space or an unusual character in it", "paste the key again")
    return Endpoint(provider, url, key)


def cloud_module(provider: str) -> ModuleType:
    """The module for Bedrock, Vertex and Foundry. Raises `Pause` if its packages are not installed."""
    try:
        return importlib.import_module("resbench.providers.cloud")
    except ImportError:
        message = f"provider '{provider}' needs the extra `anthropic`"
        raise Pause("install", message, "run pip install 'resbench[anthropic]'") from None


def _address(provider: str, key: str) -> str:
    service = service_of(provider)
    own = variable(provider, "BASE_URL")
    source = own
    url = _read(own)
    if not url and service.url_variable and _read(service.url_variable):
        source = service.url_variable
        url = _read(source).rstrip("/").removesuffix(service.url_suffix) + service.url_suffix
    if not url and service.is_cloud:
        source = f"the address of provider '{provider}'"
        url = cloud_module(provider).address_of(provider, key)
    url = (url or service.base_url or "").rstrip("/")
    if not url:
        fix = f"set {service.url_variable or own}"
        if provider not in SERVICES:
            fix += f", or use one of {', '.join(SERVICES)}, local, simulated"
        raise Pause("address", f"provider '{provider}' has no address", fix)
    if not _is_plain_url(url):
        fix = f"write it as http(s)://HOST/v1, with no password or query; a key goes in {key_variable(provider)}"
        raise Pause("address", f"{source} is not a plain address", fix)
    return url


def _read(name: str) -> str:
    return os.environ.get(name, "").strip()


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        extras = parts.username or parts.password or parts.query or parts.fragment or re.search(r"\s", url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and not extras
    except ValueError:
        return False
