"""The invalid replies that a retry replaced. An open run does not keep their text, so it is read from the records."""

from __future__ import annotations

from collections import defaultdict

from resbench.plan.exchange import Exchange
from resbench.plan.plan import Cell
from resbench.store.folder import RunFolder
from resbench.store.records import Replied

_LONGEST = 2000  # characters of each that are kept


class RetriedReplies:
    """The start of every reply in the cells that had a retry. It reads the records only if it is asked for one."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._texts: defaultdict[tuple[int, str, int | None], list[str]] | None = None

    def of(self, cell: Cell, exchange: Exchange) -> list[str]:
        """The texts of the exchange's discarded replies."""
        if not exchange.discarded:
            return []
        if self._texts is None:
            self._texts = self._read()
        return self._texts[cell.number, exchange.step.turn.name, exchange.round][: len(exchange.discarded)]

    def _read(self) -> defaultdict[tuple[int, str, int | None], list[str]]:
        replies = self._folder.ledger.replies
        texts = defaultdict(list)
        for cell, record in self._folder.stored_records(with_bodies=False):
            if isinstance(record, Replied) and len(replies[cell.number]) > 1:
                text = record.text
                if len(text) > _LONGEST:
                    text = f"{text[:_LONGEST]}… [the rest is in records.jsonl]"
                texts[cell.number, record.turn, record.round].append(text)
        return texts
