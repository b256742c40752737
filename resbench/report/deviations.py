"""Every way in which a run departed from its protocol, as sentences."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.adapters.services import service_of
from resbench.store.folder import RunFolder
from resbench.text import Json, counted, listing

_ODDITIES = {
    "resent": "for {} the server had forgotten the parent response, so the recorded conversation was resent.",
    "void": "{} came truncated before any came whole. They stay in the record, and do not count.",
    "over_limit": "{} ran past the output limit, so the server did not apply it.",
}


def deviations_of(folder: RunFolder) -> Iterator[str]:
    ledger = folder.ledger
    yield from folder.manifest.departures["notes"]
    yield from filter(None, (_event_sentence(event, folder.manifest.standing) for event in ledger.events))
    for (kind, name), count in sorted(ledger.oddities.items()):
        yield f"{name}: {_ODDITIES[kind].format(_replies(count))}"
    for name, seen in sorted(ledger.resolved.items()):
        if len(seen) > 1:
            versions = listing(f"{model} ({_replies(count)})" for model, count in sorted(seen.items()))
            yield f"{name}: the resolved model changed during the run: {versions}."
    for model in folder.plan.speakers:
        ignored = [key for key in model.request if key in service_of(model.provider).ignores]
        if model.api == "chat" and ignored:
            yield f"{model.name}: {model.provider} is documented to ignore {listing(ignored)}."
    yield from (f"{text}." for _, text in folder.shortfalls())


def _replies(count: int) -> str:
    return counted(count, "reply", "replies")


def _event_sentence(event: Json, standing: str) -> str | None:
    day = event["at"][:10]
    match event["event"]:
        case "deviation":
            return str(event["text"])
        case "moved":
            return f"Provider {event['provider']} moved during the run, from {event['before']} to {event['after']}."
        case "peek":
            done = f"{event['finished']:,} of {event['planned']:,} cells finished"
            return f"Interim results were looked at on {day}, with {done}."
        case "closed":
            left = counted(event["unfinished"], "cell")
            return f"The run was closed on {day} with {left} unfinished, which count as failed."
        case "reanalysis":
            return (
                f"The analysis was changed on {day}, after replies existed. The labels are still those of the"
                f" first analysis ({standing}); the changed one is shown apart, as {event['folder']}."
            )
    return None
