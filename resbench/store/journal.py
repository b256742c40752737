"""What a run's journal says."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from resbench.store.events import BatchDone, BatchIntent, Closed, Event, Probe, Reserved

E = TypeVar("E", bound=Event)


class Journal:
    """A run's events, in order. Test calls and reservations are many and matter only as sums, so `Spend` has those."""

    def __init__(self) -> None:
        self._events: list[Event] = []

    def __iter__(self) -> Iterator[Event]:
        return iter(self._events)

    def add(self, event: Event) -> None:
        """Takes note of an event that is on disk."""
        if not isinstance(event, Probe | Reserved):
            self._events.append(event)

    def of(self, kind: type[E]) -> list[E]:
        """The events of one kind."""
        return [event for event in self._events if isinstance(event, kind)]

    @property
    def is_closed(self) -> bool:
        """Whether the run was ended with cells unfinished."""
        return bool(self.of(Closed))

    def open_batches(self) -> list[BatchIntent]:
        """The batches that may have been submitted and are not yet collected."""
        done = {event.file for event in self.of(BatchDone)}
        return [intent for intent in self.of(BatchIntent) if intent.file not in done]
