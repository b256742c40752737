"""What a run's replies show about the models and servers that gave them."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Literal

from resbench.store.records import ParticipantKey, ReplyRecord

# The history had to be resent; a truncated reply was withdrawn; a reply ran past the output limit.
Oddity = Literal["resent", "void", "over_limit"]


class Provenance:
    """Counts of replies, for each participant."""

    def __init__(self) -> None:
        self.resolved: defaultdict[ParticipantKey, Counter[str]] = defaultdict(Counter)  # by the model that answered
        self.hosts: defaultdict[ParticipantKey, Counter[str]] = defaultdict(Counter)  # by where a router sent them
        self.oddities: Counter[tuple[Oddity, ParticipantKey]] = Counter()
        self.last_call = ""  # when the latest reply was asked for

    def add_reply(self, participant: ParticipantKey, record: ReplyRecord, output_limit: int | None) -> None:
        """Counts one reply, of a participant with this limit."""
        if record.at > self.last_call:
            self.last_call = record.at
        if record.resolved_model:
            self.resolved[participant][record.resolved_model] += 1
        if record.host:
            self.hosts[participant][record.host] += 1
        if record.resent:
            self.oddities["resent", participant] += 1
        if output_limit and record.usage and record.usage.output > output_limit:
            self.oddities["over_limit", participant] += 1
