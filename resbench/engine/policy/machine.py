"""The state machine: an event goes in, and an action comes out."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from msgspec import Struct, structs

from resbench.adapters import Failure
from resbench.engine.policy.actions import PROCEED, Action, CheckHealth, Retry, Stop
from resbench.engine.policy.deferral import DeferredCells, FailedCall
from resbench.engine.policy.events import (
    BatchEnded,
    BatchRequestFailed,
    CallAnswered,
    CallFailed,
    CellsDrained,
    Event,
    HealthConfirmed,
    PendingCall,
    ProbeAnswered,
    ProbeFailed,
    ReplyHeld,
)
from resbench.engine.policy.servers import ServerState
from resbench.store.records import ParticipantKey
from resbench.store.replies import ModelTurn

_PARENT_WAITS = (0.2, 1.0)  # Azure may take a moment to find a response that it has just given
_BATCH_OUTAGE = 10  # more lines than this failing, with no reply in their batch


class _Attempts(Struct):
    """The failures of a cell's pending call."""

    outages: int  # the server's count when these attempts began
    allowed: int = 1
    used: int = 0
    failed: FailedCall | None = None
    retry_after: float | None = None
    rate_limits: int = 0
    is_limit_tested: bool = False  # a test call was made when its rate limit had lasted too long
    parent_misses: int = 0


class FailurePolicy:
    """Decides what follows each reply and each failure. It is the only layer that retries.

    A failure that may pass is tried again. One that is a cell's own makes that cell an error. One that would fail
    every cell pauses the run, and never uses up an attempt.
    """

    def __init__(
        self,
        participants: Iterable[ParticipantKey],
        models: int,
        cells_per_model: int,
        patience: float,
        proven: Collection[ModelTurn] = (),
        failed_before: Collection[int] = (),
    ) -> None:
        self._servers = {key: ServerState(key, patience) for key in participants}
        self._failed_before = failed_before
        self._attempts: dict[int, _Attempts] = {}  # by the cell's number
        self.deferred: list[DeferredCells] = []  # by model
        for model in range(models):
            turns = [each.turn for each in proven if each.model == model]
            self.deferred.append(DeferredCells(cells_per_model, turns, failed_before))

    def handle(self, event: Event) -> Action:
        """Takes in an event, and returns what to do about it."""
        match event:
            case CallAnswered():
                self._note_reply(event.call, event.sent)
                return self.deferred[event.call.cell.model].answered(event.call.turn, event.sent)
            case ReplyHeld():
                if event.sent is not None:
                    self._note_reply(event.call, event.sent)
                return self.deferred[event.call.cell.model].hold(event.call)
            case CallFailed():
                return self._call_failed(event)
            case HealthConfirmed():
                return self._retry_or_end(event.call)
            case ProbeAnswered():
                self._servers[event.participant].note_reply()
                return PROCEED
            case ProbeFailed():
                return self._servers[event.participant].probe_failed(event)
            case BatchEnded():
                return self._stop_for_lines(event) or self._servers[event.participant].batch_ended(event)
            case BatchRequestFailed():
                return self._servers[event.participant].batch_request_failed(event)
            case CellsDrained():
                return self.deferred[event.model].drained()

    def is_down(self, participant: ParticipantKey) -> bool:
        """Whether the latest test call to a participant failed, with no reply since."""
        return self._servers[participant].is_down

    def _note_reply(self, call: PendingCall, sent: float) -> None:
        self._servers[call.participant].note_reply(sent)
        self._attempts.pop(call.cell.number, None)

    def _call_failed(self, event: CallFailed) -> Action:
        failure = _in_the_study(event.failure)
        event = structs.replace(event, failure=failure)
        server = self._servers[event.call.participant]
        if event.in_batch and not failure.was_tried:
            return Retry(0)
        attempts = self._attempts.setdefault(event.call.cell.number, _Attempts(server.outages))
        if failure.kind == "rate_limit":
            return self._rate_limited(event, attempts)
        if stop := server.stop_for(failure):
            return stop
        if failure.kind == "parent_missing":
            attempts.parent_misses += 1
            if attempts.parent_misses > len(_PARENT_WAITS):
                return Retry(0, resend=True)
            return Retry(_PARENT_WAITS[attempts.parent_misses - 1])
        attempts.allowed = max(event.attempts, 1)
        attempts.retry_after = failure.retry_after
        if failure.kind == "unreachable":
            return CheckHealth()
        _count_attempt(attempts, event, server)
        if attempts.used >= attempts.allowed - 1:  # the last attempt counts only between two test calls that succeed
            return CheckHealth()
        return self._retry_or_end(event.call)

    def _rate_limited(self, event: CallFailed, attempts: _Attempts) -> Action:
        """Most services refuse a prompt that is larger than a minute's tokens with their ordinary rate limit."""
        server = self._servers[event.call.participant]
        attempts.rate_limits += 1
        action = server.stop_for(event.failure) or server.rate_limited(event, attempts.rate_limits)
        if not isinstance(action, Stop):
            return action
        if not attempts.is_limit_tested:
            attempts.is_limit_tested = True
            server.is_limit_in_doubt = True
            return CheckHealth()
        del self._attempts[event.call.cell.number]
        return self.deferred[event.call.cell.model].exhausted(_first_failure(event, server))

    def _retry_or_end(self, call: PendingCall) -> Action:
        attempts = self._attempts[call.cell.number]
        outages = self._servers[call.participant].outages
        is_about_content = attempts.failed is not None and attempts.failed.failure.is_about_content
        if outages != attempts.outages and not is_about_content:
            attempts.outages = outages
            attempts.used = 0
            attempts.failed = None
        if attempts.failed and attempts.used >= attempts.allowed:
            del self._attempts[call.cell.number]
            return self.deferred[call.cell.model].exhausted(attempts.failed)
        backoff = 0.1 * 3 ** min(attempts.used, 4)
        return Retry(attempts.retry_after or backoff)

    def _stop_for_lines(self, event: BatchEnded) -> Stop | None:
        """The pause for a line that would fail every cell, or for many that failed with no reply beside them."""
        first_failures = []
        for call, failure in event.failures:
            if _in_the_study(failure).kind == "fatal":
                return self._servers[event.participant].stop_for(failure)
            is_known = call.cell.number in self._attempts or call.cell.number in self._failed_before
            if failure.kind == "transient" and not is_known:
                first_failures.append((call.cell.number, failure))
        if event.replies or len(first_failures) <= _BATCH_OUTAGE:
            return None
        message = f"a whole batch failed: {first_failures[0][1]}"
        cells = tuple(number for number, _ in first_failures)
        return Stop(event.participant, "outage", message, "try again later", cells)


def _in_the_study(failure: Failure) -> Failure:
    """A firewall or a moderator may deny one prompt. Access is denied for all only if a test call is denied too."""
    if failure.cause == "access":
        return replace(failure, kind="transient")
    return failure


def _first_failure(event: CallFailed, server: ServerState) -> FailedCall:
    return FailedCall(event.call, server, event.failure, event.sent, event.now, event.now, event.answered_in_a_repeat)


def _count_attempt(attempts: _Attempts, event: CallFailed, server: ServerState) -> None:
    if attempts.failed is None:
        attempts.failed = _first_failure(event, server)
    attempts.failed.failure = event.failure
    attempts.failed.last_failed = event.now
    if event.failure.may_pass:
        attempts.used += 1
    else:
        attempts.used = attempts.allowed
