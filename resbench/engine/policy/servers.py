"""What the failure policy knows of the server behind one participant, and how long it waits for it."""

from __future__ import annotations

import math
from collections import deque

from resbench.adapters import Failure
from resbench.adapters.errors import RESEND
from resbench.engine.policy.actions import PROCEED, Action, Retry, ShrinkBatches, Stop
from resbench.engine.policy.events import BatchEnded, BatchRequestFailed, CallFailed, ProbeFailed
from resbench.store.records import ParticipantKey

# Before a server's first reply, a failure more likely means a wrong address than an outage.
_FIRST_PATIENCE = {"unreachable": 2.0, "transient": 30.0}
_FEWEST_REFUSALS = 3
_PARENT_TRIES = 5
_ANNOUNCED_FAILURE = 5
_MOST_IDLE_BATCHES = 3


def _backoff(count: int, longest: float) -> float:
    """The wait after the `count`th failure in a row."""
    return min(0.05 * 2.0 ** min(count, 20), longest)


class ServerState:
    """The recent history of the calls to one participant."""

    def __init__(self, participant: ParticipantKey, patience: float) -> None:
        self.is_down = False
        self.is_limit_in_doubt = False  # a lasting rate limit may be the fault of the prompts
        self.outages = 0  # test calls that failed
        self.outage_ended = -math.inf  # of one that test calls got past
        self.last_answered = -math.inf  # when the latest call of the study that got a reply was sent
        self._participant = participant
        self._patience = patience
        self._answered: deque[float] = deque(maxlen=4096)
        self._has_replied = False
        self._limited_since: float | None = None
        self._refusals = 0  # since then
        self._idle_batches = 0
        self._has_queue_limit = False

    def note_reply(self, sent: float | None = None) -> None:
        """Takes note of a reply. `sent` is given for a call of the study."""
        self.is_down = False
        self._has_replied = True
        if sent is not None or not self.is_limit_in_doubt:
            self._limited_since = None
        if sent is not None:
            self.is_limit_in_doubt = False
            self._answered.append(sent)
            if sent > self.last_answered:
                self.last_answered = sent

    def answered_between(self, start: float, end: float) -> bool:
        """Whether a call of the study that was sent in this time got a reply."""
        return self.last_answered >= start and any(start <= sent <= end for sent in reversed(self._answered))

    def stop_for(self, failure: Failure) -> Stop | None:
        """The pause for a failure that no wait within our patience can mend."""
        if failure.kind == "fatal":
            return Stop(self._participant, failure.cause, str(failure), failure.fix)
        if failure.may_pass and (wait := failure.retry_after or 0) > self._patience:
            cause = "rate_limit" if failure.kind == "rate_limit" else "outage"
            message = f"the server asks for a wait of {wait:.0f} seconds: {failure}"
            return Stop(self._participant, cause, message, "try again later")
        return None

    def rate_limited(self, event: CallFailed | ProbeFailed, count: int) -> Action:
        """Waits out a rate limit for as long as the server answers, or works on, other calls."""
        if self._limited_since is None or self._is_working(event):
            self._limited_since = event.now
            self._refusals = 0
        self._refusals += 1
        waited = event.now - self._limited_since
        if waited > self._patience and self._refusals >= _FEWEST_REFUSALS:
            message = f"no call has succeeded for {waited:.0f} seconds: {event.failure}"
            return Stop(self._participant, "rate_limit", message, "try again later")
        if event.failure.retry_after:
            return Retry(0)  # the pacer holds every call for that long
        return Retry(_backoff(count - 1, 10))

    def _is_working(self, event: CallFailed | ProbeFailed) -> bool:
        """Whether another call has been open far longer than a refusal takes."""
        if event.oldest_open is None:
            return False
        return event.now - event.oldest_open > max(self._patience / 10, 3 * (event.now - event.sent))

    def probe_failed(self, event: ProbeFailed) -> Action:
        """What follows a failed test call. It holds nothing of the study, so it is never a cell's fault."""
        failure = event.failure
        if stop := self.stop_for(failure):
            return stop
        if failure.kind == "rate_limit":
            return self.rate_limited(event, event.count)
        if failure.kind == "parent_missing":
            return Retry(_backoff(event.count, 5)) if event.count < _PARENT_TRIES else PROCEED
        if not failure.may_pass:
            message = f"even a test call is refused: {failure}"
            if event.is_chained:
                return Stop(self._participant, "chaining", message, RESEND)
            return Stop(self._participant, "setting", message, failure.fix)
        self.is_down = True
        self.outages += 1
        patience = self._patience
        if not self._has_replied:
            patience = min(patience, _FIRST_PATIENCE[failure.kind])
        waited = event.now - event.first_sent
        if waited > patience and event.count > 1:
            message = f"no call has succeeded for {waited:.0f} seconds: {failure}"
            return Stop(self._participant, "outage", message, "check the address and that the server is up")
        delay = max(_backoff(event.count, 5), failure.retry_after or 0)
        return Retry(delay, announce=event.count == _ANNOUNCED_FAILURE)

    def batch_request_failed(self, event: BatchRequestFailed) -> Action:
        """Repeats a request about a batch for as long as it may succeed, since it costs nothing."""
        failure = event.failure
        if failure.cause in ("key", "quota", "daily_limit"):
            return Stop(self._participant, failure.cause, str(failure), failure.fix)
        if not failure.may_pass:
            fix = "check that the provider has a Batch API, and still has the batch"
            return Stop(self._participant, "batch", str(failure), fix)
        if event.now - event.first_sent > self._patience:
            return Stop(self._participant, "outage", str(failure), "check that the server is up")
        return Retry(_backoff(event.count, 10))

    def batch_ended(self, event: BatchEnded) -> Action:
        """What follows from the way that a batch as a whole ended."""
        if event.status == "cancelled":
            message = f"batch {event.batch} was cancelled"
            return Stop(self._participant, "batch", message, "its finished requests are recorded")
        if event.status == "failed":
            return self._batch_failed(event)
        if event.replies or any(failure.was_tried for _, failure in event.failures):
            self._idle_batches = 0
        else:
            self._idle_batches += 1
        if self._idle_batches >= _MOST_IDLE_BATCHES:
            message = f"{_MOST_IDLE_BATCHES} batches in a row ended with no request run"
            return Stop(self._participant, "batch", message, "try again later")
        return PROCEED

    def _batch_failed(self, event: BatchEnded) -> Action:
        error = event.error or Failure("rejected", "no explanation")
        can_shrink = event.size > 1 or not self._has_queue_limit
        if error.code == "token_limit_exceeded" and can_shrink:
            self._has_queue_limit = True
            return ShrinkBatches(max(event.size // 2, 1))
        return Stop(self._participant, "batch", f"batch {event.batch} failed: {error}", error.fix or "mend the cause")
