"""Records what a batch gave, and passes its failures to the failure policy."""

from __future__ import annotations

import time

from resbench.engine.batch.jobs import BatchJobs
from resbench.engine.batch.open_cells import OpenCells
from resbench.engine.cells import ActiveCell
from resbench.engine.client import ModelClient
from resbench.engine.outcome import Outcome
from resbench.engine.policy.actions import Defer, ShrinkBatches, Stop
from resbench.engine.policy.events import BatchEnded, PendingCall
from resbench.engine.runner import CellRunner
from resbench.providers.base import content_of
from resbench.providers.batch.base import Batch, BatchApi
from resbench.providers.prices import cost_of, price_of
from resbench.providers.requests import next_call
from resbench.store.events import BatchIntent
from resbench.text import utc_now


def line_name(active: ActiveCell) -> str:
    """The name of the request for a cell's pending call. No other call of the run has it."""
    return f"{active.cell.number}-{active.conversation.call_key.replace('/', '-')}"


def _cell_number(name: str) -> int:
    return int(name.partition("-")[0])


class BatchCollector:
    """Collects one participant's batches."""

    def __init__(
        self, client: ModelClient, api: BatchApi, jobs: BatchJobs, runner: CellRunner, cells: OpenCells
    ) -> None:
        self.queue_limit: int | None = None  # the most requests that the account may have waiting
        self._client = client
        self._api = api
        self._jobs = jobs
        self._runner = runner
        self._cells = cells
        self._price = price_of(client.model, batch=True)

    async def collect(self, intent: BatchIntent) -> None:
        """Waits for a batch, and records each line that is not recorded yet."""
        sent = time.monotonic()
        results = await self._jobs.results(intent)
        if results is None:
            return
        batch, lines = results
        ended = time.monotonic()
        failed: list[tuple[PendingCall, Outcome]] = []
        replies = 0
        unspent = 0.0
        for name, reserved in intent.lines.items():
            active = self._cells.get(_cell_number(name))
            pending = active and active.pending_call()
            if not active or not pending or line_name(active) != name:
                replies += 1  # recorded before a restart
                continue
            if name not in lines:
                unspent += reserved
                continue
            outcome = self._read(active, lines[name], batch, sent, ended)
            await self._runner.inspectors[self._client.key].calibrate_for(outcome.call)
            if self._record(active, pending, outcome, reserved):
                replies += 1
                continue
            failed.append((pending, outcome))
            if outcome.cost is not None:
                unspent += reserved
        self._jobs.close(intent, batch.status, unspent)
        await self._review(batch, len(intent.lines), replies, failed)

    def _read(self, active: ActiveCell, line: bytes, batch: Batch, sent: float, ended: float) -> Outcome:
        call = next_call(active.conversation)
        body = call.body()
        attempt = self._api.read(call, line)
        return Outcome(
            call=call,
            body=body,
            content=content_of(body),
            result=attempt.result,
            request_id=attempt.request_id,
            cost=cost_of(attempt.result, self._price),
            reserved=None,
            at=utc_now(),
            sent=sent,
            ended=ended,
            batch=batch.id,
        )

    def _record(self, active: ActiveCell, pending: PendingCall, outcome: Outcome, reserved: float) -> bool:
        """Records a line, and returns whether it has a reply."""
        self._runner.inspect(pending, outcome, active.conversation.earlier_replies())
        # A failed line may be recorded again after a restart, so closing the batch frees its reservation, once.
        if reserved and outcome.failure is None:
            outcome.reserved = reserved
        has_moved_on = active.record_call(pending, outcome)
        if outcome.failure:
            return False
        self._runner.note_reply(pending, outcome.sent, has_moved_on)
        if not has_moved_on:
            self._cells.remove(active.cell.number)
        return True

    async def _review(self, batch: Batch, size: int, replies: int, failed: list[tuple[PendingCall, Outcome]]) -> None:
        """Tells the failure policy of the batch and then of each failed line, and does what it decides."""
        failures = tuple((pending, outcome.failure) for pending, outcome in failed if outcome.failure)
        event = BatchEnded(self._client.key, batch.id, batch.status, size, replies, failures, batch.error)
        match self._runner.context.policy.handle(event):
            case Stop() as stop:
                raise self._runner.pause_for(stop)
            case ShrinkBatches(size=smaller):
                self.queue_limit = min(smaller, self.queue_limit or smaller)
        for pending, outcome in failed:
            action = await self._runner.decide(self._cells[pending.cell.number], pending, outcome)
            if isinstance(action, Defer):
                self._cells.remove(pending.cell.number)
