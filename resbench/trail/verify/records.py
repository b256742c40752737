"""Checks that each record is the call that its conversation was waiting for."""

from __future__ import annotations

from dataclasses import dataclass, field

from resbench import methods, version
from resbench.plan import readings
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell
from resbench.providers.base import content_of
from resbench.providers.requests import request_fault
from resbench.store.encoding import encode_line
from resbench.store.events import SessionStarted
from resbench.store.folder import RunFolder
from resbench.store.format1 import Reconciliation
from resbench.store.records import CallRecord, Kept, Record, Replied, ReplyRecord, Voided
from resbench.store.replies import reply_of
from resbench.store.requests import SentRequests, request_hash
from resbench.text import Json, counted
from resbench.trail.verify.findings import ALTERED, Findings, well_formed
from resbench.trail.verify.stencils import Stencils


@dataclass(frozen=True, slots=True)
class Complaint:
    """What is wrong with one record."""

    line: int
    cell: Cell
    text: str


@dataclass
class Replay:
    """What following every conversation through its records showed."""

    oldest: str  # the version of resbench that first stored readings
    complaints: list[Complaint] = field(default_factory=list)
    reread: int = 0  # replies whose stored reading a changed parser does not give


def replay_records(run: RunFolder) -> Replay:
    """Reads the run afresh, and so leaves its ledger alone."""
    folder = RunFolder(run.path, run.manifest, run.plan)
    folder.read_journal()
    checker = _RecordChecker(folder)
    with well_formed(lambda: folder.records.place(folder.records.count)):
        for cell, record in folder.stored_records():
            checker.add(cell, record)
    return checker.replay


def judge_replay(folder: RunFolder, replay: Replay, reconciliation: Reconciliation, findings: Findings) -> None:
    """A conversation of format 1 that today's parser would steer another way is unconfirmed, and not wrong."""
    excused = reconciliation.diverged if _reading_has_changed(folder, "0.1.0") else frozenset()
    for complaint in replay.complaints:
        if complaint.cell.number not in excused:
            message = f"{folder.plan.describe(complaint.cell)}: {complaint.text}"
            findings.problems.add(folder.records.place(complaint.line), message, ALTERED)
    if excused:
        findings.unconfirmed.append(
            f"Today's parser would have steered {counted(len(excused), 'conversation')} another way, so their requests"
            " were not compared with the plan. resbench 0.1.0 can confirm them."
        )
    if replay.reread:
        findings.unconfirmed.append(
            f"Today's parser reads {counted(replay.reread, 'reply', 'replies')} that steered a conversation"
            f" differently. resbench {replay.oldest} can confirm the stored readings."
        )
    if folder.manifest.standing == "imported":
        findings.unchecked.append("The replies were imported, so there is no record of what was sent.")
    else:
        where = " in the remaining conversations" if excused else ""
        findings.confirmed.append(f"Every recorded request{where} is what the plan renders.")


def _reading_has_changed(folder: RunFolder, since: str) -> bool:
    return bool(methods.since(since, readings.changes_used(folder.plan.protocol)))


