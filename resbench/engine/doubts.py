"""Cells whose failure or truncation may not be their own, set aside until other cells show whose it is."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from resbench.engine.lane import Lane
from resbench.engine.recorder import Recorder
from resbench.plan.plan import Cell
from resbench.protocol.presentation import Turn
from resbench.providers.calls import Failure
from resbench.store.replies import ModelTurn as Station
from resbench.text import counted

_MOST_TRUNCATED = 20  # these are paid for
_MOST_FAILED = 200
_STREAK = 5  # this many cells failing with no reply between them looks like an outage that test calls get past


class Spell(NamedTuple):
    """When a turn's failed attempts were made, on the monotonic clock."""

    first_sent: float
    first_failed: float
    last_failed: float


class Doubt(NamedTuple):
    cell: Cell
    turn: Turn
    lane: Lane
    failure: Failure | None = None  # None: truncated
    spell: Spell | None = None  # None where no outage could explain the failure

    @property
    def station(self) -> Station:
        return Station(self.cell.model, self.turn.number)

    @property
    def failed_alone(self) -> bool:
        """No call that was sent in the same spell got a reply."""
        return self.spell is not None and not self.lane.answered_between(self.spell.first_sent, self.spell.last_failed)


class Doubts:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._ledger = recorder, recorder.folder.ledger
        self._waiting: defaultdict[int, list[Doubt]] = defaultdict(list)  # by subject
        self._outage_ended: defaultdict[Lane, float] = defaultdict(lambda: -math.inf)
        self.hopeless: set[int] = set()  # subjects that get no new cell until a doubt is settled

    def give_up(self, doubt: Doubt) -> bool:
        """Records the turn as an error, if other calls have shown that the fault is its own. Else sets it aside."""
        spell = doubt.spell
        is_own = spell is None or doubt.lane.answered_between(spell.first_failed, spell.last_failed)
        if is_own and self._is_settled(doubt) and not self._met_outage(doubt):
            self._record_error(doubt)
            return True
        self.set_aside(doubt)
        return False

    def set_aside(self, doubt: Doubt) -> None:
        waiting = self._waiting[doubt.cell.model]
        waiting.append(doubt)
        if len(waiting) >= _MOST_FAILED or len(self._ledger.replies.held.get(doubt.station, ())) >= _MOST_TRUNCATED:
            self.hopeless.add(doubt.cell.model)

    def resolve(self) -> list[Cell]:
        """Settles what a reply has since answered. Returns the cells that are no longer set aside."""
        freed = []
        for subject, waiting in self._waiting.items():
            if not (settled := [doubt for doubt in waiting if self._is_settled(doubt)]):
                continue
            if _is_outage(waiting):
                self._outage_ended.update({doubt.lane: time.monotonic() for doubt in settled})
            waiting[:] = [doubt for doubt in waiting if not self._is_settled(doubt)]
            self.hopeless.discard(subject)
            freed += self._release(settled)
        return freed

    def untried_conditions(self, subject: int) -> set[int]:
        """Where a cell might yet get through, if the order put one troubled condition first."""
        waiting, layouts = self._waiting[subject], self._ledger.plan.rendering.layouts
        turns = {doubt.turn for doubt in waiting}
        with_turn = {
            index for index, each in enumerate(layouts) for steps in each for step in steps if step.turn in turns
        }
        return with_turn - {doubt.cell.condition for doubt in waiting}

    def conclude(self, subject: int) -> list[Cell]:
        """For when no reply is to come. A few stragglers failed on their own; more would fail every cell, and pause."""
        if not (waiting := self._waiting.pop(subject, [])):
            return []
        self.hopeless.discard(subject)
        plan = self._ledger.plan
        cells = len(plan.order) // len(plan.protocol.models)  # not a shard's: it must end as the whole run would
        truncated = [doubt for doubt in waiting if doubt.failure is None]
        stations = {doubt.station: doubt for doubt in truncated}.values()
        if len(truncated) >= min(_STREAK, cells):
            count = sum(map(self._void, stations))
            raise truncated[0].lane.pause(
                "truncated",
                f"its first {counted(count, 'reply', 'replies')} to turn '{truncated[0].turn.name}' all came truncated",
                "raise the output limit in `request`, or lower the reasoning effort",
            )
        unproven = [doubt for doubt in waiting if doubt.failure and doubt.station not in self._ledger.replies.proven]
        are_blocked = all(doubt.failure and doubt.failure.kind == "blocked" for doubt in unproven)
        if len(unproven) >= min(_MOST_FAILED if are_blocked else _STREAK, cells) or _is_outage(waiting):
            last = (unproven or waiting)[-1]
            raise last.lane.pause(
                "failing",
                f"{counted(len(waiting), 'cell')} failed with no reply between,"
                f" the last at turn '{last.turn.name}': {last.failure}",
                "mend the cause, or end the run with `resbench report RUN --close`",
            )
        for doubt in stations:
            self._recorder.record(doubt.cell, {"turn": doubt.turn.name, "status": "kept"})
        return self._release(waiting)

    def _release(self, doubts: Sequence[Doubt]) -> list[Cell]:
        """A cell may go on even after an error: with `retries.invalid`, its earlier reply then counts."""
        for doubt in doubts:
            if doubt.failure and not self._met_outage(doubt):
                self._record_error(doubt)
        return [doubt.cell for doubt in doubts]

    def _is_settled(self, doubt: Doubt) -> bool:
        proven = self._ledger.replies.proven
        if doubt.failure and doubt.failure.kind == "blocked":
            return any(subject == doubt.cell.model for subject, _ in proven)
        return doubt.station in proven and (doubt.spell is None or doubt.lane.last_answered >= doubt.spell.first_failed)

    def _met_outage(self, doubt: Doubt) -> bool:
        return doubt.spell is not None and doubt.spell.first_sent < self._outage_ended[doubt.lane]

    def _void(self, doubt: Doubt) -> int:
        held = dict(self._ledger.replies.held[doubt.station])
        for number, record in held.items():
            fields = {"turn": doubt.turn.name, "status": "void", "usage": record.usage, "cost": record.cost}
            self._recorder.record(self._ledger.plan.cell(number), fields)
        return len(held)

    def _record_error(self, doubt: Doubt) -> None:
        self._recorder.record(doubt.cell, {"turn": doubt.turn.name, "status": "error", "reason": str(doubt.failure)})


def _is_outage(doubts: Sequence[Doubt]) -> bool:
    return sum(doubt.failed_alone for doubt in doubts) >= _STREAK
