"""The invalid replies that a retry replaced. An open run does not keep their text, so it is read from the records."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from resbench.plan.exchange import Exchange
from resbench.plan.plan import Cell
from resbench.plan.readings import Reply
from resbench.store.folder import RunFolder
from resbench.store.records import Replied
from resbench.store.spill import Spilled, SpillFile

_LONGEST = 2000  # characters of each that are kept


class RetriedReplies:
    """The start of every reply in the cells that had a retry. It reads the records only if it is asked for one."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._spill = SpillFile()

    def of(self, cell: Cell, exchange: Exchange) -> list[str]:
        """The texts of the exchange's discarded replies."""
        if not exchange.discarded:
            return []
        tries = self._tries[cell.number, exchange.step.turn.name, exchange.round]
        return [self._spill.load(each).text for each in tries[: len(exchange.discarded)]]

    @cached_property
    def _tries(self) -> defaultdict[tuple[int, str, int | None], list[Reply | Spilled]]:
        """By the cell's number, the turn and the round."""
        replies = self._folder.ledger.replies
        tries = defaultdict(list)
        for cell, record in self._folder.stored_records(with_bodies=False):
            if isinstance(record, Replied) and replies.number_in(cell) > 1:
                text = record.text
                if len(text) > _LONGEST:
                    text = f"{text[:_LONGEST]}… [the rest is in records.jsonl]"
                tries[cell.number, record.turn, record.round].append(self._spill.keep(Reply(0, record.status, text)))
        return tries
