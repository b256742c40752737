"""What changed in thresholds, metrics, the gate and the rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from resbench.analysis.feeds import all_labels, labels_fed_by
from resbench.plan.hashes import gate_meaning, meaning, metric_meaning, same
from resbench.protocol.analysis_plan import Gate, Metric, Rule, Scheme
from resbench.protocol.model import Protocol
from resbench.trail.diff.changes import Change, Keys, differing, from_to
from resbench.trail.diff.words import word_diff


def rule_changes(old: Protocol, new: Protocol) -> Iterator[Change]:
    was, now, everything = old.scoring, new.scoring, all_labels(new)
    for name in differing(was.thresholds, now.thresholds):
        summary = from_to(f"threshold {name}", was.thresholds.get(name), now.thresholds.get(name))
        yield Change(summary, ("thresholds", name), feeds=labels_fed_by(new, "thresholds", name))
    for name in differing(*({name: each.meaning for name, each in side.exclude.items()} for side in (was, now))):
        sources = (side.exclude[name].source if name in side.exclude else None for side in (was, now))
        yield Change(from_to(f"exclusion {name}", *sources), ("exclude", name), feeds=everything)
    before, after = ({"unit": side.unit, "holm": sorted(side.holm) or None} for side in (was, now))
    for key in differing(before, after):
        yield Change(from_to(key, before[key], after[key]), (key,), feeds=everything)
    if not same(gate_meaning(was.gate), gate_meaning(now.gate)):
        words = word_diff(_gate_text(was.gate), _gate_text(now.gate))
        yield Change(f"the gate{_verb(was.gate, now.gate)}", ("gate",), words, everything)
    yield from _scheme_changes((), was.each_model, now.each_model, new)
    yield from _scheme_changes(("across_models",), was.across_models, now.across_models, new)


def _scheme_changes(keys: Keys, old: Scheme, new: Scheme, protocol: Protocol) -> Iterator[Change]:
    prefix = "across models, " if keys else ""
    for name in differing(*({key: metric_meaning(each) for key, each in side.metrics.items()} for side in (old, new))):
        was, now = old.metrics.get(name), new.metrics.get(name)
        summary, words = f"{prefix}metric {name}{_verb(was, now)}", word_diff(_metric_text(was), _metric_text(now))
        yield Change(summary, (*keys, "metrics", name), words, labels_fed_by(protocol, name))
    for name in {**old.classifications, **new.classifications}:
        before, after = old.classifications.get(name, ()), new.classifications.get(name, ())
        if (first := _first_changed_rule(before, after)) is not None:
            summary = f"{prefix}classification {name}{_verb(before, after)}"
            when = after[first].when if first < len(after) else None
            place = when.place if when else (*keys, "classifications", name)
            feeds = dict.fromkeys([*(rule.label for rule in after[first:]), *labels_fed_by(protocol, name)])
            yield Change(summary, place, word_diff(_rules_text(before), _rules_text(after)), list(feeds))


def _verb(old: object, new: object) -> str:
    if old and new:
        return ""
    return " added" if new else " removed"


def _first_changed_rule(old: Sequence[Rule], new: Sequence[Rule]) -> int | None:
    pairs = zip_longest(*([(rule.label, meaning(rule.when)) for rule in side] for side in (old, new)))
    return next((index for index, pair in enumerate(pairs) if not same(*pair)), None)


def _rules_text(rules: Sequence[Rule]) -> str:
    lines = (f"{rule.label} when {rule.when.source}" if rule.when else f"otherwise {rule.label}" for rule in rules)
    return "\n".join(lines)


def _gate_text(gate: Gate | None) -> str:
    return "\n".join([*(f"require {each.source}" for each in gate.require), f"otherwise {gate.label}"]) if gate else ""


def _metric_text(metric: Metric | None) -> str:
    if metric is None:
        return ""
    usual = Metric(metric.name, metric.kind, (), metric.place)
    parts = [f"{metric.kind}: {', '.join(each.source for each in metric.expressions)}"]
    parts += [f"{key}: {part.source}" for key, part in (("where", metric.where), ("by", metric.by)) if part]
    if metric.missing_is_false:
        parts.append("missing: counts_as_false")
    if metric.bootstrap:
        parts.append("interval: bootstrap")
    for key in ("level", "alternative", "draws"):
        if getattr(metric, key) != getattr(usual, key):
            parts.append(f"{key}: {getattr(metric, key)}")
    return "; ".join(parts)
