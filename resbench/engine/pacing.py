"""How many calls one model at one endpoint gets at a time, learnt from its headers and its 429s."""

from __future__ import annotations

import asyncio
import math
import time
from collections import deque

from resbench.adapters import Failure, Usage
from resbench.providers.base import Attempt

_LONGEST_HOLD = 60.0
_LONGEST_ROUND_TRIP = 5.0
_LONGEST_BACKOFF = 20.0


class Pacer:
    """A window of calls in flight, which grows with each reply and shrinks with refusals."""

    def __init__(self, first: int, most: int, patience: float = math.inf) -> None:
        self.window = min(first, most)
        self._size = float(self.window)
        self._most = most
        self._patience = patience  # a longer wait is not waited out
        self._allowed = most  # by the headers
        self._in_flight = 0
        self._resume_at = 0.0
        self._slowed_at = 0.0
        self._shut_out_at = 0.0
        self._halved_at = 0.0
        self._sent = 0  # since it last slowed
        self._refused = 0
        self._backoff = 0.0
        self._round_trip = 0.0  # of the latest reply
        self._tokens_per_call = 1.0
        self._waiters: deque[asyncio.Future[None]] = deque()

    def narrow_to(self, window: int) -> None:
        """Shrinks the window, which may then grow again."""
        self._size = min(self._size, window)
        self._fit_window()

    def try_enter(self, now: float) -> bool:
        """Takes a place in the window, if one is free and calls are not being held."""
        if now < self._resume_at or self._in_flight >= self.window:
            return False
        self._in_flight += 1
        self._sent += 1
        return True

    async def enter(self) -> None:
        """Waits for a place in the window."""
        while not self.try_enter(now := time.monotonic()):
            if now < self._resume_at:
                await asyncio.sleep(self._resume_at - now)
            else:
                self._waiters.append(asyncio.get_running_loop().create_future())
                await self._waiters[-1]

    def leave(self) -> None:
        """Gives a place back."""
        self._in_flight -= 1
        free = self.window - self._in_flight
        while self._waiters and free > 0:
            waiter = self._waiters.popleft()
            if not waiter.done():
                waiter.set_result(None)
                free -= 1

    def learn(self, attempt: Attempt, sent: float, now: float) -> None:
        """Adjusts the window to what came of a call."""
        result = attempt.result
        if not isinstance(result, Failure):
            self._speed_up(result.usage, sent, now)
        elif result.kind == "rate_limit" or result.http in (503, 529):
            if result.retry_after and result.retry_after <= self._patience:
                self._hold_until(now + result.retry_after)
            self._slow_down(sent, now)
        elif result.kind == "transient" and result.http is None and sent > self._halved_at:
            # A timeout or a broken connection is how a small server shows that its queue is full.
            self._halved_at = now
            self._size = max(self._size / 2, 1)
        if attempt.allowances:
            self._allowed = self._most
        for unit, remaining, reset_seconds in attempt.allowances:
            calls = remaining if unit == "requests" else int(remaining / self._tokens_per_call)
            self._allowed = min(self._allowed, calls)
            if calls == 0:
                self._hold_until(now + min(reset_seconds, _LONGEST_HOLD))
        self._fit_window()

    def _speed_up(self, usage: Usage | None, sent: float, now: float) -> None:
        self._round_trip = min(now - sent, _LONGEST_ROUND_TRIP)
        if sent > self._shut_out_at and sent > self._halved_at:  # an older reply is old news
            self._size = min(self._size + 0.5, self._most)
            self._backoff = 0.0
        if usage:
            self._tokens_per_call = max(0.9 * self._tokens_per_call, usage.input + usage.output, 1)

    def _slow_down(self, sent: float, now: float) -> None:
        if sent <= self._slowed_at:  # the calls of one burst bring the same news
            return
        self._refused += 1
        is_shut_out = self._refused >= 10 and self._refused > 0.75 * self._sent
        # Refusals come back sooner than replies. Slowing once in a round trip weighs the two fairly.
        if not is_shut_out and sent <= self._slowed_at + self._round_trip:
            return
        self._slowed_at = now
        self._sent = 0
        self._refused = 0
        if is_shut_out:
            self._shut_out_at = now
        floor = 1 if self._backoff else 4  # while some calls get through, a few at once is not too many
        share = 0.7 if is_shut_out or self._backoff else 0.85
        self._size = max(self._size * share, min(floor, self._size))
        self._backoff = min(max(2 * self._backoff, 0.05), _LONGEST_BACKOFF)
        self._hold_until(now + self._backoff)

    def _hold_until(self, moment: float) -> None:
        self._resume_at = max(self._resume_at, moment)

    def _fit_window(self) -> None:
        self.window = max(1, min(int(self._size), self._allowed))
