"""Call settings by their paths, such as `generationConfig.temperature`, and the ones that several APIs share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from resbench.text import Json

# Settings that mean the same in every API that has them, however it spells them.
Common = Literal[
    "output_limit",
    "effort",
    "temperature",
    "top_p",
    "top_k",
    "seed",
    "stop",
    "frequency_penalty",
    "presence_penalty",
    "top_logprobs",
]
Spellings = Mapping[Common, tuple[str, ...]]  # the paths under which an API takes each, the usual one first

TIER_SETTINGS = ("service_tier", "serviceTier", "speed")  # these change the price of a token


class SettingProblem(NamedTuple):
    """A setting that cannot be sent as it is. `key` is the top-level key that holds it, or would."""

    key: str
    message: str
    fix: str
    since: str | None = None  # the version that began to refuse it


def spelt_plainly(*names: Common) -> Spellings:
    """The spellings of settings that go by their common names."""
    return {name: (name,) for name in names}


def value_at(settings: Json, path: str) -> Any:
    """The value at a dotted path, or None."""
    value: Any = settings
    for key in path.split("."):
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def with_value(settings: Json, path: str, value: Any) -> Json:
    """A copy with this value at a dotted path. None removes it, along with any mapping that this empties."""
    key, _, below = path.partition(".")
    changed = dict(settings)
    if below:
        inner = settings.get(key)
        if not isinstance(inner, dict):
            if value is None:
                return changed
            inner = {}
        value = with_value(inner, below, value) or None
    if value is None:
        changed.pop(key, None)
    else:
        changed[key] = value
    return changed


def leaves(settings: Json, above: str = "") -> Iterator[tuple[str, Any]]:
    """The dotted path of each value that is not itself a mapping of further values."""
    for key, value in settings.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, f"{above}{key}.")
        else:
            yield f"{above}{key}", value