class _RecordChecker:
    """Follows every unfinished conversation, record by record."""

    def __init__(self, folder: RunFolder) -> None:
        sessions = folder.ledger.journal.of(SessionStarted)
        self.replay = Replay(sessions[0].versions["resbench"] if sessions else version.__version__)
        self._folder = folder
        self._plan = folder.plan
        self._ledger = folder.ledger
        self._shard = folder.manifest.own_shard
        self._is_imported = folder.manifest.standing == "imported"
        self._reading_has_changed = _reading_has_changed(folder, self.replay.oldest)
        self._requests = SentRequests(folder.plan.images)
        self._stencils = Stencils(folder.plan) if Stencils.suits(folder.plan) else None
        self._turn_names = [turn.name for turn in folder.plan.protocol.turns]
        self._open: dict[int, tuple[Conversation, int]] = {}  # by the cell's number, with how many replies it has had

    def add(self, cell: Cell, record: Record) -> None:
        """Checks a record, and gives it to the ledger."""
        conversation = None
        if not isinstance(record, Voided | Kept):
            body = self._body_of(cell, record)
            if not self._fits_stencil(cell, record, body):
                conversation = self._conversation(cell)
                self._complain(cell, self._fault(conversation, record, body))
        reply = self._ledger.add(cell, record)
        if conversation is None or reply is None or conversation.pending is None:
            self._open.pop(cell.number, None)
            has_ended = self._plan.is_fixed and self._ledger.replies.number_in(cell) == len(self._turn_names)
        else:
            has_ended = self._go_on(conversation, reply)
        if has_ended and record.status != "truncated":  # which may yet be voided, and asked for again
            self._requests.forget(cell.number)

    def _body_of(self, cell: Cell, record: Record) -> Json | None:
        try:
            return self._requests.rebuild(cell.number, record) if isinstance(record, CallRecord) else None
        except ValueError:  # it repeats what no earlier request has
            return None

    def _fits_stencil(self, cell: Cell, record: Record, body: Json | None) -> bool:
        if self._stencils is None or body is None or type(record) is not Replied or record.reading or record.round:
            return False
        replies = self._ledger.replies
        earlier = replies[cell.number]
        expected = self._stencils.fill(cell, earlier)
        if expected is None or record.turn != self._turn_names[len(earlier)] or any(replies.held.values()):
            return False
        if self._shard and not self._plan.in_shard(cell, self._shard):
            return False
        return encode_line(body) == expected and (record.format == 1 or request_hash(expected) == record.request_hash)

    def _conversation(self, cell: Cell) -> Conversation:
        replies = self._ledger.replies
        conversation, count = self._open.get(cell.number, (None, 0))
        if conversation is None or count != replies.number_in(cell):  # a reply that was held back has begun to count
            return replies.conversation(cell)
        return conversation

    def _go_on(self, conversation: Conversation, reply: readings.Reply) -> bool:
        """Returns whether the conversation has ended."""
        number = conversation.cell.number
        conversation.add(reply)
        if conversation.pending is None:
            self._open.pop(number, None)
            return True
        self._open[number] = conversation, self._ledger.replies.number_in(conversation.cell)
        return False

    def _complain(self, cell: Cell, text: str | None) -> None:
        if text:
            self.replay.complaints.append(Complaint(self._folder.records.count, cell, text))

    def _fault(self, conversation: Conversation, record: Record, body: Json | None) -> str | None:
        cell = conversation.cell
        if self._shard and not self._plan.in_shard(cell, self._shard):
            return "it belongs to another shard"
        step = conversation.pending
        is_next = step and step.turn.name == record.turn and conversation.place.get("round") == record.round
        if not step or not is_next or self._ledger.replies.is_held(cell, step.turn):
            return f"turn '{record.turn}' is recorded twice, or out of order"
        if not isinstance(record, CallRecord):
            return None
        if body is None:
            return None if self._is_imported and record.request is None else "its request cannot be rebuilt"
        if part := request_fault(conversation, body, record.resent):
            return f"{part} is not what the plan renders"
        sent = content_of(body)
        if record.format > 1 and request_hash(sent) != record.request_hash:
            return "the request does not give its hash"
        if isinstance(record, ReplyRecord) and record.reading and not self._reads_alike(conversation, record):
            return "the stored reading is not what the reply gives"
        if self._stencils:
            self._stencils.learn(cell, self._ledger.replies[cell.number], sent)
        return None

    def _reads_alike(self, conversation: Conversation, record: ReplyRecord) -> bool:
        assert conversation.pending
        reply = reply_of(conversation.pending.turn.number, record)
        if conversation.reading_to_store(reply) == record.reading:
            return True
        self.replay.reread += self._reading_has_changed
        return self._reading_has_changed
