"""A cell that is under way, and the records that it adds."""

from __future__ import annotations

from typing import Any, Protocol

from resbench.adapters import ModelRequest
from resbench.engine.outcome import Outcome
from resbench.engine.policy.events import PendingCall
from resbench.plan.plan import Cell
from resbench.plan.readings import Reply
from resbench.store.ledger import Ledger
from resbench.store.records import FORMAT, GivenUp, Kept, Record, ReplyRecord, Voided
from resbench.store.replies import reply_of
from resbench.store.requests import CellRequests
from resbench.transcript import Image


class RecordSink(Protocol):
    """What takes a cell's records."""

    ledger: Ledger

    def record(self, cell: Cell, record: Record) -> Reply | None:
        """Returns the reply that the record adds to the cell, if it adds one."""


class ActiveCell:
    """Keeps a cell's conversation in step with its records."""

    __slots__ = ("_names", "_recorder", "_requests", "cell", "conversation")

    def __init__(self, recorder: RecordSink, cell: Cell) -> None:
        self.cell = cell
        self.conversation = recorder.ledger.replies.conversation(cell)
        self._recorder = recorder
        self._names = recorder.ledger.plan.names(cell)
        self._requests = CellRequests()

    def pending_call(self) -> PendingCall | None:
        """The call to make next, or None if the cell has finished."""
        step = self.conversation.pending
        if step is None:
            return None
        speaker = self.conversation.speaker
        return PendingCall(self.cell, step.turn.number, step.turn.name, (speaker.role, speaker.name))

    @property
    def is_held(self) -> bool:
        """Whether the pending call has had a truncated reply that does not count yet."""
        step = self.conversation.pending
        return step is not None and self._recorder.ledger.replies.is_held(self.cell, step.turn)

    def record_call(self, call: PendingCall, outcome: Outcome, resent: bool = False) -> bool:
        """Records an attempt at the pending call. Returns whether the conversation has moved on."""
        conversation = self.conversation
        plan = conversation.plan
        record = outcome.as_record(self._place(call))
        record.retry = conversation.tries
        record.resent = resent
        self._requests.store(record, outcome.body, _images_in(outcome.call.request) if plan.images else ())
        if call.turn_name in plan.steering_turns and isinstance(record, ReplyRecord):
            record.reading = conversation.reading_to_store(reply_of(call.turn, record))
        reply = self._recorder.record(self.cell, record)
        if reply is None:
            return False
        conversation.add(reply)
        return True

    def give_up(self, call: PendingCall, reason: str) -> None:
        """Records the pending turn as an error."""
        reply = self._recorder.record(self.cell, GivenUp(**self._place(call), reason=reason))
        assert reply
        self.conversation.add(reply)

    def keep_truncated(self, call: PendingCall) -> None:
        """Lets the truncated replies to the pending turn count, in all of the model's cells."""
        self._recorder.record(self.cell, Kept(**self._place(call)))

    def void_truncated(self, call: PendingCall) -> None:
        """Withdraws the cell's truncated reply."""
        held = self._recorder.ledger.replies.held[call.model_turn][self.cell.number]
        self._recorder.record(self.cell, Voided(**self._place(call), usage=held.usage, cost=held.cost))

    def _place(self, call: PendingCall) -> dict[str, Any]:
        place = self._names | self.conversation.place
        place["format"] = FORMAT
        role, name = call.participant
        if role != "subject":
            place["role"] = role
            place["participant"] = name
        return place


def _images_in(request: ModelRequest) -> list[Image]:
    return [part for message in request.messages for part in message.parts if type(part) is Image]
