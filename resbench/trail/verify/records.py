"""Checks that each record is the call that its conversation was waiting for."""

from __future__ import annotations

from dataclasses import dataclass

from resbench import methods, version
from resbench.plan import readings
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell
from resbench.providers.base import content_of
from resbench.providers.requests import request_fault
from resbench.store.events import SessionStarted
from resbench.store.folder import RunFolder
from resbench.store.format1 import Format1Records
from resbench.store.records import CallRecord, Kept, Record, ReplyRecord, Voided
from resbench.store.replies import reply_of
from resbench.store.requests import SentRequests, request_hash
from resbench.text import counted
from resbench.trail.verify.findings import ALTERED, Findings


@dataclass(frozen=True, slots=True)
class _Complaint:
    line: int
    cell: Cell
    text: str


def check_records(folder: RunFolder, findings: Findings) -> None:
    """Reads both logs into the folder's ledger as it checks them."""
    folder.read_journal()
    checker = _RecordChecker(folder)
    old_records = Format1Records(folder)
    for cell, record, _ in folder.stored_records():
        checker.add(cell, record)
        old_records.add(cell, record)
    diverged = old_records.reconcile().diverged
    excused = diverged if _reading_has_changed(folder, "0.1.0") else frozenset()
    for complaint in checker.complaints:
        if complaint.cell.number not in excused:
            message = f"{folder.plan.describe(complaint.cell)}: {complaint.text}"
            findings.problems.add(folder.records.place(complaint.line), message, ALTERED)
    if excused:
        findings.unconfirmed.append(
            f"Today's parser would have steered {counted(len(excused), 'conversation')} another way, so their requests"
            " were not compared with the plan. resbench 0.1.0 can confirm them."
        )
    if checker.reread:
        findings.unconfirmed.append(
            f"Today's parser reads {counted(checker.reread, 'reply', 'replies')} that steered a conversation"
            f" differently. resbench {checker.oldest} can confirm the stored readings."
        )
    if folder.manifest.standing == "imported":
        findings.unchecked.append("The replies were imported, so there is no record of what was sent.")
    else:
        findings.confirmed.append(f"Every {'other ' if excused else ''}recorded request is what the plan renders.")


def _reading_has_changed(folder: RunFolder, since: str) -> bool:
    return bool(methods.since(since, readings.changes_used(folder.plan.protocol)))


class _RecordChecker:
    """Follows every unfinished conversation, record by record."""

    def __init__(self, folder: RunFolder) -> None:
        sessions = folder.ledger.journal.of(SessionStarted)
        self.oldest = sessions[0].versions["resbench"] if sessions else version.__version__
        self.complaints: list[_Complaint] = []
        self.reread = 0  # replies whose stored reading a changed parser does not give
        self._folder = folder
        self._ledger = folder.ledger
        self._shard = folder.manifest.own_shard
        self._is_imported = folder.manifest.standing == "imported"
        self._reading_has_changed = _reading_has_changed(folder, self.oldest)
        self._requests = SentRequests(folder.plan.images)
        self._open: dict[int, tuple[Conversation, int]] = {}  # by the cell's number, with how many replies it has had

    def add(self, cell: Cell, record: Record) -> None:
        """Checks a record, and gives it to the ledger."""
        if isinstance(record, Voided | Kept):
            self._open.pop(cell.number, None)
            self._ledger.add(cell, record)
            return
        conversation = self._conversation(cell)
        if text := self._complaint(conversation, record):
            self.complaints.append(_Complaint(self._folder.records.count, cell, text))
        reply = self._ledger.add(cell, record)
        if reply and conversation.pending:
            conversation.add(reply)
            if conversation.pending:
                self._open[cell.number] = conversation, len(self._ledger.replies[cell.number])
                return
        self._open.pop(cell.number, None)
        if reply and reply.status != "truncated":  # which may yet be voided, and asked for again
            self._requests.forget(cell.number)

    def _conversation(self, cell: Cell) -> Conversation:
        replies = self._ledger.replies[cell.number]
        conversation, count = self._open.get(cell.number, (None, 0))
        if conversation is None or count != len(replies):  # a reply that was held back has begun to count
            return Conversation(self._folder.plan, cell, replies)
        return conversation

    def _complaint(self, conversation: Conversation, record: Record) -> str | None:
        cell = conversation.cell
        if self._shard and not conversation.plan.in_shard(cell, self._shard):
            return "it belongs to another shard"
        step = conversation.pending
        is_next = step and step.turn.name == record.turn and conversation.place.get("round") == record.round
        if not step or not is_next or self._ledger.replies.is_held(cell, step.turn):
            return f"turn '{record.turn}' is recorded twice, or out of order"
        if not isinstance(record, CallRecord):
            return None
        try:
            body = self._requests.rebuild(cell.number, record)
        except ValueError as error:
            return str(error)
        if body is None:
            return None if self._is_imported else "its request is missing"
        if part := request_fault(conversation, body, record.resent):
            return f"{part} is not what the plan renders"
        if record.format > 1 and request_hash(content_of(body)) != record.request_hash:
            return "the request does not give its hash"
        if isinstance(record, ReplyRecord) and record.reading and not self._reads_alike(conversation, record):
            return "the stored reading is not what the reply gives"
        return None

    def _reads_alike(self, conversation: Conversation, record: ReplyRecord) -> bool:
        assert conversation.pending
        reply = reply_of(conversation.pending.turn.number, record)
        if conversation.reading_to_store(reply) == record.reading:
            return True
        self.reread += self._reading_has_changed
        return self._reading_has_changed
