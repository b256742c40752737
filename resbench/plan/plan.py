"""Every cell of a protocol, in execution order."""

from __future__ import annotations

import random
from array import array
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from resbench.adapters.exchange import Feature
from resbench.plan import hashes
from resbench.plan.casting import Cast
from resbench.plan.digests import steering_turns
from resbench.plan.order import Positions, latin_positions, latin_row, latin_shifts
from resbench.plan.outline import CallRange, Flow, call_ranges, flow_of
from resbench.plan.participant import Participant
from resbench.plan.rendering import Rendering
from resbench.plan.steps import Script, Steps
from resbench.protocol.model import Protocol
from resbench.protocol.presentation import Turn
from resbench.protocol.references import reads_transcript, turn_references
from resbench.text import Json


class Cell(Struct, frozen=True, order=True, gc=False):
    """One model in one condition, on one scenario, once. The first three are given by number."""

    number: int  # its place in the listed order, counting cells that do not exist
    model: int
    condition: int
    scenario: int
    repeat: int  # from 1


class Shard(NamedTuple):
    """One of several parts of a run, each for a computer of its own."""

    number: int  # from 1
    of: int

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"


class Plan:
    """A rendered protocol and its cells. Those are numbers until they are needed, so a million take little memory."""

    def __init__(self, protocol: Protocol, rendering: Rendering) -> None:
        self.protocol = protocol
        self.rendering = rendering
        self.images = rendering.images
        self._models = len(protocol.models)
        self._conditions = len(protocol.conditions)
        self._scenarios = len(protocol.scenarios.ids)
        self._has_gaps = any(condition.when for condition in protocol.conditions)
        self._cast = Cast(protocol)
        self._flows: dict[int, Flow] = {}
        self.size = protocol.repeats * self._models * self._conditions * self._scenarios  # with cells that do not exist
        # Something has to be evaluated as a conversation runs.
        self.has_live_parts = protocol.presentation.is_interactive or any(turn.reacts for turn in protocol.turns)
        # Every cell makes one call for each of its turns, whatever the replies are.
        self.is_fixed = not protocol.retry_invalid and not self.has_live_parts

    def cell(self, number: int) -> Cell:
        """The cell of this number."""
        rest, scenario = divmod(number, self._scenarios)
        rest, condition = divmod(rest, self._conditions)
        repeat, model = divmod(rest, self._models)
        return Cell(number, model, condition, scenario, repeat + 1)

    def cell_at(self, model: int, condition: int, scenario: int, repeat: int) -> Cell:
        """The cell at these numbers."""
        number = (((repeat - 1) * self._models + model) * self._conditions + condition) * self._scenarios + scenario
        return Cell(number, model, condition, scenario, repeat)

    def set_of(self, model: int, scenario: int, repeat: int) -> list[Cell]:
        """The cells that differ only in their condition."""
        steps = self.rendering.steps
        conditions = (each for each in range(self._conditions) if steps(each, scenario, repeat))
        return [self.cell_at(model, condition, scenario, repeat) for condition in conditions]

    def find(self, model: str, condition: str, scenario: str, repeat: int) -> Cell | None:
        """The cell of these names, if the plan has it."""
        models, conditions, scenarios = self._numbers
        try:
            cell = self.cell_at(models[model], conditions[condition], scenarios[scenario], repeat)
        except (KeyError, TypeError):
            return None
        if not 1 <= repeat <= self.protocol.repeats or (self._has_gaps and not self.steps(cell)):
            return None
        return cell

    @cached_property
    def _numbers(self) -> list[dict[str, int]]:
        models = [model.name for model in self.protocol.models]
        conditions = [condition.name for condition in self.protocol.conditions]
        scenarios = self.protocol.scenarios.ids
        return [{name: number for number, name in enumerate(names)} for names in (models, conditions, scenarios)]

    def names(self, cell: Cell) -> Json:
        """The cell, as records and tables name it."""
        protocol = self.protocol
        return {
            "model": protocol.models[cell.model].name,
            "condition": protocol.conditions[cell.condition].name,
            "scenario": protocol.scenarios.ids[cell.scenario],
            "repeat": cell.repeat,
        }

    def describe(self, cell: Cell) -> str:
        """The cell, as a message names it."""
        return ", ".join(f"{key} {value}" for key, value in self.names(cell).items())

    def steps(self, cell: Cell) -> Steps:
        """The turns that the cell may have. Empty if it does not exist."""
        return self.rendering.steps(cell.condition, cell.scenario, cell.repeat)

    def script(self, cell: Cell) -> Script:
        """The cell's texts that are known before any reply."""
        return self.rendering.script(cell.condition, cell.scenario, cell.repeat)

    def scope(self, cell: Cell) -> Json:
        """The names that the cell's templates and expressions can read before any reply."""
        return self.rendering.scope(cell.condition, cell.scenario, cell.repeat)

    def flow(self, cell: Cell) -> Flow:
        """The cell's turns, loops and `set`s."""
        steps = self.steps(cell)
        if not self.protocol.presentation.is_interactive:
            return steps
        if id(steps) not in self._flows:  # cells with equal steps share one tuple
            self._flows[id(steps)] = flow_of(self.protocol.presentation, steps)
        return self._flows[id(steps)]

    def outline(self, cell: Cell) -> dict[Turn, CallRange]:
        """The least and the most calls of each of the cell's turns."""
        return call_ranges(self.flow(cell), self.scope(cell))

    def subject(self, cell: Cell) -> Participant:
        """The cell's model under test."""
        return self._cast.subject(cell.model)

    def participant(self, cell: Cell, turn: Turn) -> Participant:
        """Who answers this turn of this cell."""
        return self._cast.answering(turn, cell.model, cell.condition)

    @cached_property
    def participants(self) -> tuple[Participant, ...]:
        """The subjects, then the partners and judges that answer some turn."""
        return tuple(self._turns_by_participant)

    def turns_of(self, participant: Participant) -> list[Turn]:
        """The turns that a participant answers in some cell."""
        return sorted(self._turns_by_participant[participant], key=lambda turn: turn.number)

    def needs(self, participant: Participant) -> set[Feature]:
        """Every feature that a participant's calls use."""
        return {feature for turn in self.turns_of(participant) for feature in participant.features_in(turn)}

    @cached_property
    def _turns_by_participant(self) -> dict[Participant, set[Turn]]:
        found: dict[Participant, set[Turn]] = {subject: set() for subject in self._cast.subjects}
        for condition, layouts in enumerate(self.rendering.layouts):
            had = {step.turn for steps in layouts for step in steps}
            for turn in sorted(had, key=lambda turn: turn.number):
                for model in range(self._models):
                    found.setdefault(self._cast.answering(turn, model, condition), set()).add(turn)
        return found

    @cached_property
    def steering_turns(self) -> frozenset[str]:
        """The turns whose reading can change what is sent."""
        protocol = self.protocol
        read = {each.turn for each in turn_references(protocol.presentation_parts(), protocol.turns)}
        return frozenset(name for name in steering_turns(protocol) if protocol.retry_invalid or name in read)

    @cached_property
    def shared_readings(self) -> frozenset[str]:
        """What can be read of a cell besides its turns: its state, its loops and its transcript."""
        presentation = self.protocol.presentation
        names = set(presentation.loops)
        if presentation.state:
            names.add("state")
        if not presentation.is_plain or reads_transcript(presentation.parts(), presentation.turns):
            names.add("transcript")
        return frozenset(names)

    @cached_property
    def reads_prompts(self) -> bool:
        """Whether anything but a prompt reads the transcript, so that results depend on the text of prompts."""
        protocol = self.protocol
        prompts = {template for turn in protocol.turns for template in turn.templates}
        others = [part for part in protocol.presentation_parts() if part not in prompts]
        return reads_transcript([*others, *protocol.scoring.unit_expressions()], protocol.turns)

    @cached_property
    def count(self) -> int:
        """How many cells there are."""
        return len(self.order) if self._has_gaps else self.size

    @cached_property
    def order(self) -> array[int]:
        """The numbers of the cells, in the order in which they start."""
        protocol = self.protocol
        numbers = self._latin() if protocol.order == "latin" else range(self.size)
        if self._has_gaps:
            numbers = (number for number in numbers if self.steps(self.cell(number)))
        order = array("i", numbers)
        if protocol.order == "shuffled":
            random.Random(protocol.seed).shuffle(order)
        return order

    def _latin(self) -> Iterator[int]:
        shifts = latin_shifts(self.protocol)
        for repeat in range(1, self.protocol.repeats + 1):
            for model in range(self._models):
                for scenario, shift in enumerate(shifts):
                    for condition in latin_row(self.protocol, shift, repeat):
                        yield self.cell_at(model, condition, scenario, repeat).number

    def positions(self) -> list[Positions]:
        """Where the conditions stand in a Latin order. Empty for any other."""
        return latin_positions(self.protocol)

    def cells(self, shard: Shard | None = None) -> Iterator[Cell]:
        """Every cell, or those of a shard, in the order in which they start."""
        cells = map(self.cell, self.order)
        return cells if shard is None else (cell for cell in cells if self.in_shard(cell, shard))

    def in_shard(self, cell: Cell, shard: Shard) -> bool:
        """Whether the cell is this shard's. Whole sets are dealt out in turn."""
        set_number = ((cell.repeat - 1) * self._models + cell.model) * self._scenarios + cell.scenario
        return set_number % shard.of == shard.number - 1

    @cached_property
    def fingerprint(self) -> str:
        """The hash of what is collected."""
        return hashes.fingerprint(self.protocol, self.rendering)

    @cached_property
    def analysis_hash(self) -> str:
        """The hash of how it is scored."""
        return hashes.analysis_hash(self.protocol, self.rendering)
