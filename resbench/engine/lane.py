"""The way to one model: every call, probes included, is paced, budgeted, timed and recorded here."""

from __future__ import annotations

import asyncio
import math
import random
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from resbench.engine.budget import Budget
from resbench.engine.control import Control
from resbench.engine.pacing import Pacer
from resbench.engine.recorder import Recorder
from resbench.engine.settings import Settings
from resbench.model_spec import ModelSpec
from resbench.providers.calls import Attempt, Call, Failure, Pause, Provider
from resbench.providers.endpoints import Endpoint
from resbench.providers.prices import Price
from resbench.providers.wire import request_body
from resbench.text import Json, utc_now

Inspector = Callable[[Attempt], Failure | None]


@dataclass
class Shared:
    """What all the lanes of a run have in common."""

    control: Control
    recorder: Recorder
    budget: Budget | None
    settings: Settings
    notice: Callable[[str], None]


def cost_of(attempt: Attempt, price: Price | None) -> float | None:
    if attempt.usage:
        return price.of(attempt.usage) if price else None
    is_free = price is not None and not (price.input or price.output)
    return 0 if is_free or (attempt.failure and not attempt.failure.maybe_billed) else None


class Lane:
    def __init__(
        self,
        model: ModelSpec,
        provider: Provider,
        endpoint: Endpoint | None,
        price: Price | None,
        pacer: Pacer,
        shared: Shared,
    ) -> None:
        self.model, self.provider, self.endpoint, self.price = model, provider, endpoint, price
        self.pacer, self.shared = pacer, shared
        self.counts_tokens = endpoint is not None and endpoint.is_openai  # a probe finds out for the others
        self.echoes_parent = True
        self._budget = shared.budget if price and (price.input or price.output) else None
        self._timeout = shared.settings.timeout_for(model)
        self.last_answered = -math.inf  # when the latest study call that got a reply began
        self._answered: deque[float] = deque(maxlen=4096)  # and when the last few began
        self._has_replied = False
        self._failing_since: float | None = None

    def answered_between(self, start: float, end: float) -> bool:
        """Whether a study call that was sent in this time got a reply."""
        return self.last_answered >= start and any(start <= sent <= end for sent in reversed(self._answered))

    async def send(
        self, call: Call, write: Callable[[Json], None], inspect: Inspector | None = None, may_fail: bool = False
    ) -> Attempt:
        """Waits out rate limits, and raises a pause for what would fail every cell."""
        request, delay = request_body(call), 0.05
        while True:
            attempt = await self._attempt(call, request, write, inspect)
            failure = attempt.failure
            if failure and failure.kind == "fatal" and not may_fail:
                raise self.pause(failure.cause, str(failure), failure.fix)
            self.shared.control.check()
            if failure is None:
                self._has_replied, self._failing_since = True, None
                return attempt
            self._lose_patience(call, failure, attempt.retry_after or 0)
            if failure.kind != "rate_limit":
                return attempt
            if not attempt.retry_after:  # with one, the pacer holds every call
                await asyncio.sleep(delay * random.uniform(0.5, 1))
                delay = min(2 * delay, 10)

    async def probe(self, call: Call, may_fail: bool = False) -> Attempt:
        log = partial(self.shared.recorder.log, "probe", model=self.model.name)
        return await self.send(call, lambda fields: log(**fields), may_fail=may_fail)

    def pause(self, cause: str, message: str, fix: str) -> Pause:
        where = f" at {self.endpoint.base_url}" if self.endpoint else ""
        return Pause(cause, f"{self.model.name}{where}: {message}", fix)

    async def _attempt(
        self, call: Call, request: Json, write: Callable[[Json], None], inspect: Inspector | None
    ) -> Attempt:
        control, task, reserved, attempt, cost = self.shared.control, asyncio.current_task(), None, None, None
        await self.pacer.enter()
        try:
            if self._budget and self.price:
                reserved = await self._budget.reserve(call, self.price)
            control.check()
            control.in_flight.add(task)
            at, started = utc_now(), time.monotonic()
            attempt = await self._within_time(call, request)
            attempt.sent_at, seconds = started, round(time.monotonic() - started, 3)
            self.pacer.learn(attempt)
            if inspect and not attempt.failure and (failure := inspect(attempt)):
                attempt.status, attempt.failure = "failed", failure
            if call.step and not attempt.failure:
                self.last_answered = max(self.last_answered, started)
                self._answered.append(started)
            cost = cost_of(attempt, self.price)
            fields = {**attempt.for_record(), "cost": cost, "at": at, "seconds": seconds, "request": request}
            write(fields if reserved is None else {**fields, "reserved": reserved})
            return attempt
        finally:
            control.in_flight.discard(task)
            self.pacer.leave()
            if self._budget and reserved is not None:
                self._budget.settle(call, reserved, cost, replied=attempt is not None and not attempt.failure)

    async def _within_time(self, call: Call, request: Json) -> Attempt:
        try:
            async with asyncio.timeout(self._timeout):
                return await self.provider.send(call, request)
        except TimeoutError:
            return Attempt.failed(Failure("transient", f"no reply within {self._timeout:g} seconds", maybe_billed=True))

    def _lose_patience(self, call: Call, failure: Failure, asked_to_wait: float) -> None:
        if not failure.may_pass:
            return
        now, patience = time.monotonic(), self.shared.settings.patience
        if self._failing_since is None:
            self._failing_since = now
        if call.step and failure.kind != "rate_limit" and asked_to_wait <= patience:
            return  # it may be the cell's own failure; a test call will tell
        if not self._has_replied and failure.kind != "rate_limit":
            patience = min(patience, 2 if failure.kind == "unreachable" else 30)  # more likely a wrong address
        if now - self._failing_since > patience or asked_to_wait > self.shared.settings.patience:
            cause = "rate_limit" if failure.kind == "rate_limit" else "outage"
            waited = f"no call has succeeded for {now - self._failing_since:.0f} seconds"
            if asked_to_wait > patience:
                waited = f"the server asks for a wait of {asked_to_wait:.0f} seconds"
            fix = "try again later" if cause == "rate_limit" else "check the address and that the server is up"
            raise self.pause(cause, f"{waited}: {failure}", fix)
