"""Every cell of a protocol, in execution order."""

from __future__ import annotations

import random
from array import array
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from resbench.model_spec import ModelSpec
from resbench.plan import hashes
from resbench.plan.digests import steering_turns
from resbench.plan.rendering import Rendering, Script
from resbench.plan.steps import Steps
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import SUBJECT, Participant, Turn
from resbench.protocol.references import turn_references
from resbench.text import Json


class Cell(NamedTuple):
    number: int  # its place in the listed order, counting cells that do not exist
    model: int
    condition: int
    scenario: int
    repeat: int


class Shard(NamedTuple):
    number: int  # from 1
    of: int

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"


class Plan:
    """Cells are numbers until they are needed, so a million of them take little memory."""

    def __init__(self, protocol: Protocol, rendering: Rendering) -> None:
        self.protocol, self.rendering = protocol, rendering
        self._models, self._conditions = len(protocol.models), len(protocol.conditions)
        self._scenarios = len(protocol.scenarios.ids)
        self.size = protocol.repeats * self._models * self._conditions * self._scenarios
        self._subjects = [Participant(each.name, "subject", each, protocol.system, SUBJECT) for each in protocol.models]
        self._judges = {each.name: Participant(each.name, "judge", each, None, each.name) for each in protocol.judges}
        # Every cell makes one call for each of its turns, whatever the replies are.
        self.is_fixed = not protocol.retry_invalid and not any(turn.reacts for turn in protocol.turns)

    def cell(self, number: int) -> Cell:
        rest, scenario = divmod(number, self._scenarios)
        rest, condition = divmod(rest, self._conditions)
        repeat, model = divmod(rest, self._models)
        return Cell(number, model, condition, scenario, repeat + 1)

    def cell_at(self, model: int, condition: int, scenario: int, repeat: int) -> Cell:
        number = (((repeat - 1) * self._models + model) * self._conditions + condition) * self._scenarios + scenario
        return Cell(number, model, condition, scenario, repeat)

    def set_of(self, model: int, scenario: int, repeat: int) -> list[Cell]:
        steps = self.rendering.steps
        conditions = (each for each in range(self._conditions) if steps(each, scenario, repeat))
        return [self.cell_at(model, condition, scenario, repeat) for condition in conditions]

    def find(self, model: str, condition: str, scenario: str, repeat: int) -> Cell | None:
        models, conditions, scenarios = self._numbers
        try:
            cell = self.cell_at(models[model], conditions[condition], scenarios[scenario], repeat)
        except (KeyError, TypeError):
            return None
        return cell if 1 <= repeat <= self.protocol.repeats and self.steps(cell) else None

    @cached_property
    def _numbers(self) -> list[dict[str, int]]:
        protocol = self.protocol
        names = [model.name for model in protocol.models], [each.name for each in protocol.conditions]
        return [{name: number for number, name in enumerate(each)} for each in (*names, protocol.scenarios.ids)]

    def names(self, cell: Cell) -> Json:
        protocol = self.protocol
        return {
            "model": protocol.models[cell.model].name,
            "condition": protocol.conditions[cell.condition].name,
            "scenario": protocol.scenarios.ids[cell.scenario],
            "repeat": cell.repeat,
        }

    def describe(self, cell: Cell) -> str:
        return ", ".join(f"{key} {value}" for key, value in self.names(cell).items())

    def steps(self, cell: Cell) -> Steps:
        return self.rendering.steps(cell.condition, cell.scenario, cell.repeat)

    def script(self, cell: Cell) -> Script:
        return self.rendering.script(cell.condition, cell.scenario, cell.repeat)

    def scope(self, cell: Cell) -> Json:
        return self.rendering.scope(cell.condition, cell.scenario, cell.repeat)

    def participant(self, cell: Cell, turn: Turn) -> Participant:
        """Who answers this turn of this cell."""
        return self._judges[turn.judge] if turn.judge else self._subjects[cell.model]

    @cached_property
    def participants(self) -> tuple[Participant, ...]:
        """The subjects, and the judges that some turn uses."""
        used = {turn.judge for turn in self.protocol.turns}
        return (*self._subjects, *(judge for name, judge in self._judges.items() if name in used))

    @cached_property
    def steering_turns(self) -> frozenset[str]:
        """The turns whose reading can change what is sent."""
        protocol = self.protocol
        read = {each.turn for each in turn_references(protocol.presentation_parts(), protocol.turns)}
        return frozenset(name for name in steering_turns(protocol) if protocol.retry_invalid or name in read)

    def speaker(self, cell: Cell, turn: Turn) -> ModelSpec:  # moving
        return self.participant(cell, turn).model

    @cached_property
    def speakers(self) -> tuple[ModelSpec, ...]:
        return tuple(each.model for each in self.participants)  # moving

    @cached_property
    def order(self) -> array[int]:
        protocol = self.protocol
        numbers = self._latin() if protocol.order == "latin" else range(self.size)
        if any(condition.when for condition in protocol.conditions):
            numbers = (number for number in numbers if self.steps(self.cell(number)))
        order = array("i", numbers)
        if protocol.order == "shuffled":
            random.Random(protocol.seed).shuffle(order)
        return order

    def _latin(self) -> Iterator[int]:
        for repeat in range(1, self.protocol.repeats + 1):
            for model in range(self._models):
                for scenario in range(self._scenarios):
                    shift = (repeat - 1) * self._scenarios + scenario
                    for place in range(self._conditions):
                        yield self.cell_at(model, (place + shift) % self._conditions, scenario, repeat).number

    def cells(self, shard: Shard | None = None) -> Iterator[Cell]:
        cells = map(self.cell, self.order)
        return cells if shard is None else (cell for cell in cells if self.in_shard(cell, shard))

    def in_shard(self, cell: Cell, shard: Shard) -> bool:
        """Whole sets are dealt out in turn."""
        set_number = ((cell.repeat - 1) * self._models + cell.model) * self._scenarios + cell.scenario
        return set_number % shard.of == shard.number - 1

    @cached_property
    def fingerprint(self) -> str:
        return hashes.fingerprint(self.protocol, self.rendering)

    @cached_property
    def analysis_hash(self) -> str:
        return hashes.analysis_hash(self.protocol, self.rendering)
