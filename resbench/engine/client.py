"""The way to one participant's model. Every call, test calls included, is paced, budgeted and timed here."""

from __future__ import annotations

import asyncio
import logging
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from resbench.adapters import Failure, ModelResponse
from resbench.engine.budget import Budget
from resbench.engine.fixes import setting_fix, truncation_fix
from resbench.engine.options import RunOptions
from resbench.engine.outcome import Outcome
from resbench.engine.pacing import Pacer
from resbench.engine.policy.actions import Retry, Stop
from resbench.engine.policy.events import ProbeAnswered, ProbeFailed
from resbench.engine.policy.machine import FailurePolicy
from resbench.engine.tasks import Tasks
from resbench.engine.timeouts import Watchdog
from resbench.plan.participant import Participant
from resbench.plan.readings import Reply
from resbench.providers.base import Call, Pause, Provider, content_of
from resbench.providers.endpoints import Endpoint
from resbench.providers.prices import FREE, cost_of, price_of
from resbench.store.events import Event
from resbench.store.records import ParticipantKey
from resbench.text import Json, utc_now
from resbench.transcript import Message

logger = logging.getLogger(__name__)

_TIME_SLICE = 0.005  # seconds for which a model that answers at once may keep the event loop


@dataclass(frozen=True)
class SessionContext:
    """What the clients of a session share."""

    tasks: Tasks
    policy: FailurePolicy
    options: RunOptions
    budget: Budget | None
    log: Callable[[Event], None]
    notify: Callable[[str], None]
    has_one_participant: bool


@dataclass(frozen=True)
class Connection:
    """A provider and, unless it runs in this process, its address and the timer of its calls."""

    provider: Provider
    endpoint: Endpoint | None
    watchdog: Watchdog | None


class ModelClient:
    """Sends the calls of one participant."""

    def __init__(self, participant: Participant, connection: Connection, pacer: Pacer, context: SessionContext) -> None:
        self.participant = participant
        self.key: ParticipantKey = (participant.role, participant.name)
        self.model = participant.model
        self.provider = connection.provider
        self.endpoint = connection.endpoint
        self.pacer = pacer
        self.context = context
        self.price = price_of(self.model)
        self._watchdog = connection.watchdog
        self._budget = None if self.price == FREE else context.budget
        self._open: dict[object, float] = {}  # when each task's call was sent, oldest first
        self._slice_ends = 0.0

    @property
    def description(self) -> str:
        """The participant and its address, as a message names them."""
        who = self.participant.name
        if self.participant.role != "subject":
            who = f"{self.participant.role} {who}"
        return f"{who} at {self.endpoint.base_url}" if self.endpoint else who

    @property
    def oldest_open(self) -> float | None:
        """When the oldest call that is still in flight was sent."""
        return next(iter(self._open.values()), None)

    async def send(self, call: Call, earlier: Sequence[Reply] = ()) -> Outcome:
        """Makes a call once. The caller must record the outcome before it next awaits."""
        now = time.monotonic()
        if self._watchdog is None and now > self._slice_ends:
            await asyncio.sleep(0)
            self._slice_ends = time.monotonic() + _TIME_SLICE
        if not self.pacer.try_enter(now):
            await self.pacer.enter()
        try:
            if self._budget:
                return await self._send_within(self._budget, call, earlier)
            return await self._send_now(call)
        finally:
            self.pacer.leave()

    async def _send_within(self, budget: Budget, call: Call, earlier: Sequence[Reply]) -> Outcome:
        self.context.tasks.exit_if_stopping()
        reserved = await budget.reserve(self.key, call, earlier, self.price)
        outcome = await self._send_now(call)
        budget.settle(self.key, call, reserved, outcome.cost, replied=outcome.failure is None)
        if budget.is_on_disk:
            outcome.reserved = reserved
        return outcome

    async def _send_now(self, call: Call) -> Outcome:
        tasks = self.context.tasks
        tasks.exit_if_stopping()
        body = call.body()
        content = content_of(body)
        task = asyncio.current_task()
        at = utc_now()
        sent = time.monotonic()
        tasks.in_flight.add(task)
        self._open[task] = sent
        try:
            sending = self.provider.complete(call, content)
            if self._watchdog:
                sending = self._watchdog.watch(sending, self.context.options.time_limit(call.output_limit))
            attempt = await sending
        finally:
            tasks.in_flight.discard(task)
            del self._open[task]
        ended = time.monotonic()
        if self.endpoint:
            self.pacer.learn(attempt, sent, ended)
        cost = cost_of(attempt.result, self.price)
        return Outcome(call, body, content, attempt.result, attempt.request_id, cost, None, at, sent, ended)

    async def probe(self, call: Call, may_fail: bool = False) -> ModelResponse | Failure:
        """Makes a test call until it gets a reply, or raises `Pause`.

        It returns a failure for a parent that stays missing and, with `may_fail`, for anything but a rate limit.
        """
        first_sent = None
        count = 0
        while True:
            outcome = await self.send(call)
            self.context.log(outcome.as_probe(self.key))
            result = outcome.result
            logger.debug("test call to %s: %s", self.model.name, outcome.failure or "answered")
            self.context.tasks.exit_if_stopping()
            if isinstance(result, ModelResponse):
                self.context.policy.handle(ProbeAnswered(self.key))
                return result
            if may_fail and result.kind != "rate_limit":
                return result
            count += 1
            if first_sent is None or result.kind == "rate_limit":
                first_sent = outcome.sent
            is_chained = call.request.parent is not None
            event = ProbeFailed(
                self.key, result, first_sent, outcome.sent, outcome.ended, count, is_chained, self.oldest_open
            )
            match self.context.policy.handle(event):
                case Stop() as stop:
                    raise self.pause_for(stop)
                case Retry() as retry:
                    await self.wait(retry, result)
                case _:
                    return result

    async def ask(self, messages: Sequence[Message], settings: Json | None = None, **features: Any) -> ModelResponse:
        """The reply to a test call with no parent. `settings` are laid over the model's own."""
        call = Call.probe(self.model, messages, **features)
        if settings:
            call = replace(call, request=replace(call.request, settings=self.model.with_settings(settings)))
        response = await self.probe(call)
        assert isinstance(response, ModelResponse), "only a call with a parent comes back failed"
        return response

    async def wait(self, retry: Retry, failure: Failure) -> None:
        """Waits before a retry, a little longer at random, so that calls which failed together do not return so."""
        if retry.announce:
            self.context.notify(f"Waiting for {self.model.name}: {failure}")
        await asyncio.sleep(retry.delay * random.uniform(1, 1.25))

    def pause_for(self, stop: Stop) -> Pause:
        """The pause that the policy has decided on, with a fix that names this model's setting."""
        fix = stop.fix
        if stop.cause == "setting" and not fix:
            fix = setting_fix(self.model)
        elif stop.cause == "truncated":
            fix = truncation_fix(self.model)
        return self.pause(stop.cause, stop.message, fix)

    def pause(self, cause: str, message: str, fix: str) -> Pause:
        """A pause that says which model, at which address, it is about."""
        return Pause(cause, f"{self.description}: {message}", self.addressed(fix))

    def addressed(self, fix: str) -> str:
        """A fix whose --request changes this participant alone."""
        if self.context.has_one_participant:
            return fix
        return fix.replace("--request ", f"--request {self.model.name}:")
