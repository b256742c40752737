"""Time limits that do not count the wait behind our own earlier calls."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Awaitable
from dataclasses import dataclass

from resbench.adapters import Failure
from resbench.providers.base import Attempt


@dataclass(slots=True, eq=False)
class _OpenCall:
    timeout: asyncio.Timeout
    limit: float
    sent: float
    replies_before: int


class Watchdog:
    """Ends the calls to one server that take too long.

    A server with one slot works through our calls in turn. So a call's time starts again with each reply that may
    have been ahead of it in the queue.
    """

    def __init__(self) -> None:
        self._open: set[_OpenCall] = set()
        self._longest_queue = 0
        self._replies = 0
        self._reply_times: deque[float] = deque(maxlen=16_384)
        self._timer: asyncio.TimerHandle | None = None

    async def watch(self, sending: Awaitable[Attempt], limit: float) -> Attempt:
        """The outcome of a call, which is a failure if it takes more than `limit` seconds."""
        call = _OpenCall(asyncio.timeout(None), limit, time.monotonic(), self._replies)
        self._longest_queue = max(self._longest_queue, len(self._open))
        self._open.add(call)
        if self._timer is None:
            self._look_again(limit)
        try:
            async with call.timeout:
                attempt = await sending
        except TimeoutError:
            return Attempt(Failure("transient", f"no reply within {limit:g} seconds", maybe_billed=True))
        finally:
            self._open.discard(call)
        if not isinstance(attempt.result, Failure):
            self._replies += 1
            self._reply_times.append(time.monotonic())
        return attempt

    def _look_again(self, limit: float) -> None:
        self._timer = asyncio.get_running_loop().call_later(min(limit / 10, 1), self._end_overdue)

    def _end_overdue(self) -> None:
        self._timer = None
        now = time.monotonic()
        for call in list(self._open):
            if now > self._started(call) + call.limit:
                self._open.discard(call)
                call.timeout.reschedule(0)
        if self._open:
            self._look_again(min(call.limit for call in self._open))

    def _started(self, call: _OpenCall) -> float:
        """The latest time at which the server may have begun the call. Its queue need not be strictly in order."""
        since = self._replies - call.replies_before
        ahead = min(since, 4 * self._longest_queue)
        age = since - ahead + 1  # of the last reply that was ahead, counted from the newest
        if ahead == 0 or age > len(self._reply_times):
            return call.sent
        return self._reply_times[-age]
