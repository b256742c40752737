"""Sets what an earlier version of resbench found in a run beside what today's finds."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from resbench.plan.plan import Plan
from resbench.protocol.analysis_plan import Metric, RowMetric
from resbench.protocol.model import Protocol
from resbench.report.impact import ChangeImpact
from resbench.store.folder import RunFolder
from resbench.text import Json

Keys = tuple[str, ...]  # a path into results.json

ACROSS_MODELS = "across_models"

_MOVABLE_COUNTS = ("answered", "correct", "errors")
_COUNTS = ("planned", *_MOVABLE_COUNTS)
_ABSENT = "absent"  # stands for a model, condition, metric or classification that a results file lacks
_NOT_FIGURES = ("kind", "unit", "note", "model_labelled", "descriptive", "level", "left_out", "scenarios", "sets")


@dataclass(frozen=True)
class Difference:
    """A stored value that is not today's."""

    keys: Keys
    stored: Any
    today: Any
    has_cause: bool  # a method that it rests on has changed


def compare_scores(folder: RunFolder, plan: Plan, stored: Json, today: Json, writer: str) -> list[Difference]:
    """Where the counts, figures and labels that version `writer` stored differ from today's."""
    impact = ChangeImpact(plan, folder.ledger.replies, writer)
    direct: list[Difference] = []
    derived: list[Difference] = []  # those that are worked out from other figures
    for keys, was, now in differences(*_aligned(_all_findings(stored), _all_findings(today))):
        metric = _metric_at(plan.protocol, keys)
        model = keys[1] if keys[0] == "models" else None
        difference = Difference(keys, was, now, has_cause=False)
        is_group = keys[-2:-1] == ("groups",)
        if was is _ABSENT and not is_group:
            direct.append(difference)
        elif metric and impact.has_changed(metric, "groups" if is_group else keys[-1]):
            direct.append(replace(difference, has_cause=True))
        elif isinstance(metric, RowMetric) and keys[-1] != "p_adjusted":
            rows = impact.affected_rows(metric, model)
            if metric.is_across_models and any(each.keys[-1] == "passed" for each in derived):
                rows = math.inf  # it is null unless every model passed the gate
            may_move = rows > 0 and _is_within(was, now, _reach(metric, keys, today, rows))
            direct.append(replace(difference, has_cause=may_move))
        elif metric or keys[-1] in ("label", "passed"):
            derived.append(difference)
        else:
            cells = impact.affected_cells(model, keys[-2]) if keys[-1] in _MOVABLE_COUNTS else 0
            direct.append(replace(difference, has_cause=cells > 0 and _is_within(was, now, cells)))
    if any(each.has_cause for each in direct):  # `verify` checks that these follow from the stored values
        derived = [replace(each, has_cause=True) for each in derived]
    return direct + derived


def _reach(metric: RowMetric, keys: Keys, today: Json, rows: float) -> float:
    """How far so many affected rows can move a figure."""
    if keys[-1] == "n" or (keys[-1], metric.kind) == ("value", "count"):
        return rows
    if (keys[-1], metric.kind) == ("value", "rate"):
        size = value_at(today, (*keys[:-1], "n"))
        return rows / size if size else math.inf
    return math.inf


def _is_within(stored: Any, today: Any, reach: float) -> bool:
    if isinstance(stored, int | float) and isinstance(today, int | float):
        return abs(stored - today) <= reach + 1e-9
    return True


def value_at(value: Any, keys: Keys) -> Any:
    """What stands at a path in some results, or None."""
    for key in keys:
        value = _mapping(value).get(key)
    return value


def differences(found: Any, wanted: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any, Any]]:
    """Each place where two JSON values differ. Floats may differ in their last digits from one machine to another."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        for key in wanted | found:
            yield from differences(found.get(key), wanted.get(key), (*keys, key))
    elif isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        for index, pair in enumerate(zip(found, wanted, strict=True)):
            yield from differences(*pair, (*keys, str(index)))
    elif type(found) is type(wanted) is float:
        if not math.isclose(found, wanted, rel_tol=1e-6, abs_tol=1e-12):
            yield keys, found, wanted
    elif found != wanted:
        yield keys, found, wanted


def _all_findings(scores: Json) -> Json:
    """What versions must agree on. Today's results may have more keys, and word their sentences otherwise."""
    found: Json = {"models": {name: _findings(owner) for name, owner in _mapping(scores.get("models")).items()}}
    if ACROSS_MODELS in scores:
        found[ACROSS_MODELS] = _findings(scores[ACROSS_MODELS])
    return found


def _findings(owner: Any) -> Json:
    owner = _mapping(owner)
    found: Json = {"gate": _only(owner.get("gate"), ["passed"])}
    found["conditions"] = {name: _only(each, _COUNTS) for name, each in _mapping(owner.get("conditions")).items()}
    found["metrics"] = {name: _figures(each) for name, each in _mapping(owner.get("metrics")).items()}
    verdicts = _mapping(owner.get("classifications"))
    found["classifications"] = {name: _only(each, ["label"]) for name, each in verdicts.items()}
    return found


class _Figures(dict[str, Any]):
    """A metric's numbers, of which a later version may give more."""


def _figures(entry: Any) -> Json:
    entry = _mapping(entry)
    if "groups" in entry:
        return {"groups": {name: _figures(each) for name, each in _mapping(entry["groups"]).items()}}
    numbers = {key: value for key, value in entry.items() if not isinstance(value, str | dict | list)}
    return _Figures({"value": entry.get("value")} | {key: numbers[key] for key in numbers if key not in _NOT_FIGURES})


def _aligned(stored: Json, today: Json) -> tuple[Json, Json]:
    """Drops the figures that only today's version gives, and marks whole entries that the stored results lack."""
    kept: Json = {}
    found = dict(stored)
    for key, value in today.items():
        if key not in stored:
            if isinstance(today, _Figures):
                continue
            found[key] = _ABSENT
            kept[key] = "there"
        elif isinstance(value, dict) and isinstance(stored[key], dict):
            found[key], kept[key] = _aligned(stored[key], value)
        else:
            kept[key] = value
    return found, kept


def _metric_at(protocol: Protocol, keys: Keys) -> Metric | None:
    match keys:
        case ("models", _, "metrics", name, *_):
            return protocol.scoring.each_model.metrics.get(name)
        case ("across_models", "metrics", name, *_):
            return protocol.scoring.across_models.metrics.get(name)
    return None


def _only(value: Any, keys: Iterable[str]) -> Json:
    return {key: _mapping(value).get(key) for key in keys}


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
