"""Reads the records of format 1, which release 0.1.0 wrote.

They do not say how a reply was read, so today's parser might steer their conversations another way. The records alone
say what happened: their turns and retries stand, and a run that ended stays ended. A paused cell that today's parser
would have steered another way is missing data. Nothing is drawn again, and nothing is written.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from msgspec.structs import replace

from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan, Shard
from resbench.plan.readings import Replies, Reply, Steering, changes_used
from resbench.store.events import Merged
from resbench.store.folder import RECORDS, RunFolder
from resbench.store.records import CallRecord, Failed, Kept, Record, Voided
from resbench.store.stored_results import earlier_results

_STEERED_OTHERWISE = "release 0.1.0 began this cell, and today's parser would have steered it another way"
_NOT_RECORDED = "(The prompt was not recorded.)"


@dataclass(slots=True)
class _Trace:
    """What a cell's records show of its course, besides its replies."""

    prompts: dict[int, str] = field(default_factory=dict)  # by turn number, where they depend on replies
    waiting: int | None = None  # the turn that was asked for last, if no reply to it counts
    is_continued: bool = False  # by records of a later format


@dataclass(frozen=True)
class Reconciliation:
    """The cells, by number, whose records today's parser would not have led to."""

    diverged: frozenset[int] = frozenset()
    has_ended: bool = False  # release 0.1.0 took the whole run or shard to its end


class Format1Records:
    """Give it each record after the ledger has it, then call `reconcile`."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._turns = {turn.name: turn for turn in folder.plan.protocol.turns}
        self.can_steer = not folder.plan.is_fixed
        self._traces: dict[Cell, _Trace] = {}
        self._is_all_format_1 = True

    def add(self, cell: Cell, record: Record) -> None:
        """Takes note of one record."""
        if record.format != 1:
            self._is_all_format_1 = False
            if self._traces and cell in self._traces:
                self._traces[cell].is_continued = True
            return
        if not self.can_steer or isinstance(record, Kept):
            return
        trace = self._traces.setdefault(cell, _Trace())
        turn = self._turns[record.turn]
        is_waiting = isinstance(record, Failed | Voided)
        trace.waiting = turn.number if is_waiting else None
        if turn.reacts and isinstance(record, CallRecord) and record.request:
            messages = record.request.get("messages") or record.request["input"]
            trace.prompts[turn.number] = messages[-1]["content"]

    def reconcile(self) -> Reconciliation:
        """Makes the ledger's conversations take the course that the records show. The journal must have been read."""
        if not self._traces:
            return Reconciliation()
        plan = self._folder.plan
        replies = self._folder.ledger.replies
        has_ended = self._has_ended()
        was_closed = has_ended and self._folder.ledger.is_closed  # by release 0.1.0, with its cells as they were paused
        ended_shards = self._ended_shards()
        diverged = set()
        for cell, trace in self._traces.items():
            course = _Course(plan, cell, replies[cell.number], trace)
            if trace.is_continued:
                is_lost = False
            elif was_closed:
                course.has_diverged = course.cannot_go_on() or course.has_diverged
                is_lost = trace.waiting is not None and course.is_finished
            elif has_ended or any(plan.in_shard(cell, shard) for shard in ended_shards):
                is_lost = not course.end()
            else:
                is_lost = course.cannot_go_on()
            if is_lost:
                replies[cell.number] = _missing(plan, cell)
            elif course.has_diverged:
                replies[cell.number] = course.replies
            if is_lost or course.has_diverged:
                diverged.add(cell.number)
        return Reconciliation(frozenset(diverged), has_ended)

    def _has_ended(self) -> bool:
        folder = self._folder
        if not self._is_all_format_1 or folder.manifest.format != 1:
            return False
        if stored := earlier_results(folder):
            return stored.has_ended
        # Its results were deleted, or it was killed. It had ended if it stopped in good order with no call owed.
        if folder.manifest.heads.get(RECORDS, {}).get("count") != folder.records.count:
            return False
        for cell in folder.ledger.replies.unfinished(folder.manifest.own_shard):
            trace = self._traces.get(cell, _Trace())
            if not _Course(folder.plan, cell, folder.ledger.replies[cell.number], trace).end():
                return False
        return True

    def _ended_shards(self) -> list[Shard]:
        """Those of a merged run that release 0.1.0 took to their end. Its own merges name no version."""
        ended = []
        for event in self._folder.ledger.journal.of(Merged):
            for shard in event.shards:
                if shard.get("ended_in_format_1", "version" not in shard):
                    ended.append(Shard(*map(int, shard["shard"].split("/"))))
        return ended


