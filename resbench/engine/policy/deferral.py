"""Decides whether a failure or a truncation is a cell's own, from what happens to the model's other cells.

An error cell is missing data, so a cell becomes one only on evidence. Until there is some, it is deferred.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from msgspec import Struct

from resbench.adapters import Failure
from resbench.engine.policy.actions import PROCEED, Action, Defer, GiveUp, Release, Stop, Suspend
from resbench.engine.policy.events import PendingCall
from resbench.engine.policy.servers import ServerState
from resbench.text import counted

_STREAK = 5  # this many cells failing with no reply between them looks like an outage that test calls get past
_MOST_TRUNCATED = 20  # these are paid for
_MOST_FAILED = 200
_CLOSE = "end the run with `resbench report RUN --close`"


class FailedCall(Struct):
    """A call whose attempts have failed, and when they were made."""

    call: PendingCall
    server: ServerState
    failure: Failure
    first_sent: float
    first_failed: float
    last_failed: float
    answered_in_a_repeat: bool

    @property
    def failed_alone(self) -> bool:
        """Whether an outage could explain it: no call that was sent in the same time got a reply."""
        if self.failure.is_about_content:
            return False
        return not self.server.answered_between(self.first_sent, self.last_failed)

    @property
    def met_outage(self) -> bool:
        """Whether it began during an outage that has since ended."""
        return not self.failure.is_about_content and self.first_sent < self.server.outage_ended


class DeferredCells:
    """The deferred cells of one model."""

    def __init__(self, cells: int, proven: Collection[int], failed_before: Collection[int]) -> None:
        self._cells = cells  # in the whole run, since a shard must end as the whole run would
        self._proven = set(proven)  # the turns that have had a whole reply
        self._failed_before = failed_before  # cells that an earlier session paused for
        self._failed: list[FailedCall] = []
        self._truncated: list[PendingCall] = []
        self._retried: set[int] = set()  # cells that were run again after an outage
        self._bad_scenarios: set[int] = set()  # those with an error cell

    @property
    def is_stalled(self) -> bool:
        """Whether so many are deferred that no further cell should start."""
        return len(self._failed) >= _MOST_FAILED or len(self._truncated) >= _MOST_TRUNCATED

    @property
    def conditions(self) -> set[int]:
        """The conditions of the deferred cells."""
        calls = self._truncated + [each.call for each in self._failed]
        return {call.cell.condition for call in calls}

    def hold(self, call: PendingCall) -> Action:
        """Defers a cell whose truncated reply does not count yet."""
        self._truncated.append(call)
        return Defer()

    def exhausted(self, failed: FailedCall) -> Action:
        """Gives up a call that has had its attempts, if others got replies meanwhile. Otherwise defers its cell."""
        others_were_answered = failed.server.answered_between(failed.first_failed, failed.last_failed)
        is_own = failed.failure.is_about_content or others_were_answered
        if is_own and self._is_explained(failed) and not self._deserves_rerun(failed):
            return self._give_up(failed)
        self._failed.append(failed)
        return Defer()

    def answered(self, turn: int, sent: float) -> Action:
        """Releases the cells that a whole reply to this turn explains."""
        self._proven.add(turn)
        if not self._failed and not self._truncated:
            return PROCEED
        explained = [each for each in self._failed if self._is_explained(each)]
        counting = [call for call in self._truncated if call.turn == turn]
        if not explained and not counting:
            return PROCEED
        if len(self._signs_of_outage()) >= _STREAK:
            for each in explained:
                each.server.outage_ended = sent
        self._failed = [each for each in self._failed if not self._is_explained(each)]
        self._truncated = [call for call in self._truncated if call.turn != turn]
        return self._release(explained, counting)

    def drained(self) -> Action:
        """Settles the deferred cells when no reply is to come: a few failed on their own, but more mean all would."""
        if not self._failed and not self._truncated:
            return PROCEED
        action = self._suspend_for_truncation() or self._suspend_for_failures()
        if action is None:
            kept = {call.turn: call for call in self._truncated}
            self._proven.update(kept)
            action = self._release(self._failed, self._truncated, kept.values())
        self._failed = []
        self._truncated = []
        return action

    def _suspend_for_truncation(self) -> Action | None:
        if len(self._truncated) < min(_STREAK, self._cells):
            return None
        first = self._truncated[0]
        replies = counted(len(self._truncated), "reply", "replies")
        message = f"its first {replies} to turn '{first.turn_name}' all came truncated"
        return Suspend(Stop(first.participant, "truncated", message), tuple(self._truncated))

    def _suspend_for_failures(self) -> Action | None:
        unproven = [each for each in self._failed if each.call.turn not in self._proven]
        are_blocked = all(each.failure.kind == "blocked" for each in unproven)
        most_unproven = _MOST_FAILED if are_blocked else _STREAK
        if len(unproven) >= min(most_unproven, self._cells):
            return self._suspend(unproven[-1], f"mend the cause, or {_CLOSE}")
        if self._count_suspects() < _STREAK:
            return None
        if not self._are_few():
            return self._suspend(self._failed[-1], f"try again later, or {_CLOSE}")
        return self._suspend(self._failed[-1], "try again later; cells that fail again are then recorded as errors")

    def _suspend(self, last: FailedCall, fix: str) -> Action:
        message = (
            f"{counted(len(self._failed), 'cell')} failed with no reply between,"
            f" the last at turn '{last.call.turn_name}': {last.failure}"
        )
        cells = tuple(each.call.cell.number for each in self._failed)
        cause = "rate_limit" if last.failure.kind == "rate_limit" else "failing"
        return Suspend(Stop(last.call.participant, cause, message, fix, cells))

    def _count_suspects(self) -> int:
        """How many separate signs of an outage there are. Cells that only their scenario unites are one sign."""
        cells = 0
        scenarios = set()
        are_few = self._are_few()
        for each in self._signs_of_outage():
            if are_few and each.call.cell.number in self._failed_before:
                continue
            if each.answered_in_a_repeat or not are_few:
                cells += 1
            else:
                scenarios.add(each.call.cell.scenario)
        return cells + len(scenarios - self._bad_scenarios)

    def _are_few(self) -> bool:
        return 2 * len(self._failed) <= self._cells and not self.is_stalled

    def _signs_of_outage(self) -> list[FailedCall]:
        """Cells that failed alone. One that has failed again after being run again is no sign, unless rate-limited."""
        signs = []
        for each in self._failed:
            if each.failure.kind == "rate_limit" or (each.failed_alone and each.call.cell.number not in self._retried):
                signs.append(each)
        return signs

    def _is_explained(self, failed: FailedCall) -> bool:
        """Whether replies have shown that not every cell would fail in this way."""
        if failed.failure.kind == "blocked":
            return bool(self._proven)
        if failed.failure.kind == "rate_limit" and failed.call.cell.number in self._retried:
            return False  # a quota that is nearly used up lets short prompts through, so only their number can tell
        if failed.call.turn not in self._proven:
            return False
        return failed.failure.is_about_content or failed.server.last_answered >= failed.first_failed

    def _deserves_rerun(self, failed: FailedCall) -> bool:
        """Whether what it met may have ended: an outage or, the first time, a rate limit."""
        if failed.failure.kind == "rate_limit":
            return failed.call.cell.number not in self._retried
        return failed.met_outage

    def _release(
        self, failed: list[FailedCall], truncated: list[PendingCall], kept: Iterable[PendingCall] = ()
    ) -> Action:
        """Releases cells, even those with an error: with `retries.invalid`, an earlier reply then counts."""
        errors = []
        for each in failed:
            if self._deserves_rerun(each):
                self._retried.add(each.call.cell.number)
            else:
                errors.append(self._give_up(each))
        calls = [each.call for each in failed] + truncated
        return Release(tuple(call.cell for call in calls), tuple(errors), tuple(kept))

    def _give_up(self, failed: FailedCall) -> GiveUp:
        self._bad_scenarios.add(failed.call.cell.scenario)
        return GiveUp(failed.call, failed.failure)
