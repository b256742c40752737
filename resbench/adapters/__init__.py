"""The wire formats. Nothing outside this package builds or reads the body of a request or a reply."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache

from resbench.adapters import apis
from resbench.adapters.base import Adapter
from resbench.adapters.exchange import Failure, ModelRequest, ModelResponse, RawResponse, Usage

__all__ = [
    "Adapter",
    "Failure",
    "ModelRequest",
    "ModelResponse",
    "RawResponse",
    "Usage",
    "adapter_for",
    "all_adapters",
]


@cache
def all_adapters() -> Mapping[str, Adapter]:
    """The `ADAPTER` of each module in `apis`, by the module's name, which is what a protocol writes under `api`."""
    adapters = {}
    for module in pkgutil.iter_modules(apis.__path__):
        adapters[module.name] = importlib.import_module(f"{apis.__name__}.{module.name}").ADAPTER
    return adapters


def adapter_for(api: str) -> Adapter:
    """The adapter of one wire format."""
    return all_adapters()[api]
