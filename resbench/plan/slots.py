"""The cells of a design without their models, which change nothing in what is rendered."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from resbench.expressions import FORMAT_1_NUMBERS, POSITION, Position
from resbench.protocol.model import Protocol
from resbench.text import Json


class Slot(NamedTuple):
    """A cell without its model."""

    condition: int
    scenario: int
    repeat: int


class Slots:
    """A protocol's distinct slots, with those that a condition's `when` rules out, in the listed order."""

    def __init__(self, protocol: Protocol) -> None:
        whens = [when for condition in protocol.conditions for when in condition.when]
        names = {name for part in [*protocol.presentation_parts(), *whens] for name in part.names}
        self.protocol = protocol
        self.varies_by_repeat = not names.isdisjoint({"repeat", POSITION})
        self._repeats = protocol.repeats if self.varies_by_repeat else 1
        self._conditions = len(protocol.conditions)
        self._scenarios = len(protocol.scenarios.ids)
        self.count = self._repeats * self._conditions * self._scenarios
        self._rows = protocol.scenarios.rows
        self._ids = protocol.scenarios.ids
        self._shared_names = {FORMAT_1_NUMBERS: True} if protocol.conventions.hash_format == 1 else {}
        self._shared_names.update(protocol.tables.scope)

    def slots(self, numbers: range | None = None) -> Iterator[Slot]:
        """All of them, or those with these numbers."""
        return map(self.slot, range(self.count) if numbers is None else numbers)

    def blocks(self) -> Iterator[tuple[int, int]]:
        """Each condition with each repeat, in the listed order."""
        for repeat in range(1, self._repeats + 1):
            for condition in range(self._conditions):
                yield condition, repeat

    def slot(self, number: int) -> Slot:
        """The slot of this number."""
        rest, scenario = divmod(number, self._scenarios)
        repeat, condition = divmod(rest, self._conditions)
        return Slot(condition, scenario, repeat + 1)

    def scope(self, condition: int, scenario: int, repeat: int) -> Json:
        """The names that the slot's templates and expressions can read."""
        return {
            "scenario": self._rows[scenario],
            "condition": self.protocol.conditions[condition].variables,
            "repeat": repeat,
            POSITION: Position(self.protocol.seed, scenario, self._ids[scenario], repeat),
            **self._shared_names,
        }

    def describe(self, slot: Slot) -> str:
        """The slot, as a message names it."""
        name = self.protocol.conditions[slot.condition].name
        return f"condition '{name}' and {self.protocol.scenarios.describe(slot.scenario)}"

    def strides(self, names: Collection[str]) -> tuple[int, int, int] | None:
        """What to multiply a condition, scenario and repeat by, so that slots add up alike where these names do.

        None if the names tell every slot from every other.
        """
        reads_condition = "condition" in names or self._conditions == 1
        reads_scenario = "scenario" in names or POSITION in names
        reads_repeat = "repeat" in names or POSITION in names
        if reads_condition and reads_scenario and (reads_repeat or self._repeats == 1):
            return None
        return reads_condition * self._scenarios, reads_scenario, reads_repeat * self._conditions * self._scenarios

    def _number(self, condition: int, scenario: int, repeat: int) -> int:
        return ((repeat - 1) % self._repeats * self._conditions + condition) * self._scenarios + scenario
