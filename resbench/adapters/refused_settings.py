"""Works out which setting a server's error is about, and what to type to change it."""

from __future__ import annotations

import re
from typing import NamedTuple

from resbench.adapters.exchange import ModelRequest
from resbench.adapters.settings import leaves

_AT_MOST = r"(?i)(?:less than or equal to|<=|at most|max(?:imum)?(?: allowed)?(?: is|:)|(?:0 (?:and|to)|\[\d,)) ?(\d+)"
_AT_LEAST = r"(?i)(?:greater than or equal to|>=|at least) ?(\d+)"
_LOGPROBS = r"(?i)log[_ ]?prob"
_THINKING = r"(?i)thinking|reasoning"
# In a message, these name a setting only in quotes or as part of a dotted path.
_EVERYDAY_WORDS = ("type", "text", "format", "user", "tools", "include", "stop", "store")


class RefusedSetting(NamedTuple):
    """A setting, by its dotted path, and the advice to give about it."""

    path: str
    fix: str


def refused_setting(request: ModelRequest, param: str, message: str) -> RefusedSetting | None:
    """The setting that an error names, in its `param` or in its message."""
    if request.wants_logprobs and re.search(_LOGPROBS, f"{param} {message}"):
        if most := re.search(_AT_MOST, message):
            return _advice("top_logprobs", most[1])
        return RefusedSetting("logprobs", "use a model and settings that give log-probabilities, or remove `logprobs`")
    paths = [path for path, _ in leaves(request.settings)]
    path = _named_by_param(paths, param) or _named_in_message(paths, message)
    if path is None:
        return None
    if re.search(r"(?i)use '\w+' instead", message):
        return RefusedSetting(path, f"rename `{path}` under `request`, as the server says")
    bound = re.search(_AT_LEAST, message) or re.search(_AT_MOST, message)
    return _advice(path, bound[1] if bound else None)


def _advice(path: str, value: str | None) -> RefusedSetting:
    if value:
        fix = f"set `{path}: {value}` under `request`, or start a run with --request {path}={value}"
    else:
        fix = f"change `{path}` under `request`, or start a run with --request {path}=VALUE (null leaves it out)"
    return RefusedSetting(path, fix)


def _named_by_param(paths: list[str], param: str) -> str | None:
    for path in paths:
        if param and f"{path}.".startswith(f"{param}."):
            return path
    return None


def _named_in_message(paths: list[str], message: str) -> str | None:
    """The setting whose last name comes first in the message. Servers write `maxOutputTokens` as they please."""
    found = []
    for path in paths:
        words = re.findall(r"[A-Z]?[a-z0-9]+", path.rpartition(".")[2])
        name = "[_ ]?".join(words)
        if name in _EVERYDAY_WORDS and "." in path:
            name = re.escape(path)
        elif name in _EVERYDAY_WORDS:
            name = f"(?<=['\"`]){name}(?=['\"`])"
        if words and (match := re.search(rf"(?i)(?<![a-z]){name}(?![a-z])", message)):
            found.append((match.start(), path))
    if found:
        return min(found)[1]
    if re.search(_THINKING, message) and not message.startswith(("messages.", "Item ")):
        return next((path for path in paths if re.search(_THINKING, path)), None)
    return None
