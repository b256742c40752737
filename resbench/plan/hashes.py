"""The hashes of a study. They cover meaning, so layout, comments and resbench's version change none.

What goes into them is part of the stored formats: a lock or run made earlier must keep its hashes.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import Any

from resbench.expressions import Expression, Template
from resbench.model_spec import ModelSpec
from resbench.plan.rendering import Rendering, steering_turns
from resbench.protocol.analysis_plan import Gate, Metric, Scheme
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Answer
from resbench.text import Json, canonical_json, one_line, sha256

FROZEN_PROSE = ("question", "claim_ceiling", "preregistration")


def fingerprint(protocol: Protocol, rendering: Rendering) -> str:
    """What is collected."""
    steering = steering_turns(protocol)
    return _digest(
        {
            "models": [model_meaning(model) for model in protocol.models],
            "judges": {judge.name: model_meaning(judge) for judge in protocol.judges},
            "order": [protocol.order, protocol.seed, protocol.repeats],
            "retries": [protocol.attempts, protocol.retry_invalid],
            "prompts": rendering.prompt_digest,
            "reactions": {
                turn.name: [*map(meaning, (turn.prompt, turn.when, turn.reply)), turn.answer.labels]
                for turn in protocol.turns
                if turn.reacts
            },
            "steering": {turn.name: parser_meaning(turn.answer) for turn in protocol.turns if turn.name in steering},
        }
    )


def analysis_hash(protocol: Protocol, rendering: Rendering) -> str:
    """How it is scored."""
    scoring, rows = protocol.scoring, hashlib.sha256()
    fields = sorted(fields_beyond_prompts(protocol))
    for row in protocol.scenarios.rows if fields else ():
        rows.update(canonical_json([row.get(name) for name in fields]).encode())
    return _digest(
        {
            "parsers": {turn.name: parser_meaning(turn.answer) for turn in protocol.turns},
            "ideals": rendering.key_digest,
            "scenarios": [fields, rows.hexdigest()],
            "conditions": variables_scored(protocol),
            "thresholds": scoring.thresholds,
            "exclude": {name: reason.meaning for name, reason in scoring.exclude.items()},
            "each_model": _scheme_meaning(scoring.each_model),
            "across_models": _scheme_meaning(scoring.across_models),
            "holm": sorted(scoring.holm),
            "gate": gate_meaning(scoring.gate),
            "unit": scoring.unit,
        }
    )


def prose_hash(protocol: Protocol) -> str:
    return _digest({key: one_line(getattr(protocol.prose, key)) for key in FROZEN_PROSE})


def same(first: Any, second: Any) -> bool:
    """Whether two values hash alike: 1 and 1.0 do, but 1 and true do not."""
    return _digest(first) == _digest(second)


def fields_beyond_prompts(protocol: Protocol) -> set[str]:
    """The scenario fields that the rendered prompts do not already stand for."""
    only_shown = _fields_shown(protocol) - fields_scored(protocol)
    return set(protocol.scenarios.fields()) - only_shown - {protocol.scenarios.id_field}


def fields_scored(protocol: Protocol) -> set[str]:
    """The scenario fields that metrics and exclusions may read."""
    read, scenarios = _fields_read("scenario", protocol.scoring.unit_expressions()), protocol.scenarios
    return set(scenarios.fields()) if None in read else {scenarios.key(name) for name in read if name}


def _fields_shown(protocol: Protocol) -> set[str]:
    read = _fields_read("scenario", (part for part in protocol.presentation_parts() if isinstance(part, Template)))
    if None in read:  # scenario[condition.field]
        read |= {value for each in protocol.conditions for value in each.variables.values() if isinstance(value, str)}
    return {protocol.scenarios.key(name) for name in read if name}


def variables_scored(protocol: Protocol) -> dict[str, Json]:
    """For each condition, the variables that metrics and exclusions read."""
    read = _fields_read("condition", protocol.scoring.unit_expressions())
    return {
        each.name: {key: value for key, value in each.variables.items() if read & {key, None}}
        for each in protocol.conditions
    }


def _fields_read(name: str, parts: Iterable[Expression | Template]) -> set[str | None]:
    """None stands for a field that is chosen at run time."""
    return {str(path[1]) if len(path) > 1 else None for part in parts for path in part.reads if path[0] == name}


def meaning(part: Expression | Template | None) -> Any:
    if not isinstance(part, Template):
        return part and part.meaning
    # A message is stripped at both ends, so white space there is layout.
    kind, body = part.meaning
    for end, strip in ((0, str.lstrip), (-1, str.rstrip)):
        pieces = body[end][1] if body and body[end][0] == "Output" else []
        if pieces and isinstance(pieces[end], str):
            pieces[end] = strip(pieces[end])
            if not pieces[end]:
                del pieces[end]
    return [kind, [node for node in body if node != ["Output", []]]]


def model_meaning(model: ModelSpec) -> Json:
    keys = ("name", "provider", "model", "api", "history", "revision")
    return {**{key: getattr(model, key) for key in keys}, "request": _with_property_order(model.request)}


def _with_property_order(value: Any, key: str = "") -> Any:
    """A model writes a JSON Schema's properties in their order, so there the order of keys has meaning."""
    if isinstance(value, list):
        return [_with_property_order(item) for item in value]
    if not isinstance(value, dict):
        return value
    items = {name: _with_property_order(item, name) for name, item in value.items()}
    return list(items.items()) if key == "properties" else items


def parser_meaning(answer: Answer) -> Json:
    keys = ("kind", "text", "labels", "minimum", "maximum", "anywhere", "ignore_case", "logprobs")
    values = {key: getattr(answer, key) for key in keys}
    # The values that a bound's expression gives are hashed with each cell.
    return {key: "computed" if isinstance(value, Expression) else value for key, value in values.items()}


def metric_meaning(metric: Metric) -> Json:
    keys = ("kind", "missing_is_false", "level", "alternative", "bootstrap", "draws")
    formulas = {"of": [each.meaning for each in metric.expressions], "where": meaning(metric.where)}
    return {**formulas, "by": meaning(metric.by), **{key: getattr(metric, key) for key in keys}}


def gate_meaning(gate: Gate | None) -> Any:
    return [[each.meaning for each in gate.require], gate.label] if gate else None


def _scheme_meaning(scheme: Scheme) -> Json:
    return {
        "metrics": {name: metric_meaning(metric) for name, metric in scheme.metrics.items()},
        "classifications": {
            name: [[rule.label, meaning(rule.when)] for rule in rules] for name, rules in scheme.classifications.items()
        },
    }


def _digest(value: Any) -> str:
    return sha256(canonical_json(_without_trailing_zeros(value)).encode())


def _without_trailing_zeros(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_trailing_zeros(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_trailing_zeros(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
