"""Gathers each cell's next call into batches, until no cell has one."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from resbench.engine.batch.collecting import BatchCollector, line_name
from resbench.engine.batch.jobs import BatchJobs
from resbench.engine.batch.open_cells import OpenCells
from resbench.engine.budget import CostCap, UnaskedLimit
from resbench.engine.client import ModelClient
from resbench.engine.policy.events import ReplyHeld
from resbench.engine.runner import CellRunner
from resbench.providers.base import content_of
from resbench.providers.prices import price_of
from resbench.providers.requests import next_call
from resbench.store.records import ParticipantKey
from resbench.text import counted

_SAMPLED_CELLS = 1000


class Waves:
    """Runs cells in waves. In each, every participant gets the calls that wait for it."""

    def __init__(self, todo: Sequence[int], runner: CellRunner) -> None:
        self._runner = runner
        plan = runner.recorder.ledger.plan
        self._models = len(plan.protocol.models)
        self._cells = OpenCells(runner.recorder, todo)
        submitting = asyncio.Lock()  # so that two models cannot count on the same room under the cap
        self._batchers = {
            key: _Batcher(client, runner, self._cells, submitting) for key, client in runner.clients.items()
        }

    async def run(self) -> None:
        """Runs waves until no cell has a call to make."""
        runner = self._runner
        runner.context.notify(f"This can take {counted(self._most_waves(), 'wave')} of batches, each of up to a day.")
        while True:
            waiting = self._waiting()
            if waiting and isinstance(runner.context.budget, UnaskedLimit):
                runner.context.budget.check()
            waves = [batcher.run_wave(waiting.get(key, [])) for key, batcher in self._batchers.items()]
            has_worked = any(await runner.context.tasks.together(waves))
            if not has_worked and not runner.released:
                for model in range(self._models):
                    runner.conclude(model)
                if not runner.released:
                    return
            while runner.released:
                self._cells.reopen(runner.released.popleft().number)

    def _most_waves(self) -> int:
        """The most waves that the run may take, apart from retries, as far as a sample of the cells shows."""
        most = 0
        ledger = self._runner.recorder.ledger
        for cell in map(ledger.plan.cell, self._cells.numbers()[:_SAMPLED_CELLS]):
            calls = sum(each.most for each in ledger.plan.outline(cell).values())
            most = max(most, calls - ledger.replies.number_in(cell))
        return max(most, 1)

    def _waiting(self) -> dict[ParticipantKey, list[int]]:
        """The cells that have a call to make, by whom it is to."""
        waiting = defaultdict(list)
        for number in self._cells.numbers():
            active = self._cells[number]
            pending = active.pending_call()
            if pending is None:
                self._cells.remove(number)
                self._runner.finish(active.cell)
            elif active.is_held:
                self._cells.remove(number)
                self._runner.context.policy.handle(ReplyHeld(pending))
            else:
                waiting[pending.participant].append(number)
        return waiting


class _Batcher:
    """Submits and collects one participant's share of each wave."""

    def __init__(self, client: ModelClient, runner: CellRunner, cells: OpenCells, submitting: asyncio.Lock) -> None:
        api = client.provider.batches(client.model)
        assert api, "--batch is refused where there is none"
        self._client = client
        self._runner = runner
        self._api = api
        self._cells = cells
        self._submitting = submitting
        self._price = price_of(client.model, batch=True)
        self._jobs = BatchJobs(client, api, runner.recorder)
        self._collector = BatchCollector(client, api, self._jobs, runner, cells)

    async def run_wave(self, numbers: Sequence[int]) -> bool:
        """Collects the open batches, after submitting these cells' calls if none is open. False if there were none."""
        if not self._jobs.uncollected():
            async with self._submitting:
                await self._submit(numbers)
        intents = self._jobs.uncollected()
        for intent in intents:
            await self._collector.collect(intent)
        return bool(intents)

    async def _submit(self, numbers: Sequence[int]) -> None:
        """Submits as many batches as the service's limits call for, and as the cap allows."""
        budget = self._runner.context.budget
        inspector = self._runner.inspectors[self._client.key]
        queue_limit = self._collector.queue_limit
        contents: dict[str, bytes] = {}
        reserved: dict[str, float] = {}
        size = 0
        held = 0.0
        for number in numbers:
            active = self._cells[number]
            call = next_call(active.conversation)
            await inspector.calibrate_for(call)
            content = content_of(call.body())
            is_full = len(contents) == (queue_limit or self._api.max_requests)
            if contents and (is_full or size + len(content) > self._api.max_bytes):
                await self._jobs.submit(contents, reserved)
                if queue_limit:
                    return
                contents = {}
                reserved = {}
                size = 0
                held = 0.0
            bound = 0.0
            if isinstance(budget, CostCap):
                bound = budget.bound(self._client.key, call, active.conversation.earlier_replies(), self._price)
                if not budget.fits(held + bound):
                    if not contents and not self._runner.recorder.ledger.journal.open_batches():
                        raise budget.exhausted(call, bound)
                    break
            name = line_name(active)
            contents[name] = content
            reserved[name] = bound
            size += len(content)
            held += bound
        if contents:
            await self._jobs.submit(contents, reserved)
