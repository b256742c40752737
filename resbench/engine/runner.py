"""Makes a cell's calls, tells the failure policy what came of each, and does what it decides."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Sequence

from resbench.adapters import ModelResponse
from resbench.engine.cells import ActiveCell
from resbench.engine.client import ModelClient, SessionContext
from resbench.engine.connections import Clients
from resbench.engine.health import HealthCheck
from resbench.engine.inspection import Inspector
from resbench.engine.outcome import Outcome
from resbench.engine.policy.actions import Action, CheckHealth, Defer, GiveUp, Release, Retry, Stop, Suspend
from resbench.engine.policy.events import (
    CallAnswered,
    CallFailed,
    CellsDrained,
    HealthConfirmed,
    PendingCall,
    ReplyHeld,
)
from resbench.engine.probes import Prober
from resbench.engine.progress import ProgressMeter
from resbench.engine.recorder import Recorder
from resbench.plan.plan import Cell
from resbench.plan.readings import Reply
from resbench.providers.base import Pause
from resbench.providers.requests import next_call
from resbench.store.events import CellsFailing
from resbench.store.records import ParticipantKey

logger = logging.getLogger(__name__)


class CellRunner:
    """Takes cells through their conversations. The scheduler and the batch waves both work through it."""

    def __init__(
        self,
        recorder: Recorder,
        clients: Clients,
        probers: dict[ParticipantKey, Prober],
        context: SessionContext,
        meter: ProgressMeter,
    ) -> None:
        self.recorder = recorder
        self.clients = clients
        self.context = context
        turns = recorder.ledger.plan.protocol.turns
        self.inspectors = {key: Inspector(client, probers[key], turns) for key, client in clients.items()}
        self.released: deque[Cell] = deque()  # deferred cells that may run again
        self.suspended: dict[int, Pause] = {}  # by the model whose cells have stopped
        self._plan = recorder.ledger.plan
        self._replies = recorder.ledger.replies
        self._policy = context.policy
        self._meter = meter
        self._health = {key: HealthCheck(client) for key, client in clients.items()}

    async def run(self, cell: Cell) -> None:
        """Goes on from the call that the cell had reached, until it finishes or is deferred."""
        active = ActiveCell(self.recorder, cell)
        while pending := active.pending_call():
            if active.is_held:
                self._policy.handle(ReplyHeld(pending))
                return
            if not await self._obtain_reply(active, pending):
                return
        self.finish(cell)

    def finish(self, cell: Cell) -> None:
        """Takes note of a cell whose conversation has ended."""
        self._replies.mark_finished(cell)
        self._meter.count_cell()

    async def _obtain_reply(self, active: ActiveCell, pending: PendingCall) -> bool:
        """Calls until the turn has a reply or an error. Returns False if the cell is deferred instead."""
        client = self.clients[pending.participant]
        health = self._health[pending.participant]
        inspector = self.inspectors[pending.participant]
        call = next_call(active.conversation)
        earlier = active.conversation.earlier_replies() if client.endpoint else ()
        await inspector.calibrate_for(call)
        while True:
            if health.is_down:
                await health.until_up()
            outcome = await client.send(call, earlier)
            self.inspect(pending, outcome, earlier)
            resent = bool(earlier) and call.model.chains and call.request.parent is None
            has_moved_on = active.record_call(pending, outcome, resent)
            self.context.tasks.exit_if_stopping()
            failure = outcome.failure
            if failure is None:
                self.note_reply(pending, outcome.sent, has_moved_on)
                return has_moved_on
            action = await self.decide(active, pending, outcome)
            if not isinstance(action, Retry):
                return not isinstance(action, Defer)
            if action.resend:
                call = next_call(active.conversation, resend=True)
            await client.wait(action, failure)

    def inspect(self, pending: PendingCall, outcome: Outcome, earlier: Sequence[Reply]) -> None:
        """Marks an outcome whose reply the server gave unfaithfully."""
        call = outcome.call
        if isinstance(outcome.result, ModelResponse):
            outcome.fault = self.inspectors[pending.participant].fault_in(call, outcome.result, earlier)
        if logger.isEnabledFor(logging.DEBUG):
            where = self._plan.describe(pending.cell)
            logger.debug("%s, turn %s: %s", where, pending.turn_name, outcome.failure or "answered")

    def note_reply(self, pending: PendingCall, sent: float, counts: bool) -> None:
        """Tells the policy of a reply, which may explain cells that are deferred."""
        if not counts:
            self._policy.handle(ReplyHeld(pending, sent))
            return
        action = self._policy.handle(CallAnswered(pending, sent))
        if isinstance(action, Release):
            self._release(action)
        self._meter.update()

    async def decide(self, active: ActiveCell, pending: PendingCall, outcome: Outcome) -> Action:
        """What follows a failure: `Retry`, `Defer`, or a `GiveUp` that is recorded. Raises `Pause` for a stop."""
        client = self.clients[pending.participant]
        action = self._policy.handle(self._describe_failure(active, pending, outcome, client))
        if isinstance(action, CheckHealth):
            chained = outcome.call.request.parent is not None
            await self._health[pending.participant].confirm(outcome.ended, chained)
            action = self._policy.handle(HealthConfirmed(pending))
        logger.info("%s: %s; next: %s", self._plan.describe(pending.cell), outcome.failure, type(action).__name__)
        if isinstance(action, Stop):
            raise self.pause_for(action)
        if isinstance(action, GiveUp):
            active.give_up(pending, str(action.failure))
        return action

    def conclude(self, model: int) -> None:
        """Settles a model's deferred cells when none of its cells can run."""
        action = self._policy.handle(CellsDrained(model))
        if isinstance(action, Release):
            self._release(action)
        elif isinstance(action, Suspend):
            for call in action.voided:
                ActiveCell(self.recorder, call.cell).void_truncated(call)
            self.suspended[model] = self.pause_for(action.stop)
            logger.info("suspended: %s", self.suspended[model])

    def pause_for(self, stop: Stop) -> Pause:
        """The pause for a stop, whose failing cells are noted in the journal."""
        if stop.failing:
            self.recorder.log(CellsFailing(cells=list(stop.failing)))
        return self.clients[stop.participant].pause_for(stop)

    def _release(self, release: Release) -> None:
        for error in release.errors:
            ActiveCell(self.recorder, error.call.cell).give_up(error.call, str(error.failure))
        for call in release.kept:
            ActiveCell(self.recorder, call.cell).keep_truncated(call)
        self.released.extend(release.cells)

    def _describe_failure(
        self, active: ActiveCell, pending: PendingCall, outcome: Outcome, client: ModelClient
    ) -> CallFailed:
        failure = outcome.failure
        assert failure
        return CallFailed(
            pending,
            failure,
            outcome.sent,
            outcome.ended,
            attempts=self._plan.protocol.attempts - active.conversation.tries,
            oldest_open=client.oldest_open,
            answered_in_a_repeat=failure.was_tried and self._is_answered_in_a_repeat(pending),
            in_batch=outcome.batch is not None,
        )

    def _is_answered_in_a_repeat(self, pending: PendingCall) -> bool:
        cell = pending.cell
        reached = self._replies.number_in(cell)
        for repeat in range(1, self._plan.protocol.repeats + 1):
            other = self._plan.cell_at(cell.model, cell.condition, cell.scenario, repeat)
            if self._replies.number_in(other) > reached and self._replies[other.number][reached].status != "error":
                return True
        return False
