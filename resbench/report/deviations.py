"""Every way in which a run departed from its protocol, as sentences."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.store import format1
from resbench.store.events import Closed, Demoted, Deviation, Event, Moved, Peeked, Reanalysed
from resbench.store.folder import RunFolder
from resbench.store.provenance import Provenance
from resbench.store.records import ParticipantKey
from resbench.text import counted, listing

_ODDITIES = {
    "resent": "for {} the server had forgotten the parent response, so the recorded conversation was resent.",
    "void": "{} came truncated before any came whole. They stay in the record, and do not count.",
    "over_limit": "{} ran past the output limit, so the server did not apply it.",
}


def deviations_of(folder: RunFolder) -> Iterator[str]:
    """Those that the command asked for, then those that happened."""
    yield from folder.manifest.overrides.notes
    for event in folder.ledger.journal:
        if sentence := _event_sentence(event, folder.manifest.standing):
            yield sentence
    if missing := format1.missing_cells(folder):
        yield (
            f"Release 0.1.0 left {counted(missing, 'cell')} unfinished that today's parser would have steered another"
            " way. They count as missing data, and were not drawn again."
        )
    yield from _server_sentences(folder.ledger.provenance)
    for participant in folder.plan.participants:
        model = participant.model
        ignored = [key for key in model.request if key in model.service.ignores]
        if model.api == "chat" and ignored:
            yield f"{participant.name}: {model.provider} is documented to ignore {listing(ignored)}."
    for _, text in folder.shortfalls():
        yield f"{text}."


def _event_sentence(event: Event, standing: str) -> str | None:
    day = event.at[:10]
    match event:
        case Deviation() | Demoted():
            return event.text
        case Moved():
            return f"Provider {event.provider} moved during the run, from {event.before} to {event.after}."
        case Peeked():
            done = f"{event.finished:,} of {event.planned:,} cells finished"
            return f"Interim results were looked at on {day}, with {done}."
        case Closed():
            left = counted(event.unfinished, "cell")
            return f"The run was closed on {day} with {left} unfinished, which count as failed."
        case Reanalysed():
            return (
                f"The analysis was changed on {day}, after replies existed. The labels are still those of the"
                f" first analysis ({standing}); the changed one is shown apart, as {event.folder}."
            )
    return None


def _server_sentences(provenance: Provenance) -> Iterator[str]:
    for (kind, participant), count in sorted(provenance.oddities.items()):
        yield f"{_name(participant)}: {_ODDITIES[kind].format(_replies(count))}"
    for participant, seen in sorted(provenance.resolved.items()):
        if len(seen) > 1:
            versions = listing(f"{model} ({_replies(count)})" for model, count in sorted(seen.items()))
            yield f"{_name(participant)}: the resolved model changed during the run: {versions}."


def _name(participant: ParticipantKey) -> str:
    role, name = participant
    return name if role == "subject" else f"{name} ({role})"


def _replies(count: int) -> str:
    return counted(count, "reply", "replies")
