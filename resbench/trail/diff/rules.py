"""What changed in thresholds, metrics, the gate and the rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from resbench.analysis.affected import all_labels, labels_affected_by
from resbench.expressions.canonical import canonical
from resbench.plan.hashes import gate_meaning, same
from resbench.protocol.analysis_plan import Gate, Rule, Scheme, Scoring
from resbench.protocol.model import Protocol
from resbench.text import Json
from resbench.trail.diff.changes import Change, Keys, differing, from_to
from resbench.trail.diff.words import word_diff


def rule_changes(old: Protocol, new: Protocol) -> Iterator[Change]:
    """Each difference in how replies become labels."""
    was = old.scoring
    now = new.scoring
    everything = all_labels(new)
    for name in differing(was.thresholds, now.thresholds):
        summary = from_to(f"threshold {name}", was.thresholds.get(name), now.thresholds.get(name))
        yield Change(summary, ("thresholds", name), (), labels_affected_by(new, "thresholds", name))
    for name in differing(_exclusion_forms(was), _exclusion_forms(now)):
        summary = from_to(f"exclusion {name}", _exclusion_text(was, name), _exclusion_text(now, name))
        yield Change(summary, ("exclude", name), (), everything)
    if not same(was.canonical_holm(), now.canonical_holm()):
        summary = from_to("holm", was.canonical_holm() or None, now.canonical_holm() or None)
        yield Change(summary, ("holm",), (), everything)
    if not same(was.canonical_unit(), now.canonical_unit()):
        yield Change(from_to("unit", was.unit, now.unit), ("unit",), (), everything)
    if not same(gate_meaning(was.gate), gate_meaning(now.gate)):
        words = word_diff(_gate_text(was.gate), _gate_text(now.gate))
        yield Change(f"the gate{_verb(was.gate, now.gate)}", ("gate",), words, everything)
    yield from _model_variable_changes(old, new)
    yield from _scheme_changes((), was.each_model, now.each_model, new)
    yield from _scheme_changes(("across_models",), was.across_models, now.across_models, new)


def _model_variable_changes(old: Protocol, new: Protocol) -> Iterator[Change]:
    earlier = {model.name: model.variables for model in old.models}
    for model in new.models:
        before = earlier.get(model.name, model.variables)
        for name in differing(before, model.variables):
            summary = from_to(f"model {model.name}, variable {name}", before.get(name), model.variables.get(name))
            yield Change(summary, ("models",), (), labels_affected_by(new, "model", name))


def _scheme_changes(keys: Keys, old: Scheme, new: Scheme, protocol: Protocol) -> Iterator[Change]:
    prefix = "across models, " if keys else ""
    for name in differing(_metric_forms(old), _metric_forms(new)):
        was = old.metrics.get(name)
        now = new.metrics.get(name)
        words = word_diff(was.source if was else "", now.source if now else "")
        summary = f"{prefix}metric {name}{_verb(was, now)}"
        yield Change(summary, (*keys, "metrics", name), words, labels_affected_by(protocol, name))
    for name in {**old.classifications, **new.classifications}:
        before = old.classifications.get(name, ())
        after = new.classifications.get(name, ())
        first = _first_changed_rule(before, after)
        if first is None:
            continue
        when = after[first].when if first < len(after) else None
        place = when.place if when else (*keys, "classifications", name)
        labels = dict.fromkeys([*(rule.label for rule in after[first:]), *labels_affected_by(protocol, name)])
        summary = f"{prefix}classification {name}{_verb(before, after)}"
        yield Change(summary, place, word_diff(_rules_text(before), _rules_text(after)), list(labels))


def _verb(old: object, new: object) -> str:
    if old and new:
        return ""
    return " added" if new else " removed"


def _first_changed_rule(old: Sequence[Rule], new: Sequence[Rule]) -> int | None:
    for index, (was, now) in enumerate(zip_longest(old, new)):
        if not (was and now and was.label == now.label and same(canonical(was.when), canonical(now.when))):
            return index
    return None


def _metric_forms(scheme: Scheme) -> Json:
    return {name: metric.canonical() for name, metric in scheme.metrics.items()}


def _exclusion_forms(scoring: Scoring) -> Json:
    return {name: canonical(reason) for name, reason in scoring.exclude.items()}


def _exclusion_text(scoring: Scoring, name: str) -> str | None:
    reason = scoring.exclude.get(name)
    return reason.source if reason else None


def _rules_text(rules: Sequence[Rule]) -> str:
    lines = (f"{rule.label} when {rule.when.source}" if rule.when else f"otherwise {rule.label}" for rule in rules)
    return "\n".join(lines)


def _gate_text(gate: Gate | None) -> str:
    if gate is None:
        return ""
    requirements = [f"require {each.source}" for each in gate.require]
    return "\n".join([*requirements, f"otherwise {gate.label}"])
