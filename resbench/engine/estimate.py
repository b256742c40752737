"""Calls, tokens and cost, before any call is made."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from resbench.adapters import Usage
from resbench.engine.usage_model import expected_usage
from resbench.plan.participant import Participant
from resbench.plan.plan import Cell, Plan
from resbench.providers.prices import price_of

_SAMPLED_CELLS = 200
_SAMPLED_CALLS = 4000  # so that long conversations are estimated from fewer cells


@dataclass(frozen=True)
class CostEstimate:
    """What one model, partner or judge will take if every conversation goes on for as long as it can.

    `least_calls` and `least_cost` are for conversations that end as early as they can. Retries are not counted.
    """

    name: str
    provider: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None  # USD; None if the price is unknown
    role: str
    least_calls: int
    least_cost: float | None


@dataclass
class _Workload:
    """One participant's calls, and the cells that have them."""

    least: int
    most: int
    cells: list[int]


def estimate(plan: Plan, cells: Sequence[int], batch: bool = False) -> list[CostEstimate]:
    """An estimate for each participant. Calls are counted. Tokens are four bytes each, in a sample of the cells."""
    workloads = _count_calls(plan, cells)
    return [_estimate_one(plan, participant, workloads[participant], batch) for participant in plan.participants]


def _count_calls(plan: Plan, numbers: Sequence[int]) -> dict[Participant, _Workload]:
    workloads: defaultdict[Participant, _Workload] = defaultdict(lambda: _Workload(0, 0, []))
    for cells in _alike(plan, numbers):
        example = plan.cell(cells[0])
        speakers = set()
        for turn, calls in plan.outline(example).items():
            participant = plan.participant(example, turn)
            workload = workloads[participant]
            workload.least += calls.least * len(cells)
            workload.most += calls.most * len(cells)
            if calls.most and participant not in speakers:
                speakers.add(participant)
                workload.cells += cells
    return workloads


def _alike(plan: Plan, numbers: Sequence[int]) -> Iterator[list[int]]:
    """Groups of cells that make the same calls. A loop may have other rounds in every cell."""
    if plan.protocol.presentation.loops:
        yield from ([number] for number in numbers)
        return
    groups = defaultdict(list)
    for cell in map(plan.cell, numbers):
        groups[cell.model, cell.condition, id(plan.steps(cell))].append(cell.number)
    yield from groups.values()


def _estimate_one(plan: Plan, participant: Participant, workload: _Workload, batch: bool) -> CostEstimate:
    price = price_of(participant.model, batch)
    least: list[Usage] = []
    most: list[Usage] = []
    for cell in _sample(plan, workload):
        shortest, longest = expected_usage(plan, cell, participant)
        least += shortest
        most += longest
    scale = workload.most / max(len(most), 1)
    least_scale = workload.least / max(len(least), 1)
    return CostEstimate(
        name=participant.name,
        provider=participant.model.provider,
        calls=workload.most,
        input_tokens=round(scale * sum(usage.input for usage in most)),
        output_tokens=round(scale * sum(usage.output for usage in most)),
        cost=scale * sum(map(price.of, most)) if price else None,
        role=participant.role,
        least_calls=workload.least,
        least_cost=least_scale * sum(map(price.of, least)) if price else None,
    )


def _sample(plan: Plan, workload: _Workload) -> list[Cell]:
    if not workload.cells:
        return []
    size = min(_SAMPLED_CELLS, _SAMPLED_CALLS * len(workload.cells) // workload.most + 1)
    stride = len(workload.cells) // size | 1  # odd, so that it does not keep meeting the same condition
    return [plan.cell(number) for number in workload.cells[::stride]]
