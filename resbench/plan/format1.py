"""The hashes of format 1, which release 0.1.0 wrote. Published hashes, run logs and shards rest on them.

Each is a pure function of today's canonical form. Format 1 spelt out every default, and took 3.0 for 3 everywhere. A
key that it did not know passes through, so a study that was amended to use a later feature still has it covered.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from resbench.text import Json, canonical_json, sha256

_ALWAYS_STATED = ("question", "claim_ceiling", "preregistration")


def fingerprint(collected: Json) -> str:
    """The fingerprint of `hashes.collected`."""
    respelt = {
        "models": [_model(model) for model in collected["models"]],
        "judges": {name: _model(judge) for name, judge in collected["judges"].items()},
        "steering": {name: _parser(parser) for name, parser in collected["steering"].items()},
    }
    return _digest(collected | respelt)


def analysis_hash(scored: Json) -> str:
    """The analysis hash of `hashes.scored`."""
    respelt = {
        "parsers": {name: _parser(parser) for name, parser in scored["parsers"].items()},
        "each_model": _scheme(scored["each_model"]),
        "across_models": _scheme(scored["across_models"]),
    }
    return _digest(scored | respelt)


def prose_hash(wording: Mapping[str, str]) -> str:
    """The prose hash of `wording_of`."""
    frozen = {key: text for key, text in wording.items() if is_frozen(key)}
    return _digest(dict.fromkeys(_ALWAYS_STATED, "") | frozen)


def is_frozen(key: str) -> bool:
    """Whether the prose hash covers this key of `wording_of`. It leaves out titles and notes."""
    return key != "title" and not key.removeprefix("across models, ").startswith("note")


def _model(form: Json) -> Json:
    return {"revision": None} | form


def _parser(form: Json) -> Json:
    stated = dict(form)
    defaults = {
        "text": "",
        "labels": [],
        "minimum": stated.pop("min", None),
        "maximum": stated.pop("max", None),
        "anywhere": False,
        "ignore_case": form["kind"] == "choice",
        "logprobs": False,
    }
    return defaults | stated


def _scheme(form: Json) -> Json:
    metrics = {name: _metric(metric) for name, metric in form["metrics"].items()}
    return form | {"metrics": metrics}


def _metric(form: Json) -> Json:
    stated = dict(form)
    states_bootstrap = stated.get("interval") == "bootstrap"
    if states_bootstrap:
        del stated["interval"]
    defaults = {
        "where": None,
        "by": _joined(stated.pop("by", [])),
        "missing_is_false": stated.pop("missing", None) == "counts_as_false",
        "level": 0.95,
        "alternative": "two-sided",
        "bootstrap": states_bootstrap or form["kind"] == "median",
        "draws": 10_000,
    }
    return defaults | stated


def _joined(groupings: list[Any]) -> Any:
    """`by: [a, b]` was the one expression `a ~ '_' ~ b`."""
    if not groupings:
        return None
    pieces = [groupings[0]]
    for grouping in groupings[1:]:
        pieces += [["Const", "_"], grouping]
    return ["Concat", pieces] if len(pieces) > 1 else pieces[0]


def _digest(form: Json) -> str:
    return sha256(canonical_json(_with_whole_numbers(form)).encode())


def _with_whole_numbers(form: Any) -> Any:
    match form:
        case dict():
            return {key: _with_whole_numbers(item) for key, item in form.items()}
        case list() | tuple():
            return [_with_whole_numbers(item) for item in form]
        case float() if form.is_integer():
            return int(form)
    return form
