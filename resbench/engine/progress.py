"""What the operator is told while a run is under way."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

from resbench.store.spend import Spend

_SECONDS_BETWEEN_UPDATES = 0.1


@dataclass(frozen=True)
class Progress:
    """All that is shown while a run is under way. It has no result in it, so it cannot tempt anyone to stop."""

    cells: int
    finished: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    notice: str = ""


class ProgressMeter:
    """Counts finished cells, and passes the progress on a few times a second."""

    def __init__(self, spend: Spend, cells: int, finished: int, listener: Callable[[Progress], None] | None) -> None:
        self.is_priced = True  # if not, a cost of 0 before the first call would mislead
        self._spend = spend
        self._cells = cells
        self._finished = finished
        self._listener = listener
        self._next_update = 0.0

    def count_cell(self) -> None:
        """Takes note that one more cell has finished."""
        self._finished += 1
        self.update()

    def update(self) -> None:
        """Shows the progress, unless it has only just been shown."""
        if self._listener and time.monotonic() > self._next_update:
            self.show()

    def show(self, notice: str = "") -> None:
        """Shows the progress now, with any message."""
        if self._listener is None:
            return
        self._next_update = time.monotonic() + _SECONDS_BETWEEN_UPDATES
        total = self._spend.total
        cost = total.cost if self.is_priced or total.nanodollars else None
        self._listener(Progress(self._cells, self._finished, total.input_tokens, total.output_tokens, cost, notice))
