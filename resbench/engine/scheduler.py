"""Starts cells in the planned order, as fast as each model takes them."""

from __future__ import annotations

import asyncio
import math
from array import array
from collections import deque
from collections.abc import Sequence

from resbench.engine.pacing import Pacer
from resbench.engine.policy.deferral import DeferredCells
from resbench.engine.runner import CellRunner
from resbench.plan.plan import Cell, Plan


class _Queue:
    """The cells of one model that are still to start."""

    def __init__(self, model: int, pacer: Pacer, deferred: DeferredCells) -> None:
        self.model = model
        self.pacer = pacer
        self.deferred = deferred
        self.positions = array("i")  # in the list of cells to run
        self.next = 0
        self.running = 0
        self.released: deque[Cell] = deque()  # these go first
        self.tried_early: set[int] = set()  # conditions

    @property
    def has_cells(self) -> bool:
        return bool(self.released) or self.next < len(self.positions)

    @property
    def position(self) -> int:
        """Of its next cell."""
        return -1 if self.released else self.positions[self.next]

    @property
    def can_start(self) -> bool:
        return bool(self.released) or (self.next < len(self.positions) and not self.deferred.is_stalled)


class Scheduler:
    """Keeps as many of each model's cells running as its pacer allows, so that a slow model holds up no other."""

    def __init__(self, plan: Plan, todo: Sequence[int], runner: CellRunner, concurrency: int | None) -> None:
        self._plan = plan
        self._todo = todo
        self._runner = runner
        self._tasks = runner.context.tasks
        self._concurrency = concurrency
        self._running = 0
        self._idle = asyncio.Event()
        self._queues = []
        for number, model in enumerate(plan.protocol.models):
            pacer = runner.clients["subject", model.name].pacer
            self._queues.append(_Queue(number, pacer, runner.context.policy.deferred[number]))
        if len(self._queues) == 1:
            self._queues[0].positions.extend(range(len(todo)))
        else:
            for position, number in enumerate(todo):
                self._queues[plan.cell(number).model].positions.append(position)

    async def run(self) -> None:
        """Returns when no cell is running and none can start."""
        self._start_workers()
        await self._idle.wait()

    def _start_workers(self) -> None:
        while cell := self._take_cell():
            self._tasks.spawn(self._work(cell))
        if not self._running:
            self._idle.set()

    async def _work(self, cell: Cell | None) -> None:
        """Runs one cell after another, which is cheaper than a task for each."""
        while cell:
            await self._runner.run(cell)
            self._tasks.exit_if_stopping()
            self._end_cell(self._queues[cell.model])
            cell = self._take_cell()
            self._start_workers()

    def _take_cell(self) -> Cell | None:
        queue = self._next_queue()
        if queue is None:
            return None
        queue.running += 1
        self._running += 1
        if queue.released:
            return queue.released.popleft()
        queue.next += 1
        return self._plan.cell(self._todo[queue.positions[queue.next - 1]])

    def _next_queue(self) -> _Queue | None:
        """Of the models with room for another cell, the one whose next cell comes first in the plan."""
        share = math.inf
        if self._concurrency:
            if self._running >= self._concurrency:
                return None
            waiting = sum(queue.has_cells for queue in self._queues)
            share = math.ceil(self._concurrency / max(waiting, 1))  # so that a slow model cannot take every place
        first = None
        for queue in self._queues:
            has_room = queue.running < queue.pacer.window and queue.running < share
            if has_room and queue.can_start and (first is None or queue.position < first.position):
                first = queue
        return first

    def _end_cell(self, queue: _Queue) -> None:
        queue.running -= 1
        self._running -= 1
        self._requeue_released()
        if queue.running or queue.can_start or self._try_another_condition(queue):
            return
        self._runner.conclude(queue.model)
        self._requeue_released()
        if pause := self._runner.suspended.get(queue.model):
            queue.next = len(queue.positions)
            if self._running or any(each.has_cells for each in self._queues):
                self._runner.context.notify(f"{pause.message}. The other models go on.")

    def _requeue_released(self) -> None:
        released = self._runner.released
        while released:
            cell = released.popleft()
            self._queues[cell.model].released.append(cell)

    def _try_another_condition(self, queue: _Queue) -> bool:
        """Moves a cell forward, before a model is suspended for what may trouble one condition only."""
        tried = queue.deferred.conditions | queue.tried_early
        if len(tried) == len(self._plan.protocol.conditions):
            return False
        for index in range(queue.next, len(queue.positions)):
            cell = self._plan.cell(self._todo[queue.positions[index]])
            if cell.condition not in tried:
                del queue.positions[index]
                queue.tried_early.add(cell.condition)
                queue.released.append(cell)
                return True
        return False
