"""Plays a large rehearsal in workers. A simulated model never fails or waits, so its cells need no scheduler."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial

from resbench import workers
from resbench.engine.cells import ActiveCell
from resbench.engine.outcome import Outcome
from resbench.engine.runner import CellRunner
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Reply
from resbench.providers.base import content_of
from resbench.providers.prices import FREE, cost_of
from resbench.providers.requests import next_call
from resbench.providers.simulated import simulate
from resbench.store.encoding import encode_line
from resbench.store.ledger import Ledger
from resbench.store.records import Record, ReplyRecord, decode_record
from resbench.store.replies import reply_of
from resbench.text import utc_now

_CHUNK = 50  # cells

Played = list[tuple[int, list[bytes]]]  # the number of each of some cells, and its new records as JSON


def is_large_rehearsal(plan: Plan, todo: Sequence[int]) -> bool:
    """Whether these cells are many, and only simulated models answer in them."""
    return len(todo) >= workers.LARGE and all(each.model.provider == "simulated" for each in plan.participants)


def playing(ledger: Ledger, todo: Sequence[int]) -> AbstractContextManager[Iterator[Played]]:
    """Starts to play these cells. Enter it before any thread starts, or there can be no workers."""
    parts = [todo[part.start : part.stop] for part in workers.chunks(len(todo), _CHUNK)]
    return workers.in_workers(partial(_play, ledger), parts, len(todo))


async def record_played(played: Iterator[Played], runner: CellRunner) -> None:
    """Adds the cells to the run, in the planned order."""
    recorder = runner.recorder
    for cells in played:
        await asyncio.sleep(0)  # so that a signal or the deadline can stop it
        for number, lines in cells:
            cell = recorder.ledger.plan.cell(number)
            for line in lines:
                recorder.record(cell, decode_record(line), line)
            runner.finish(cell)
            runner.context.tasks.exit_if_stopping()


def _play(ledger: Ledger, numbers: Sequence[int]) -> Played:
    played = []
    for number in numbers:
        draft = _Draft(ledger)
        active = ActiveCell(draft, ledger.plan.cell(number))
        while pending := active.pending_call():
            draft.turn = pending.turn
            call = next_call(active.conversation)
            body = call.body()
            content = content_of(body)
            response = simulate(call, content)
            now = time.monotonic()
            cost = cost_of(response, FREE)
            active.record_call(pending, Outcome(call, body, content, response, None, cost, None, utc_now(), now, now))
        played.append((number, draft.lines))
    return played


class _Draft:
    """Stands in for the recorder, and keeps one cell's records for it."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.lines: list[bytes] = []
        self.turn = 0  # that of the pending call

    def record(self, cell: Cell, record: Record) -> Reply:
        assert isinstance(record, ReplyRecord), "a simulated model always replies"
        self.lines.append(encode_line(record))
        return reply_of(self.turn, record)
