"""The cells that `doctor` rehearses, to learn what a study will ask of a participant."""

from __future__ import annotations

from resbench.plan.participant import Participant
from resbench.plan.plan import Cell, Plan

_SPREAD = 20  # cells from all over the run's order


def sample_cells(plan: Plan, participant: Participant) -> list[Cell]:
    """A cell of each condition and some more, as far as the participant speaks in them."""
    step = plan.count // _SPREAD | 1  # odd, so that cells which alternate are both met
    spread = [plan.cell(number) for number in plan.order[::step]]
    cells = []
    for like in [*_first_of_each_condition(plan), *spread]:
        cell = _with_participant(plan, like, participant)
        if cell and cell not in cells:
            cells.append(cell)
    return cells


def _first_of_each_condition(plan: Plan) -> list[Cell]:
    first: dict[int, Cell] = {}
    for cell in map(plan.cell, plan.order):
        first.setdefault(cell.condition, cell)
        if len(first) == len(plan.protocol.conditions):
            break
    return list(first.values())


def _with_participant(plan: Plan, like: Cell, participant: Participant) -> Cell | None:
    """The same cell of the first model under test in whose conversation the participant speaks."""
    for model in range(len(plan.protocol.models)):
        cell = plan.cell_at(model, like.condition, like.scenario, like.repeat)
        if any(plan.participant(cell, step.turn) is participant for step in plan.steps(cell)):
            return cell
    return None
