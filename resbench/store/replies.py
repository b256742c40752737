"""The replies that count, cell by cell, and so how far each cell has got."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from resbench.logprobs import Logprobs
from resbench.plan.conversation import Conversation, is_finished
from resbench.plan.plan import Cell, Plan, Shard
from resbench.plan.readings import Replies, Reply, Steering
from resbench.protocol.presentation import Turn
from resbench.store.parts import load_parts
from resbench.store.records import GivenUp, ReplyRecord, Truncated, Voided
from resbench.store.spend import Totals
from resbench.store.spill import Spilled, SpillFile, calls_tools
from resbench.transcript import Part, Text

_MOST_SHARED = 50_000  # different cells' worth of replies
_SUPERSEDED = Steering(retried=True)

_Kept = tuple[Reply | Spilled, ...]


class ModelTurn(NamedTuple):
    """One turn of the protocol in the cells of one model, both by number."""

    model: int
    turn: int


class _Reading(dict[str, Any]):
    """A stored reading, which is never changed. It has a hash, so that a reply can be the key of a cache."""

    __slots__ = ()

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self.get("outcome"))


class RecordedReplies(Sequence[Replies]):
    """Each cell's replies, by the cell's number.

    A truncated reply is held back until the same turn has given that model a whole one. Until then the output limit is
    to blame, not the model, and the reply may yet be voided.
    """

    def __init__(self, plan: Plan) -> None:
        self.proven: set[ModelTurn] = set()  # where truncated replies count
        self.held: defaultdict[ModelTurn, dict[int, ReplyRecord]] = defaultdict(dict)  # by the cell's number
        self.totals: defaultdict[tuple[int, int], Totals] = defaultdict(Totals)  # by model and condition
        self._plan = plan
        self._replies: list[_Kept] = [()] * plan.size
        self._spill = SpillFile()
        self._is_finished = bytearray(plan.size)  # 0 also stands for not known
        self._shared: dict[_Kept, _Kept] = {}
        self._final_turn = plan.protocol.turns[-1].number if plan.is_fixed else None  # a reply to it ends its cell

    def __len__(self) -> int:
        return len(self._replies)

    def __getitem__(self, number: int) -> Replies:  # type: ignore[override]
        kept = self._replies[number]
        if self._spill.is_used:
            return tuple(map(self._spill.load, kept))
        return kept  # type: ignore[return-value]

    def __setitem__(self, number: int, replies: _Kept) -> None:
        self._replies[number] = replies
        self._is_finished[number] = False

    @property
    def are_spilled(self) -> bool:
        """Whether they have outgrown their share of memory."""
        return self._spill.is_used

    def number_in(self, cell: Cell) -> int:
        """How many replies the cell has."""
        return len(self._replies[cell.number])

    def conversation(self, cell: Cell) -> Conversation:
        """The cell, as far as its replies take it."""
        return Conversation(self._plan, cell, self[cell.number])

    def is_finished(self, cell: Cell) -> bool:
        """Whether the cell needs no further call."""
        if self._is_finished[cell.number]:
            return True
        if not is_finished(self._plan, cell, self[cell.number]):
            return False
        self.mark_finished(cell)
        return True

    def ended_in_error(self, cell: Cell) -> bool:
        """Whether the cell's last turn so far was given up."""
        replies = self._replies[cell.number]
        return bool(replies) and replies[-1].status == "error"

    def unfinished(self, shard: Shard | None) -> Iterator[Cell]:
        """The cells that are still to run, in the planned order."""
        for number in self._plan.order if False in self._is_finished else ():
            if self._is_finished[number]:
                continue
            cell = self._plan.cell(number)
            if (shard is None or self._plan.in_shard(cell, shard)) and not self.is_finished(cell):
                yield cell

    def is_held(self, cell: Cell, turn: Turn) -> bool:
        """Whether the cell has a truncated reply to this turn that does not count yet."""
        return bool(self.held) and cell.number in self.held.get(ModelTurn(cell.model, turn.number), ())

    @property
    def is_empty(self) -> bool:
        """Whether nothing has been observed."""
        return not any(self._replies) and not any(self.held.values())

    def add_reply(self, cell: Cell, turn: Turn, record: ReplyRecord) -> Reply | None:
        """Counts a reply and returns it, or holds it back and returns None."""
        if (cell.model, turn.number) not in self.proven:
            model_turn = ModelTurn(cell.model, turn.number)
            if isinstance(record, Truncated) and not turn.answer.reads_truncated:
                self.held[model_turn][cell.number] = record
                return None
            self.prove(model_turn)
        return self._count(cell, turn.number, record)

    def add_error(self, cell: Cell, turn: Turn, record: GivenUp) -> Reply:
        """Ends a turn that was given up."""
        reply = Reply(turn.number, "error", record.reason)
        self._replies[cell.number] += (reply,)
        return reply

    def prove(self, model_turn: ModelTurn) -> None:
        """Lets the truncated replies to a turn count, those that are held too."""
        self.proven.add(model_turn)
        for number, record in self.held.pop(model_turn, {}).items():
            self._count(self._plan.cell(number), model_turn.turn, record)

    def void(self, cell: Cell, turn: Turn, record: Voided) -> None:
        """Withdraws a truncated reply."""
        held = self.held.get(ModelTurn(cell.model, turn.number), {})
        if held.pop(cell.number, None) is None:  # in a merged run, another shard had proven the turn
            self[cell.number] = self._replies[cell.number][:-1]
            self.totals[cell.model, cell.condition].add(record, -1)

    def mark_finished(self, cell: Cell) -> None:
        """Notes that the cell's conversation has ended, and frees what only a further call would need."""
        if self._is_finished[cell.number]:
            return
        self._is_finished[cell.number] = True
        replies = self._replies[cell.number]
        if replies and replies[-1].status != "truncated":  # which may yet be voided, and asked for again
            self._replies[cell.number] = self._share(replies)

    def _count(self, cell: Cell, turn: int, record: ReplyRecord) -> Reply:
        self.totals[cell.model, cell.condition].add(record)
        reply = reply_of(turn, record)
        earlier = self._replies[cell.number]
        if record.retry and earlier and not calls_tools(earlier[-1]) and not calls_tools(reply):
            # Nothing reads an invalid reply once its retry has come.
            invalid = self._spill.load(earlier[-1])
            earlier = (*earlier[:-1], replace(invalid, text="", logprobs=None, parts=None, steering=_SUPERSEDED))
        self._replies[cell.number] = (*earlier, self._spill.keep(reply))
        if turn == self._final_turn:  # marked now, so that a large run frees memory as it is read
            self.mark_finished(cell)
        return reply

    def _share(self, kept: _Kept) -> _Kept:
        """Without its ids a finished cell often equals another, and the two can share their memory."""
        is_plain = True
        stripped = []
        for reply in kept:
            if type(reply) is not Reply or reply.parts or reply.logprobs:
                is_plain = False
            if type(reply) is Reply and reply.response_id:
                reply = replace(reply, response_id=None)
            stripped.append(reply)
        replies = tuple(stripped)
        if not is_plain:
            return replies
        if len(self._shared) < _MOST_SHARED:
            return self._shared.setdefault(replies, replies)
        return self._shared.get(replies, replies)


def reply_of(turn: int, record: ReplyRecord) -> Reply:
    """What a conversation takes from a record."""
    usage = record.usage
    return Reply(
        turn,
        record.status,
        record.text,
        usage.input if usage else None,
        usage.output if usage else None,
        Logprobs.from_json(record.logprobs) if record.logprobs else None,
        record.response_id,
        _parts_of(record) if record.parts or record.messages else None,
        Steering(_Reading(record.reading)) if record.reading else None,
    )


def _parts_of(record: ReplyRecord) -> tuple[Part, ...]:
    if record.parts:
        return load_parts(record.parts)
    return tuple(Text(text, phase or None) for phase, text in record.messages or ())
