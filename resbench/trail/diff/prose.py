"""What changed in the words around a study, and in its design checks. None of it can change a label."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from resbench.protocol.design import Check
from resbench.protocol.model import Protocol
from resbench.text import canonical_json, one_line
from resbench.trail.diff.changes import Change, differing
from resbench.trail.diff.words import in_context, word_diff


def prose_changes(old: Protocol, new: Protocol) -> Iterator[Change]:
    before, after = _texts(old), _texts(new)
    for key in differing(before, after):
        yield Change(key, (key,), in_context(word_diff(before.get(key, ""), after.get(key, ""))))
    had, has = ({_check_meaning(check): check for check in side.checks} for side in (old, new))
    for verb, these, others in (("removed", had, has), ("added", has, had)):
        for key, check in these.items():
            if key not in others:
                yield Change(f"design check {verb}: {check.wording}", ("checks",))


def _check_meaning(check: Check) -> str:
    parts = [part and part.meaning for part in (check.expression, check.where, check.by)]
    return canonical_json([check.kind, parts, dict(check.bounds), check.source])


def _texts(protocol: Protocol) -> dict[str, str]:
    scoring = protocol.scoring
    texts = {"id": protocol.id, **asdict(protocol.prose), "note on the gate": scoring.gate.note if scoring.gate else ""}
    for prefix, scheme in (("", scoring.each_model), ("across models, ", scoring.across_models)):
        texts |= {f"{prefix}note on metric {name}": metric.note for name, metric in scheme.metrics.items()}
        for name, rules in scheme.classifications.items():
            texts[f"{prefix}notes on {name}"] = " ".join(f"{rule.label}: {rule.note}" for rule in rules if rule.note)
    texts["notes on checks"] = " ".join(check.note for check in protocol.checks)
    return {key: one_line(text) for key, text in texts.items() if text.strip()}
