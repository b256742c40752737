"""Holds calls back so that spend stays within --max-cost, or near what nobody was asked about."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence

from resbench.engine.preflight import CONSENT
from resbench.engine.recorder import Recorder
from resbench.plan.readings import Reply
from resbench.providers.base import Call, Pause
from resbench.providers.prices import Price
from resbench.store.events import Reserved, Surcharge
from resbench.store.records import ParticipantKey
from resbench.store.spend import NANO, Spend, nanodollars
from resbench.text import compact_json, dollars
from resbench.transcript import Image, Part, ToolCall

_UNLIMITED_OUTPUT = 128_000
_MESSAGE_TOKENS = 16  # of role markers, generously
_TOOL_PROMPT_TOKENS = 600  # the instructions that a service adds when tools are offered
_IMAGE_TOKENS = 50_000  # the most that any listed model counts for one


def most_cost(call: Call, earlier: Sequence[Reply], price: Price) -> float:
    """The most that a call can cost after these replies. No token is shorter than a byte."""
    request = call.request
    read = _size(request.prefill)
    for message in request.messages:
        read += _MESSAGE_TOKENS + sum(map(_most_tokens, message.parts))
    for tool in request.tools:
        read += _size(tool.name + tool.description + compact_json(tool.parameters))
    if request.tools:
        read += _TOOL_PROMPT_TOKENS
    if request.response_schema:
        read += _size(compact_json(request.response_schema))
    read += sum(reply.output_tokens or 0 for reply in earlier)  # their hidden reasoning may be read again
    return price.at_most(read, call.output_limit or _UNLIMITED_OUTPUT)


def _most_tokens(part: Part) -> int:
    if isinstance(part, Image):
        return _IMAGE_TOKENS
    if isinstance(part, ToolCall):
        return _MESSAGE_TOKENS + _size(part.id + part.name + part.arguments)
    return _size(part.text)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


class Budget(ABC):
    """Sets money aside for each call before it is sent, and makes a call wait while there is too little."""

    is_on_disk: bool  # whether the journal has each reservation

    def __init__(self) -> None:
        self._open: Counter[ParticipantKey] = Counter()
        self._settled = asyncio.Event()

    @abstractmethod
    async def reserve(self, who: ParticipantKey, call: Call, earlier: Sequence[Reply], price: Price | None) -> float:
        """Returns the USD that it set aside. Raises `Pause` if no wait can make room."""

    @abstractmethod
    def settle(self, who: ParticipantKey, call: Call, reserved: float, cost: float | None, replied: bool) -> None:
        """Takes note of what a call cost, which is None if its bill was not seen."""

    async def _until_one_settles(self) -> None:
        self._settled.clear()
        await self._settled.wait()

    def _close(self, who: ParticipantKey) -> None:
        self._open[who] -= 1
        self._settled.set()


class CostCap(Budget):
    """Keeps a run's spend under a cap, by reserving the most that each call could cost."""

    is_on_disk = True

    def __init__(self, recorder: Recorder, cap: float) -> None:
        super().__init__()
        self._recorder = recorder
        self._spend = recorder.ledger.spend
        self._cap = cap
        # A server may count tokens that we do not send. Until a model has replied, its calls go one at a time.
        self._replied: set[ParticipantKey] = set()
        self._surcharges: defaultdict[ParticipantKey, float] = defaultdict(float)
        for event in recorder.ledger.journal.of(Surcharge):
            self._surcharges[event.role, event.model] = event.amount

    def bound(self, who: ParticipantKey, call: Call, earlier: Sequence[Reply], price: Price | None) -> float:
        """The USD to reserve for a call."""
        assert price, "a cap is refused where a price is unknown"
        return round(most_cost(call, earlier, price) + self._surcharges[who], 9)

    def fits(self, amount: float) -> bool:
        """Whether so much more can be reserved."""
        return self._spend.total.nanodollars + self._spend.unsettled + nanodollars(amount) <= self._cap * NANO

    async def reserve(self, who: ParticipantKey, call: Call, earlier: Sequence[Reply], price: Price | None) -> float:
        while True:
            amount = self.bound(who, call, earlier, price)
            if self.fits(amount) and (who in self._replied or not self._open[who]):
                break
            if not self._open.total():
                raise self.exhausted(call, amount)
            await self._until_one_settles()
        self._recorder.log(Reserved(reserve=amount))  # so that it counts against the cap even after `kill -9`
        self._open[who] += 1
        return amount

    def settle(self, who: ParticipantKey, call: Call, reserved: float, cost: float | None, replied: bool) -> None:
        self._close(who)
        if replied:
            self._replied.add(who)
        if cost and cost > reserved:
            self._surcharges[who] += 2 * (cost - reserved)
            role, name = who
            self._recorder.log(Surcharge(model=name, role=role, amount=self._surcharges[who]))

    def exhausted(self, call: Call, amount: float) -> Pause:
        """The pause for a call that does not fit."""
        used = f"{dollars(self._spend.total.nanodollars / NANO)} spent"
        if self._spend.unsettled:
            used += f" and {dollars(self._spend.unsettled / NANO)} held for calls whose bill was never seen"
        message = (
            f"the next call could cost {dollars(amount)},"
            f" and with {used} that could pass the cap of {dollars(self._cap)}"
        )
        fix = "raise --max-cost"
        if not call.output_limit:
            fix += ", or give the protocol's `request` an output limit"
        return Pause("cost", message, fix)


class UnaskedLimit(Budget):
    """Stops a session that nobody agreed to once it has cost a limit.

    Each call in flight is expected to cost as much as its turn's dearest so far, and its whole output limit besides.
    So the limit is passed by about one call, however many are sent at once.
    """

    is_on_disk = False

    def __init__(self, spend: Spend, limit: float) -> None:
        super().__init__()
        self._spend = spend
        self._spent_before = spend.total.nanodollars
        self._limit = limit
        self._expected = 0.0  # for the calls in flight
        self._dearest: dict[tuple[ParticipantKey, int], float] = {}  # by turn

    @property
    def _spent(self) -> float:
        return (self._spend.total.nanodollars - self._spent_before) / NANO

    def check(self) -> None:
        """Raises `Pause` if the limit has been passed."""
        if self._spent > self._limit:
            raise Pause("consent", f"it has cost {dollars(self._spent)}, far more than was estimated", CONSENT)

    async def reserve(self, who: ParticipantKey, call: Call, earlier: Sequence[Reply], price: Price | None) -> float:
        while True:
            self.check()
            amount = self._expected_cost(who, call, earlier, price)
            if self._spent + self._expected + amount <= self._limit or not self._open.total():
                break
            await self._until_one_settles()
        self._open[who] += 1
        self._expected += amount
        return amount

    def settle(self, who: ParticipantKey, call: Call, reserved: float, cost: float | None, replied: bool) -> None:
        self._close(who)
        self._expected -= reserved
        if replied and call.step and cost is not None:
            key = (who, call.step.turn.number)
            self._dearest[key] = max(cost, self._dearest.get(key, 0.0))

    def _expected_cost(self, who: ParticipantKey, call: Call, earlier: Sequence[Reply], price: Price | None) -> float:
        dearest = self._dearest.get((who, call.step.turn.number)) if call.step else None
        if price is None:
            return dearest or 0.0
        if dearest is None:
            return most_cost(call, earlier, price)
        return dearest + price.output * (call.output_limit or 0) / 1e6
