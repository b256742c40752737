"""What a run's calls have used and cost."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from resbench.store.events import BatchDone, BatchIntent, Event, Probe, Reserved
from resbench.store.records import CallRecord, Failed, Voided

NANO = 10**9  # money is summed in whole nanodollars, so that the order of calls cannot change a total


def nanodollars(amount: float) -> int:
    """An amount in USD as a whole number."""
    return round(amount * NANO)


@dataclass(slots=True)
class Totals:
    """The tokens and cost of some calls."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    nanodollars: int = 0
    unpriced: int = 0  # calls whose cost is unknown

    def add(self, call: CallRecord | Probe | Voided, sign: int = 1) -> None:
        """Counts one call, or with a sign of -1 takes it out again."""
        self.calls += sign
        if usage := call.usage:
            self.input_tokens += sign * usage.input
            self.output_tokens += sign * usage.output
        if call.cost is None:
            self.unpriced += sign
        elif call.cost:
            self.nanodollars += sign * nanodollars(call.cost)

    @property
    def cost(self) -> float | None:
        """In USD, or None if that of any call is unknown."""
        return None if self.unpriced else self.nanodollars / NANO


class Spend:
    """Every billed call of a run, whether or not its reply counts, and the money that is held for others."""

    def __init__(self) -> None:
        self.total = Totals()  # test calls included
        self.probes = Totals()
        self.unsettled = 0  # nanodollars held for calls whose bill has not been seen
        self.failures: Counter[str] = Counter()  # the study's failed calls, by kind

    def add_call(self, call: CallRecord | Probe) -> None:
        """Counts a call's bill, and frees the money that was held for it."""
        if call.usage or call.status != Failed.status:
            self.total.add(call)
        if call.reserved is not None and call.cost is not None:
            self.unsettled -= nanodollars(call.reserved)

    def add_failure(self, record: Failed) -> None:
        """Counts a failed call of the study."""
        self.failures[record.failure.kind] += 1
        self.add_call(record)

    def add_event(self, event: Event) -> None:
        """Counts a test call or a reservation. Other events cost nothing."""
        if isinstance(event, Reserved | BatchIntent | BatchDone):
            self.unsettled += nanodollars(event.reserve)
        elif isinstance(event, Probe):
            self.add_call(event)
            if event.status != Failed.status:
                self.probes.add(event)
