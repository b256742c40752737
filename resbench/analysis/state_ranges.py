"""The limits of state variables, found by playing the presentation with ranges in place of values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from resbench.analysis.ranges import Range, union
from resbench.expressions import Expression
from resbench.protocol.presentation import Assignment, Loop, Presentation, SetState, Turn

RangeIn = Callable[[Expression, Mapping[str, Range]], Range]  # of an expression, in a state


class StatePlayer:
    """Finds the range of each variable. Any assignment may be skipped, so a range only ever widens."""

    def __init__(
        self, presentation: Presentation, range_in: RangeIn, most_rounds: Callable[[Loop], int | None]
    ) -> None:
        self._presentation = presentation
        self._range_in = range_in
        self._most_rounds = most_rounds
        self._state: dict[str, Range] = {}

    def ranges(self) -> Mapping[str, Range]:
        """The range of each variable, over every moment of every cell."""
        self._assign(self._presentation.state)
        self._play(self._presentation.flow)
        return self._state

    def _play(self, items: Iterable[Turn | SetState | Loop]) -> None:
        for item in items:
            if isinstance(item, SetState):
                self._assign(item.assignments)
            elif isinstance(item, Loop):
                self._repeat(item.body, self._most_rounds(item))
            elif item.tools:
                calls = [SetState(tool.assignments, None, item.place) for tool in self._presentation.tools.values()]
                self._repeat(calls, None)

    def _repeat(self, items: Iterable[Turn | SetState], times: int | None) -> None:
        """Where the number of times is not known, a variable that keeps growing has no limit on that side."""
        played = 0
        while times is None or played < times:
            before = dict(self._state)
            self._play(items)
            played += 1
            grown = [name for name, found in self._state.items() if found != before.get(name)]
            if not grown:
                return
            if times is None and played > 2:
                self._state.update({name: _unlimited(before.get(name, Range()), self._state[name]) for name in grown})

    def _assign(self, assignments: Iterable[Assignment]) -> None:
        for each in assignments:
            found = self._range_in(each.value, self._state)
            earlier = self._state.get(each.variable, found)
            self._state[each.variable] = replace(union([earlier, found]), varies=True, subtracts=False)


def _unlimited(before: Range, after: Range) -> Range:
    """The later range, with no limit on a side that moved."""
    low = after.low if after.low == before.low else -math.inf
    high = after.high if after.high == before.high else math.inf
    return Range(low, high)
