"""Where each condition stands in a Latin order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from resbench.protocol.model import Protocol
from resbench.text import as_text

_MOST_LEVELS = 12  # a field with more is taken for a text or an id, and not for a factor


class Positions(NamedTuple):
    """How often each condition comes first, second and so on, in a group of scenarios."""

    group: str  # as 'domain = health'; empty for all scenarios
    counts: dict[str, list[int]]

    @property
    def is_balanced(self) -> bool:
        """Whether no order could spread the positions more evenly."""
        return all(max(counts) - min(counts) <= 1 for counts in self.counts.values())


def latin_shifts(protocol: Protocol) -> list[int]:
    """For each scenario, how far its conditions are rotated in the first repeat.

    With fields, scenarios that share their values get consecutive shifts, and so every position in turn.
    """
    rows = protocol.scenarios.rows
    if not protocol.latin_fields:
        return list(range(len(rows)))
    groups = [[as_text(row.get(field)) for field in protocol.latin_fields] for row in rows]
    shifts = [0] * len(rows)
    for shift, scenario in enumerate(sorted(range(len(rows)), key=groups.__getitem__)):
        shifts[scenario] = shift
    return shifts


def latin_row(protocol: Protocol, shift: int, repeat: int) -> list[int]:
    """The conditions of one scenario and repeat, in the order in which they start."""
    count = len(protocol.conditions)
    per_repeat = 1 if protocol.latin_fields else len(protocol.scenarios.ids)
    first = shift + (repeat - 1) * per_repeat
    return [(first + position) % count for position in range(count)]


def latin_positions(protocol: Protocol) -> list[Positions]:
    """The positions over all scenarios, then within each level of each field that looks like a factor."""
    if protocol.order != "latin":
        return []
    shifts = latin_shifts(protocol)
    found = [_positions(protocol, "", shifts)]
    for field in protocol.scenarios.fields():
        levels: dict[str, list[int]] = {}
        for row, shift in zip(protocol.scenarios.rows, shifts, strict=True):
            levels.setdefault(as_text(row.get(field)), []).append(shift)
        is_a_factor = 1 < len(levels) <= min(_MOST_LEVELS, len(shifts) / 2)
        if is_a_factor or field in protocol.latin_fields:
            found += [_positions(protocol, f"{field} = {level}", within) for level, within in levels.items()]
    return found


def _positions(protocol: Protocol, group: str, shifts: Sequence[int]) -> Positions:
    conditions = protocol.conditions
    counts = [[0] * len(conditions) for _ in conditions]
    for shift, scenarios in Counter(shift % len(conditions) for shift in shifts).items():
        for repeat in range(1, protocol.repeats + 1):
            for position, condition in enumerate(latin_row(protocol, shift, repeat)):
                counts[condition][position] += scenarios
    return Positions(group, {condition.name: row for condition, row in zip(conditions, counts, strict=True)})
