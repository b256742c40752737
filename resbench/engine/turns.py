"""Takes one cell through its turns. This is the only retry layer."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Mapping
from functools import partial

from resbench.engine.doubts import Doubt, Doubts, Spell
from resbench.engine.fidelity import inspect_reply
from resbench.engine.health import Health
from resbench.engine.lane import Lane
from resbench.engine.recorder import Recorder
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell
from resbench.protocol.presentation import Turn
from resbench.providers.calls import next_call
from resbench.text import Json

LaneKey = tuple[bool, str]  # whether it is a judge, and its name

_PARENT_WAITS = (0.2, 1.0)  # Azure may take a moment to find a response that it has just given


class CellRunner:
    def __init__(self, recorder: Recorder, lanes: Mapping[LaneKey, Lane], doubts: Doubts) -> None:
        self._recorder, self._ledger, self._lanes, self._doubts = recorder, recorder.folder.ledger, lanes, doubts
        self.health = {lane: Health(lane) for lane in lanes.values()}

    def lane(self, cell: Cell, turn: Turn) -> Lane:
        return self._lanes[turn.judge is not None, self._ledger.plan.speaker(cell, turn).name]

    async def run(self, cell: Cell) -> bool:
        """Goes on from the turn that the cell had reached. False if it was set aside."""
        while not self._ledger.is_finished(cell):
            conversation = self._ledger.conversation(cell)
            assert conversation.pending
            turn = conversation.pending.turn
            lane = self.lane(cell, turn)
            if self._ledger.is_held(cell, turn):
                self._doubts.set_aside(Doubt(cell, turn, lane))
                return False
            doubt = await self._obtain(conversation, turn, lane)
            if doubt and not self._doubts.give_up(doubt):
                return False
        return True

    async def _obtain(self, conversation: Conversation, turn: Turn, lane: Lane) -> Doubt | None:
        """Records a reply, or returns the failure that used up the attempts."""
        cell, health, call = conversation.cell, self.health[lane], next_call(conversation)
        allowed = conversation.plan.protocol.attempts - conversation.tries
        failures, outages, parent_waits = 0, health.outages, iter(_PARENT_WAITS)
        spell: Spell | None = None

        def write(fields: Json) -> None:
            if call.model.chains and not call.parent and len(call.messages) > 2:
                fields["resent"] = True
            self._recorder.record(cell, {"turn": turn.name, **fields})

        while True:
            await health.until_up()
            attempt = await lane.send(call, write, partial(inspect_reply, lane, call))
            if (failure := attempt.failure) is None:
                return None
            if not lane.endpoint:  # no outage is possible in this process
                return Doubt(cell, turn, lane, failure)
            if failure.kind == "parent_missing":
                if wait := next(parent_waits, None):
                    await asyncio.sleep(wait)
                else:
                    call = next_call(conversation, resend=True)
                continue
            if failure.kind != "unreachable":
                now = time.monotonic()
                spell = spell._replace(last_failed=now) if spell else Spell(attempt.sent_at, now, now)
                failures = failures + 1 if failure.kind == "transient" else allowed
            # The last attempt counts only between two test calls that succeed.
            if failure.kind == "unreachable" or failures >= allowed - 1:
                await health.check(chained=call.parent is not None)
            if health.outages != outages and not failure.is_about_content:
                failures, outages, spell = 0, health.outages, None
            if failures >= allowed:
                return Doubt(cell, turn, lane, failure, None if failure.is_about_content else spell)
            await asyncio.sleep(attempt.retry_after or 0.1 * 3 ** min(failures, 4))
