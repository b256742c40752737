"""Keeps spend under --max-cost by reserving the most that each call could cost before it is sent."""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict

from resbench.engine.recorder import Recorder
from resbench.providers.calls import Call, Pause
from resbench.providers.prices import Price
from resbench.store.spend import NANO
from resbench.text import dollars

_UNLIMITED_OUTPUT = 128_000
_MESSAGE_OVERHEAD = 16  # tokens of role markers, generously


class Budget:
    def __init__(self, recorder: Recorder, cap: float) -> None:
        self._recorder, self._ledger, self._cap = recorder, recorder.folder.ledger, cap
        self._open: Counter[str] = Counter()  # calls in flight, by model
        self._settled = asyncio.Event()
        # A server may count tokens that we do not send. Until a model has replied, its calls go one at a time.
        self._replied: set[str] = set()
        self._surcharge: defaultdict[str, float] = defaultdict(float)
        self._surcharge.update((event["model"], event["amount"]) for event in self._ledger.events_of("surcharge"))

    def bound(self, call: Call, price: Price) -> float:
        """No token is shorter than a byte."""
        read = sum(len(each.text.encode(errors="replace")) + _MESSAGE_OVERHEAD for each in call.messages)
        read += sum(each.reply.output_tokens or 0 for each in call.messages if each.reply)  # hidden reasoning
        most = price.at_most(read, call.model.output_limit or _UNLIMITED_OUTPUT)
        return round(most + self._surcharge[call.model.name], 9)

    def fits(self, amount: float) -> bool:
        return (
            self._ledger.spend.total.nanodollars + self._ledger.spend.unsettled + round(amount * NANO)
            <= self._cap * NANO
        )

    async def reserve(self, call: Call, price: Price) -> float:
        name = call.model.name
        while not self.fits(amount := self.bound(call, price)) or (self._open[name] and name not in self._replied):
            if not self._open.total():
                raise self.exhausted(call, amount)
            self._settled.clear()
            await self._settled.wait()
        # On disk first: after `kill -9`, a call that was in flight still counts against the cap.
        self._recorder.log("reserve", reserve=amount)
        self._open[name] += 1
        return amount

    def settle(self, call: Call, reserved: float, cost: float | None, replied: bool) -> None:
        name = call.model.name
        self._open[name] -= 1
        self._settled.set()
        if replied:
            self._replied.add(name)
        if cost and cost > reserved:
            self._surcharge[name] += 2 * (cost - reserved)
            self._recorder.log("surcharge", model=name, amount=self._surcharge[name])

    def exhausted(self, call: Call, amount: float) -> Pause:
        spent, unseen = self._ledger.spend.total.nanodollars / NANO, self._ledger.spend.unsettled / NANO
        held = f" and {dollars(unseen)} held for calls whose bill was never seen" if unseen else ""
        hint = "" if call.model.output_limit else ", or give the protocol's `request` an output limit"
        return Pause(
            "cost",
            f"the next call could cost {dollars(amount)}, and with {dollars(spent)} spent{held}"
            f" that could pass the cap of {dollars(self._cap)}",
            f"raise --max-cost{hint}",
        )
