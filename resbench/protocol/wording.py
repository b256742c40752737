"""All the prose of a protocol that a report prints."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.protocol.analysis_plan import Scheme
from resbench.protocol.model import Protocol
from resbench.protocol.registration import Hypothesis
from resbench.text import one_line


def wording_of(protocol: Protocol) -> dict[str, str]:
    """Each text that is stated, on one line. The prose hash covers the keys too, so none may be renamed."""
    return {key: one_line(text) for key, text in _texts(protocol) if text.strip()}


def _texts(protocol: Protocol) -> Iterator[tuple[str, str]]:
    prose = protocol.prose
    if prose.title != protocol.id:  # the id stands in where there is no title
        yield "title", prose.title
    yield "question", prose.question
    yield "claim_ceiling", prose.claim_ceiling
    yield "notes", prose.notes
    yield "preregistration", prose.preregistration
    registration = protocol.registration
    for number, hypothesis in enumerate(registration.hypotheses, 1):
        yield f"hypothesis {number}", _prediction(hypothesis)
    yield "primary", ", ".join(registration.primary)
    yield "sample_size", registration.sample_size
    scoring = protocol.scoring
    if scoring.gate:
        yield "note on the gate", scoring.gate.note
    yield from _notes(scoring.each_model, "")
    yield from _notes(scoring.across_models, "across models, ")
    yield "notes on checks", " ".join(check.note for check in protocol.checks)


def _prediction(hypothesis: Hypothesis) -> str:
    about = f" for {', '.join(hypothesis.models)}" if hypothesis.models else ""
    return f"{hypothesis.text} (predicts {hypothesis.classification}: {hypothesis.label}{about})"


def _notes(scheme: Scheme, prefix: str) -> Iterator[tuple[str, str]]:
    for name, metric in scheme.metrics.items():
        yield f"{prefix}note on metric {name}", metric.note
    for name, rules in scheme.classifications.items():
        yield f"{prefix}notes on {name}", " ".join(f"{rule.label}: {rule.note}" for rule in rules if rule.note)