class _Course:
    """One cell's replies, with the steering that makes today's code follow its records."""

    def __init__(self, plan: Plan, cell: Cell, recorded: Replies, trace: _Trace) -> None:
        self.replies: Replies = ()
        self.has_diverged = False
        self._trace = trace
        self._conversation = Conversation(plan, cell)
        for reply in recorded:
            self._add(reply)
        self._is_waiting = trace.waiting is not None and not trace.is_continued

    def end(self) -> bool:
        """Ends the cell where its records end. False, with nothing changed, if it still owed a call."""
        if self._is_waiting:
            return False
        before = self.replies, self.has_diverged
        self._skip_to(len(self._conversation.plan.protocol.turns))
        if self.is_finished:
            return True
        self.replies, self.has_diverged = before
        return False

    def cannot_go_on(self) -> bool:
        """Whether the cell is unfinished, and today's parser would not have brought it to where it stands."""
        if self._trace.waiting is not None:
            return self._needs_prompt(self._trace.waiting) or self.has_diverged
        if self.is_finished:
            return False
        # No record says whether 0.1.0 had accepted the last reply, so a retry might draw the cell twice.
        may_have_counted = self._is_retrying and bool(changes_used(self._conversation.plan.protocol))
        return self.has_diverged or may_have_counted

    @property
    def is_finished(self) -> bool:
        """Whether today's code would make no further call."""
        return self._conversation.pending is None

    @property
    def _is_retrying(self) -> bool:
        return self._conversation.tries > 0

    def _add(self, reply: Reply) -> None:
        if self._needs_prompt(reply.turn):
            prompt = self._trace.prompts.get(reply.turn, _NOT_RECORDED)
            self._replay((*self.replies, _steered(reply, prompt=prompt)))
        else:
            self.replies += (reply,)
            self._conversation.add(reply)

    def _needs_prompt(self, turn: int) -> bool:
        """Goes on to a turn that was asked. True if today's code would not ask it, or not in the recorded words."""
        if self.replies and self.replies[-1].turn == turn:
            if not self._is_retrying:
                self._set_retried(True)
            return False
        self._skip_to(turn)
        conversation = self._conversation
        if conversation.pending is None or conversation.pending.turn.number != turn:
            return True
        recorded = self._trace.prompts.get(turn)
        return recorded is not None and recorded != conversation.prompt_of(conversation.course[-1])

    def _skip_to(self, turn: int) -> None:
        """Leaves out the retries and turns before this one that today's code would ask for."""
        if self._is_retrying:
            self._set_retried(False)
        while step := self._conversation.pending:
            if step.turn.number >= turn or not step.turn.reacts:
                return
            self._replay((*self.replies, Reply(step.turn.number, "omitted")))

    def _set_retried(self, retried: bool) -> None:
        self._replay((*self.replies[:-1], _steered(self.replies[-1], retried=retried)))

    def _replay(self, replies: Replies) -> None:
        self.replies = replies
        self.has_diverged = True
        self._conversation = Conversation(self._conversation.plan, self._conversation.cell, replies)


def _steered(reply: Reply, prompt: str | None = None, retried: bool | None = None) -> Reply:
    steering = reply.steering or Steering()
    if prompt is not None:
        steering = steering._replace(prompt=prompt)
    if retried is not None:
        steering = steering._replace(retried=retried)
    return replace(reply, steering=steering)


def _missing(plan: Plan, cell: Cell) -> Replies:
    """The replies of a cell whose first call failed."""
    first = Conversation(plan, cell).pending
    assert first
    return (Reply(first.turn.number, "error", _STEERED_OTHERWISE),)


def missing_cells(folder: RunFolder) -> int:
    """How many paused cells became missing data."""
    may_hold_format_1 = folder.manifest.format == 1 or folder.ledger.journal.of(Merged)
    if folder.plan.is_fixed or not may_hold_format_1:
        return 0
    stored = earlier_results(folder)
    if stored and stored.has_ended:  # then its labels stand, and they counted these cells as they were
        return 0
    return sum(1 for replies in folder.ledger.replies if replies and replies[0].text == _STEERED_OTHERWISE)
