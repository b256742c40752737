"""The fix for a pause that one of a model's settings may have caused. It names that setting."""

from __future__ import annotations

import re
from collections.abc import Iterator

from resbench.model_spec import ModelSpec
from resbench.text import Json, compact_json, listing

_ROOMY_LIMIT = 2000


def setting_fix(model: ModelSpec, complaint: str) -> str:
    """The fix for a request that the server refused with this complaint."""
    settings = dict(_flatten(model.request))
    named = [key for key, value in settings.items() if _is_mentioned(key, value, complaint)]
    if not named:
        fix = "check the model's name and the account"
        if settings:
            fix += f", and the protocol's `request` ({listing(settings)}); --request KEY=null leaves a setting out"
        return fix
    key = named[0]
    trial = _roomy_limit(model) if key == _limit_key(model) else "null"
    return (
        f"change or remove `{key}` (now {compact_json(settings[key])}) in the protocol's `request`,"
        f" or for an exploratory run add --request {key}={trial}"
    )


def truncation_fix(model: ModelSpec) -> str:
    """The fix for a model whose replies all reach the output limit."""
    key = _limit_key(model)
    if key is None:
        return "set a higher output limit in `request` or with --request, or lower the reasoning effort"
    return (
        f"raise the output limit `{key}` (now {model.output_limit}) in `request`, or lower the reasoning effort;"
        f" for an exploratory run add --request {key}={_roomy_limit(model)}"
    )


def _flatten(settings: Json, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in settings.items():
        if isinstance(value, dict) and value:
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _is_mentioned(key: str, value: object, complaint: str) -> bool:
    """Servers spell a setting in their own way, or quote only its value."""
    for name in key.split("."):
        spelling = "[ _.]?".join(map(re.escape, name.split("_")))
        if re.search(rf"(?i)(?<![a-z]){spelling}(?![a-z])", complaint):
            return True
    return isinstance(value, str) and re.search(f"['\"`]{re.escape(value)}['\"`]", complaint) is not None


def _limit_key(model: ModelSpec) -> str | None:
    for key, value in _flatten(model.request):
        if value == model.output_limit and re.search(r"(?i)max.*tokens", key):
            return key
    return None


def _roomy_limit(model: ModelSpec) -> int:
    return max(_ROOMY_LIMIT, 4 * (model.output_limit or 0))
