"""The untyped names of the ledger, until their last users have moved to the typed ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Shard
from resbench.protocol.presentation import Turn
from resbench.store.encoding import encode_line
from resbench.store.events import Event, decode_event
from resbench.store.journal import Journal
from resbench.store.provenance import Provenance
from resbench.store.records import Record, decode_record
from resbench.store.replies import RecordedReplies
from resbench.text import Json


def as_record(record: Record | Json) -> Record:
    return decode_record(encode_line(record)) if isinstance(record, dict) else record


def as_event(event: Event | Json) -> Event:
    return decode_event(encode_line(event)) if isinstance(event, dict) else event


class OldLedger:
    replies: RecordedReplies
    provenance: Provenance
    journal: Journal

    @property
    def events(self) -> list[Json]:
        return [msgspec.json.decode(encode_line(event)) for event in self.journal]

    def events_of(self, kind: str) -> list[Json]:
        return [event for event in self.events if event["event"] == kind]

    @property
    def resolved(self) -> dict[str, Counter[str]]:
        return {name: seen for (_, name), seen in self.provenance.resolved.items()}

    @property
    def oddities(self) -> dict[tuple[Any, str], int]:
        return {(kind, name): count for (kind, (_, name)), count in self.provenance.oddities.items()}

    @property
    def last_call(self) -> str:
        return self.provenance.last_call

    def conversation(self, cell: Cell) -> Conversation:
        return self.replies.conversation(cell)

    def is_finished(self, cell: Cell) -> bool:
        return self.replies.is_finished(cell)

    def unfinished(self, shard: Shard | None) -> Iterator[Cell]:
        return self.replies.unfinished(shard)

    def is_held(self, cell: Cell, turn: Turn) -> bool:
        return self.replies.is_held(cell, turn)

    def open_batches(self) -> list[Json]:
        return [msgspec.json.decode(encode_line(event)) for event in self.journal.open_batches()]
