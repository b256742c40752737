"""What a run's two logs add up to. A live run and a reopened one go through the same `add` and `add_event`."""

from __future__ import annotations

from resbench.model_spec import output_limit_of
from resbench.plan.plan import Cell, Plan, Shard
from resbench.plan.readings import Reply
from resbench.store.events import Event
from resbench.store.journal import Journal
from resbench.store.provenance import Provenance
from resbench.store.records import Failed, GivenUp, Kept, ParticipantKey, Record, ReplyRecord, Voided
from resbench.store.replies import ModelTurn, RecordedReplies
from resbench.store.spend import Spend


class Ledger:
    """Hands each record and event to the accounts that it concerns."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.replies = RecordedReplies(plan)
        self.spend = Spend()
        self.provenance = Provenance()
        self.journal = Journal()
        protocol = plan.protocol
        # A call's own settings may give it another output limit than its model's.
        self.reads_requests = protocol.presentation.has_call_settings
        self._turns = {turn.name: turn for turn in protocol.turns}
        self._output_limits = {(each.role, each.name): each.model.output_limit for each in plan.participants}

    def add(self, cell: Cell, record: Record) -> Reply | None:
        """Takes note of a record that is on disk. Returns the reply that it adds to the cell, if it adds one."""
        turn = self._turns[record.turn]
        match record:
            case ReplyRecord():
                participant = record.participant_key
                self.spend.add_call(record)
                self.provenance.add_reply(participant, record, self._output_limit(participant, record))
                return self.replies.add_reply(cell, turn, record)
            case Failed():
                self.spend.add_failure(record)
            case GivenUp():
                return self.replies.add_error(cell, turn, record)
            case Voided():
                self.replies.void(cell, turn, record)
                self.provenance.oddities["void", record.participant_key] += 1
            case Kept():
                self.replies.prove(ModelTurn(cell.model, turn.number))
        return None

    def _output_limit(self, participant: ParticipantKey, record: ReplyRecord) -> int | None:
        if self.reads_requests:
            return output_limit_of(record.request or {})
        return self._output_limits.get(participant)

    def add_event(self, event: Event) -> None:
        """Takes note of an event that is on disk."""
        self.spend.add_event(event)
        self.journal.add(event)

    @property
    def is_closed(self) -> bool:
        """Whether the run was ended with cells unfinished."""
        return self.journal.is_closed

    @property
    def has_observations(self) -> bool:
        """Whether any reply has been drawn, or may have been in a batch."""
        return not self.replies.is_empty or bool(self.journal.open_batches())

    def has_ended(self, shard: Shard | None) -> bool:
        """Whether the run, or this shard of it, has no call left to make."""
        return self.is_closed or next(self.replies.unfinished(shard), None) is None
