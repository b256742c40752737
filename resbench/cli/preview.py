"""What `plan` prints."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from resbench.plan.order import Positions
from resbench.report.conversations import sample_conversations, scenario_number
from resbench.report.document import Block, Bullets, Heading, Paragraph, Table
from resbench.text import counted, dollars, listing

if TYPE_CHECKING:
    from resbench import Preview

_MOST_CONDITIONS = 12
_MOST_GROUPS = 12


def plan_document(preview: Preview, scenario: str | None) -> Iterator[Block]:
    """A sample conversation under each condition, their order, and the size and cost of the run."""
    plan = preview._plan
    protocol = plan.protocol
    chosen = None if scenario is None else scenario_number(plan, scenario)
    yield Heading(protocol.prose.title, 1)
    yield from sample_conversations(plan, chosen, _MOST_CONDITIONS)
    if len(protocol.conditions) > _MOST_CONDITIONS:
        yield Paragraph(f"The first {_MOST_CONDITIONS} conditions are shown; --json prints every cell.")
    if positions := plan.positions():
        yield from _positions(positions)
    if preview.deviations:
        yield Heading("Deviations")
        yield Bullets(preview.deviations)
    yield from _size(preview)


def _positions(groups: Sequence[Positions]) -> Iterator[Block]:
    """All scenarios together, and each group in which the positions are uneven."""
    overall, *levels = groups
    uneven = [group for group in levels if not group.is_balanced]
    yield Heading("Positions of the conditions")
    yield Paragraph("How often each condition comes first, second and so on among a scenario's conversations:")
    rows = []
    for group in [overall, *uneven[:_MOST_GROUPS]]:
        for condition, counts in group.counts.items():
            rows.append([group.group or "all", condition, *(f"{count:,}" for count in counts)])
    places = [str(number) for number in range(1, len(overall.counts) + 1)]
    yield Table(["Scenarios", "Condition", *places], rows, text_columns=2, naming_columns=2)
    if uneven:
        fix = "`order: {latin: [FIELD]}` balances them within a field."
        yield Paragraph(f"Positions are uneven within {_fields(uneven)}. {fix}")
    elif levels:
        yield Paragraph(f"Positions are as even as they can be within {_fields(levels)}.")


def _fields(groups: Sequence[Positions]) -> str:
    return listing(dict.fromkeys(group.group.partition(" = ")[0] for group in groups))


def _size(preview: Preview) -> Iterator[Block]:
    estimates = preview.estimates
    yield Heading("Size and estimated cost")
    rows = []
    for each in estimates:
        calls = _between(each.least_calls, each.calls, "{:,}".format)
        cost = "unknown" if each.cost is None else _between(each.least_cost, each.cost, dollars)
        rows.append([each.name, calls, f"{each.input_tokens:,}", f"{each.output_tokens:,}", cost])
    yield Table(["Model", "Calls", "Tokens in", "Tokens out", "Cost"], rows)
    least_calls = sum(each.least_calls for each in estimates)
    calls = counted(preview.calls, "call")
    if least_calls < preview.calls:
        calls = f"{least_calls:,} to {calls}, depending on the replies"
    cost = "The price is unknown"
    if preview.cost is not None:
        cost = f"About {_between(sum(each.least_cost or 0 for each in estimates), preview.cost, dollars)}"
    yield Paragraph(f"{counted(len(preview), 'cell')}, {calls}. {cost}; retries are not counted.")


def _between(least: float | None, most: float, write: Callable[[float], str]) -> str:
    if least is None or write(least) == write(most):
        return write(most)
    return f"{write(least)} to {write(most)}"
