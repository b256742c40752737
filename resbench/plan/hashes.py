"""The hashes of a study. They cover meaning, so layout, comments and resbench's version change none.

What goes into them is part of the stored formats. A key that is added here must be there only where a protocol uses
it, so that locks and runs made earlier keep their hashes.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import Any

from resbench.expressions import Expression, Template
from resbench.expressions.canonical import canonical
from resbench.model_spec import ModelSpec
from resbench.plan import format1
from resbench.plan.digests import steering_turns
from resbench.plan.rendering import Rendering
from resbench.protocol.analysis_plan import Gate, Scheme
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.protocol.references import field_references
from resbench.protocol.wording import wording_of
from resbench.text import Json, canonical_json, sha256


def fingerprint(protocol: Protocol, rendering: Rendering, hash_format: int | None = None) -> str:
    """The hash of what is collected, in this format or else the protocol's own."""
    form = collected(protocol, rendering)
    return format1.fingerprint(form) if _is_format_1(protocol, hash_format) else digest(form)


def analysis_hash(protocol: Protocol, rendering: Rendering, hash_format: int | None = None) -> str:
    """The hash of how it is scored, in this format or else the protocol's own."""
    form = scored(protocol, rendering)
    return format1.analysis_hash(form) if _is_format_1(protocol, hash_format) else digest(form)


def prose_hash(protocol: Protocol) -> str:
    """The hash of the prose that a report prints, in the protocol's own format."""
    form = wording_of(protocol)
    return format1.prose_hash(form) if _is_format_1(protocol, None) else digest(form)


def _is_format_1(protocol: Protocol, hash_format: int | None) -> bool:
    return (hash_format or protocol.conventions.hash_format) == 1


def digest(form: Any) -> str:
    """The hash of a canonical form."""
    return sha256(canonical_json(_with_whole_settings(form)).encode())


def same(first: Any, second: Any) -> bool:
    """Whether two forms hash alike. The settings 1 and 1.0 do, but 1 and true do not."""
    return digest(first) == digest(second)


def collected(protocol: Protocol, rendering: Rendering) -> Json:
    """The canonical form of everything that decides what is sent."""
    steering = steering_turns(protocol)
    form = {
        "models": [model_meaning(model) for model in protocol.models],
        "judges": {judge.name: model_meaning(judge) for judge in protocol.judges},
        "order": [protocol.order, protocol.seed, protocol.repeats],
        "retries": [protocol.attempts, protocol.retry_invalid],
        "prompts": rendering.prompt_digest,
        "reactions": {turn.name: _reaction(turn) for turn in protocol.turns if turn.reacts},
        "steering": {turn.name: turn.answer.canonical() for turn in protocol.turns if turn.name in steering},
    }
    if protocol.partners:
        form["participants"] = {model.name: model_meaning(model) for model in protocol.partners}
    if tables := protocol.tables.digests(protocol.presentation_parts()):
        form["tables"] = tables
    return form


def scored(protocol: Protocol, rendering: Rendering) -> Json:
    """The canonical form of everything that turns replies into labels."""
    scoring = protocol.scoring
    form = {
        "parsers": {turn.name: turn.answer.canonical() for turn in protocol.turns},
        "ideals": rendering.key_digest,
        "scenarios": _scenario_fields(protocol),
        "conditions": variables_scored(protocol),
        "thresholds": dict(scoring.thresholds),
        "exclude": {name: canonical(reason) for name, reason in scoring.exclude.items()},
        "each_model": _scheme(scoring.each_model),
        "across_models": _scheme(scoring.across_models),
        "holm": scoring.canonical_holm(),
        "gate": gate_meaning(scoring.gate),
        "unit": scoring.canonical_unit(),
    }
    if tables := protocol.tables.digests():
        form["tables"] = tables
    if variables := {model.name: dict(model.variables) for model in protocol.models if model.variables}:
        form["model_variables"] = variables
    return form


def model_meaning(model: ModelSpec) -> Json:
    """A model's canonical form, with the order of keys kept where it has meaning."""
    return _with_property_order(model.canonical())  # type: ignore[no-any-return]


def gate_meaning(gate: Gate | None) -> Any:
    """The gate's canonical form."""
    if gate is None:
        return None
    return [[canonical(each) for each in gate.require], gate.label]


def fields_beyond_prompts(protocol: Protocol) -> set[str]:
    """The scenario fields that the rendered prompts do not already stand for."""
    only_shown = _fields_shown(protocol) - fields_scored(protocol)
    return set(protocol.scenarios.fields()) - only_shown - {protocol.scenarios.id_field}


def fields_scored(protocol: Protocol) -> set[str]:
    """The scenario fields that metrics and exclusions may read."""
    scenarios = protocol.scenarios
    read = _keys_read("scenario", protocol.scoring.unit_expressions())
    if None in read:
        return set(scenarios.fields())
    return {scenarios.key(name) for name in read if name}


def variables_scored(protocol: Protocol) -> dict[str, Json]:
    """For each condition, the variables that metrics and exclusions read."""
    read = _keys_read("condition", protocol.scoring.unit_expressions())
    found = {}
    for condition in protocol.conditions:
        found[condition.name] = {key: value for key, value in condition.variables.items() if read & {key, None}}
    return found


def _fields_shown(protocol: Protocol) -> set[str]:
    templates = [part for part in protocol.presentation_parts() if isinstance(part, Template)]
    read = _keys_read("scenario", templates)
    if None in read:  # scenario[condition.field]
        for condition in protocol.conditions:
            read.update(value for value in condition.variables.values() if isinstance(value, str))
    return {protocol.scenarios.key(name) for name in read if name}


def _keys_read(owner: str, parts: Iterable[Expression | Template]) -> set[str | None]:
    """None stands for a key that is chosen at run time."""
    return {None if key is None else str(key) for _, key in field_references(parts, [owner])}


def _reaction(turn: Turn) -> list[Any]:
    return [canonical(turn.prompt), canonical(turn.when), canonical(turn.reply), turn.answer.labels]


def _scenario_fields(protocol: Protocol) -> list[Any]:
    fields = sorted(fields_beyond_prompts(protocol))
    values = hashlib.sha256()
    if fields:
        for row in protocol.scenarios.rows:
            values.update(canonical_json([row.get(name) for name in fields]).encode())
    return [fields, values.hexdigest()]


def _scheme(scheme: Scheme) -> Json:
    classifications = {}
    for name, rules in scheme.classifications.items():
        classifications[name] = [[rule.label, canonical(rule.when)] for rule in rules]
    metrics = {name: metric.canonical() for name, metric in scheme.metrics.items()}
    return {"metrics": metrics, "classifications": classifications}


def _with_property_order(value: Any, key: str = "") -> Any:
    """A model writes a JSON Schema's properties in their order, so there the order of keys has meaning."""
    if isinstance(value, list):
        return [_with_property_order(item) for item in value]
    if not isinstance(value, dict):
        return value
    items = {name: _with_property_order(item, name) for name, item in value.items()}
    return list(items.items()) if key == "properties" else items


def _with_whole_settings(form: Any) -> Any:
    """A setting of 1.0 is 1. A constant in an expression stays as it is, since it may be printed."""
    match form:
        case ["Const", float()]:
            return form
        case dict():
            return {key: _with_whole_settings(item) for key, item in form.items()}
        case list() | tuple():
            return [_with_whole_settings(item) for item in form]
        case float() if form.is_integer():
            return int(form)
    return form
