"""Turns replies that were recorded elsewhere into the records of a run."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Reply
from resbench.problems import Place, Problems
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.protocol.references import turn_references
from resbench.store.columns import FROM_LOGPROBS
from resbench.store.parts import store_parts
from resbench.store.records import FORMAT, REPLY_RECORDS, GivenUp, Kept, Record, Tokens
from resbench.store.reply_table import CellRows, TextRow, rows_by_cell
from resbench.store.turn_entry import TurnEntry
from resbench.text import Json

# The readings that a reply's text does not give, each with the columns that can.
_NOT_IN_THE_TEXT = {
    **{name: ("logprobs", name) for name in FROM_LOGPROBS},
    **dict.fromkeys(("logprobs", "probs"), ("logprobs",)),
    **dict.fromkeys(("calls", "called"), ("calls",)),
    "input_tokens": ("input_tokens",),
    "output_tokens": ("output_tokens",),
}


def read_answers(plan: Plan, data: bytes, file: str) -> dict[Cell, list[Record]]:
    """Each cell's records. An empty planned turn is a failed call."""
    problems = Problems()
    table = rows_by_cell(plan, data, file, problems)
    if not table:
        problems.raise_if_any()
        raise Place(file).refuse("there are no replies in this file", "add one row for each cell")
    columns = {name for rows in table.values() for row in rows.values() for name in row.cells}
    header = TextRow(Place(file), dict.fromkeys(sorted(columns), ""))
    _check_columns(plan.protocol, header)
    found = {}
    has_truncated: set[tuple[int, Turn]] = set()
    for cell, rows in table.items():
        with problems.gathering():
            found[cell] = list(_CellImport(plan, cell, rows, header).records(has_truncated))
    problems.raise_if_any()
    return found


def _check_columns(protocol: Protocol, header: TextRow) -> None:
    """Refuses a table that lacks what the protocol reads, which would otherwise be null in every cell."""
    if any(turn.loop and not turn.reply for turn in protocol.turns) and "round" not in header.cells:
        fix = "give a row for each round, as `export --rounds` writes"
        raise header.place.refuse("the protocol has a loop, but there is no column 'round'", fix)
    owners = ["cell", *(condition.name for condition in protocol.conditions)]
    parts = [*protocol.presentation_parts(), *protocol.scoring.unit_expressions()]
    read = {(each.turn, each.reading) for each in turn_references(parts, protocol.turns, owners)}
    problems = Problems()
    for turn in protocol.turns:
        entry = TurnEntry(turn, header)
        if not entry.is_in_table or turn.reply:
            continue
        for reading, columns in _NOT_IN_THE_TEXT.items():
            is_read = (turn.name, reading) in read or ((None, reading) in read and turn is protocol.turns[-1])
            is_read = is_read or (reading == "preferred" and turn.answer.scores_only)
            if is_read and not any(map(entry.has, columns)):
                message = f"the protocol reads '.{reading}' of turn '{turn.name}', but the table does not give it"
                problems.add(header.place, message, f"add the column '{turn.name}.{columns[-1]}'")
    problems.raise_if_any()


class _CellImport:
    """Plays one cell with the replies in its rows."""

    def __init__(self, plan: Plan, cell: Cell, rows: CellRows, header: TextRow) -> None:
        self._plan = plan
        self._cell = cell
        self._rows = rows
        self._header = header
        self._conversation = Conversation(plan, cell)

    def records(self, has_truncated: set[tuple[int, Turn]]) -> Iterator[Record]:
        """`has_truncated` gathers the models and turns whose truncated replies have been declared to count."""
        conversation = self._conversation
        waiting: deque[Reply] = deque()
        while step := conversation.pending:
            turn = step.turn
            # After an invalid reply that `retries.invalid` would have asked for again, there is no further one.
            if not step.taken and not conversation.tries:
                entry = self._entry(turn, conversation.course[-1].round)
                if entry is None or entry.is_still_to_run:
                    self._refuse_later_rounds(turn)
                    return
                waiting = deque(entry.replies(step, conversation.prefill) if entry.is_answered else ())
            reply = waiting.popleft() if waiting else Reply(turn.number, "error")
            if reply.status == "truncated" and (self._cell.model, turn) not in has_truncated:
                has_truncated.add((self._cell.model, turn))
                yield Kept(**self._place())
            yield self._record(reply)
            conversation.add(reply)
            if waiting and not (conversation.pending and conversation.pending.taken):
                assert entry
                message = f"the calls of turn '{turn.name}' go on after the protocol's tools have ended it"
                raise entry.row.place.refuse(message, "check `ends` and `max_steps`")
        self._refuse_unused_replies()

    def _entry(self, turn: Turn, number: int | None) -> TurnEntry | None:
        """None if the table has no row for the round."""
        if turn.loop:
            row = self._rows.get((turn.loop, number))
            entries = [TurnEntry(turn, row)] if row else []
        else:
            entries = [TurnEntry(turn, row) for row in self._rows.values()]
        if not entries:
            return None
        if not TurnEntry(turn, self._header).is_in_table:
            message = f"there is no column for the turn '{turn.name}'"
            raise self._header.place.refuse(message, f"add a column named {turn.name}, with the replies")
        answered = [entry for entry in entries if entry.is_answered]
        for entry in answered[1:]:
            if entry.text != answered[0].text:
                message = f"the reply to '{turn.name}' differs from that on line {answered[0].row.place.line}"
                raise entry.row.place.refuse(message, "give a turn outside the loop once, or alike in every round")
        return (answered or entries)[0]

    def _place(self) -> Json:
        speaker = self._conversation.speaker
        return {
            **self._plan.names(self._cell),
            **self._conversation.place,
            "format": FORMAT,
            "role": speaker.role,
            "participant": None if speaker.role == "subject" else speaker.name,
        }

    def _record(self, reply: Reply) -> Record:
        if reply.status == "error":
            return GivenUp(**self._place(), reason="the imported file has no reply")
        usage = None
        if reply.input_tokens is not None and reply.output_tokens is not None:
            usage = Tokens(reply.input_tokens, reply.output_tokens)
        return REPLY_RECORDS[reply.status](
            **self._place(),
            retry=self._conversation.tries,
            text=reply.text,
            usage=usage,
            parts=store_parts(reply.parts) if reply.parts else None,
            logprobs=reply.logprobs.to_json() if reply.logprobs else None,
            reading=self._conversation.reading_to_store(reply),
        )

    def _refuse_later_rounds(self, turn: Turn) -> None:
        reached = self._conversation.course[-1].round or 0
        for (loop, number), row in self._rows.items():
            if turn.loop and loop == turn.loop and number and number > reached:
                raise row.place.refuse(f"this is round {number}, but round {reached} is not given", "add its row")

    def _refuse_unused_replies(self) -> None:
        """A reply that the protocol would not have asked for means that the table is of another design."""
        conversation = self._conversation
        for (loop, number), row in self._rows.items():
            begun = conversation.rounds(loop)[0] if loop else []
            for turn in self._plan.protocol.turns:
                if turn.loop not in (None, loop):
                    continue
                if not turn.loop:
                    is_unused = conversation.results[turn.name].outcome == "omitted"
                elif number and number <= len(begun):
                    is_unused = begun[number - 1][turn.name].outcome == "omitted"
                else:
                    is_unused = conversation.answered
                if is_unused and TurnEntry(turn, row).is_answered:
                    where = f"round {number} of this cell" if turn.loop else "this cell"
                    fix = "check `each`, `until` and `when`" if turn.loop else "check its condition"
                    raise row.place.refuse(f"{where} has no turn '{turn.name}', but the row has a reply to it", fix)
