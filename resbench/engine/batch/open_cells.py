"""The cells of a batch run that still have a call to make."""

from __future__ import annotations

from collections.abc import Iterable

from resbench.engine.cells import ActiveCell
from resbench.engine.recorder import Recorder

_LONG = 4  # replies


class OpenCells:
    """The open cells by number. All wait at once, so only long conversations stay in memory; others are replayed."""

    def __init__(self, recorder: Recorder, numbers: Iterable[int]) -> None:
        self._recorder = recorder
        self._cells: dict[int, ActiveCell | None] = dict.fromkeys(numbers)

    def numbers(self) -> list[int]:
        """The numbers of the cells that are open now."""
        return list(self._cells)

    def get(self, number: int) -> ActiveCell | None:
        """A cell, unless it has been taken out."""
        return self[number] if number in self._cells else None

    def __getitem__(self, number: int) -> ActiveCell:
        if active := self._cells[number]:
            return active
        ledger = self._recorder.ledger
        active = ActiveCell(self._recorder, ledger.plan.cell(number))
        if ledger.replies.number_in(active.cell) >= _LONG:
            self._cells[number] = active
        return active

    def remove(self, number: int) -> None:
        """Takes out a cell that has finished or is deferred."""
        del self._cells[number]

    def reopen(self, number: int) -> None:
        """Puts a deferred cell back."""
        self._cells[number] = None
