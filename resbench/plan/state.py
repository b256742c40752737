"""A cell's state variables, and the assignments that change them."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct, field

from resbench.expressions import DRAWS, POSITION, Draws, Position
from resbench.plan.steps import value_of
from resbench.protocol.presentation import Assignment
from resbench.text import Json


class NullAssignment(Exception):
    """A `set` came out null."""

    def __init__(self, assignment: Assignment) -> None:
        super().__init__(f"`set` gave null for '{assignment.variable}'")
        self.assignment = assignment


class State(Struct, frozen=True):
    """The variables at one moment. It never changes, so a retry or a failed tool call simply keeps the old one."""

    values: Json = field(default_factory=dict)
    drawn: tuple[Assignment, ...] = ()  # those that have drawn in this round, since a tool may be called again

    def in_a_new_round(self) -> State:
        """The same values, with no draw made yet."""
        return State(self.values) if self.drawn else self

    def after(self, assignments: Iterable[Assignment], scope: Json, allows_null: bool = False) -> State:
        """The state after these assignments, in order. Raises `TurnError` or `NullAssignment`."""
        values = dict(self.values)
        drawn = self.drawn
        scope = {**scope, "state": values}
        for assignment in assignments:
            if not assignment.value.names.isdisjoint({DRAWS, POSITION}):
                scope[DRAWS] = _draws(scope[POSITION], assignment, drawn.count(assignment))
                drawn += (assignment,)
            value = value_of(assignment.value, scope)
            if value is None and not allows_null:
                raise NullAssignment(assignment)
            values[assignment.variable] = value
        return State(values, drawn)


def _draws(position: Position, assignment: Assignment, times_before: int) -> Draws:
    variable = f"{assignment.variable}/{assignment.number}/{times_before}"
    return Draws(position.seed, position.scenario_id, position.repeat, variable, position.round)
