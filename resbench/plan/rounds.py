"""The rounds of a loop, as expressions read them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from resbench.plan.readings import TurnResult
from resbench.text import Json


class Round:
    """One round. Its items are its attributes and the results of its turns.

    It is no mapping, so that a template cannot print it whole and show a judge more than the check of names allows.
    """

    __slots__ = ("_results", "item", "number", "previous", "state")

    def __init__(self, item: Any, previous: Round | None, results: dict[str, TurnResult]) -> None:
        self.item = item
        self.number: int = previous.number + 1 if previous else 1
        self.previous = previous
        self.state: Json | None = None  # what it ended in; None if the cell stopped in it
        self._results = results

    def __getitem__(self, name: str) -> Any:
        if name in ("item", "number", "previous", "state"):
            return getattr(self, name)
        return self._results[name]

    def __setitem__(self, turn: str, result: TurnResult) -> None:
        self._results[turn] = result

    def __repr__(self) -> str:
        return f"round {self.number}"


def turn_results(played: Round) -> dict[str, TurnResult]:
    """The results of a round's turns, by name."""
    return played._results


@dataclass(slots=True)
class LoopProgress:
    """How far a cell has got through one loop."""

    planned: int  # the length of `each`
    rounds: list[Round] = field(default_factory=list)  # those that were begun
    is_finished: bool = False

    @property
    def unplayed(self) -> int:
        """The rounds that the cell lost by stopping early."""
        return 0 if self.is_finished else self.planned - len(self.rounds)
