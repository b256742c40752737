"""Matches the cells of two plans, and groups those that changed in the same way."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from resbench.plan.plan import Plan
from resbench.plan.slots import Slot
from resbench.protocol.model import Protocol
from resbench.report.document import Span
from resbench.text import counted, listing
from resbench.trail.diff.words import edits, in_context, word_diff
from resbench.workers import chunks

_MOST_GROUPS = 20  # for each part of a conversation
_FEW_SCENARIOS = 3
_BATCH = 1000  # slots


class Match(NamedTuple):
    """The same condition, scenario and repeat in two plans."""

    old: Slot
    new: Slot
    cells: int  # how many of the new plan's cells it stands for


def match_batches(old: Plan, new: Plan) -> list[Iterator[Match]]:
    """Every slot that both plans have, in batches that can be compared apart."""
    before = old.protocol
    after = new.protocol
    conditions = _shared([each.name for each in before.conditions], [each.name for each in after.conditions])
    scenarios = _shared(before.scenarios.ids, after.scenarios.ids)
    repeats = min(before.repeats, after.repeats)
    varies = old.rendering.varies_by_repeat or new.rendering.varies_by_repeat
    distinct_repeats = repeats if varies else 1
    cells = len(after.models) * repeats // distinct_repeats

    def match(number: int) -> Match:
        rest, place = divmod(number, len(scenarios))
        old_scenario, scenario = scenarios[place]
        repeat, place = divmod(rest, len(conditions))
        old_condition, condition = conditions[place]
        return Match(Slot(old_condition, old_scenario, repeat + 1), Slot(condition, scenario, repeat + 1), cells)

    count = distinct_repeats * len(conditions) * len(scenarios)
    return [map(match, numbers) for numbers in chunks(count, _BATCH)]


def _shared(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    numbers = {name: number for number, name in enumerate(old)}
    return [(numbers[name], number) for number, name in enumerate(new) if name in numbers]


@dataclass
class CellGroup:
    """The cells in which one part of the conversation changed in the same way."""

    part: str
    example: Match
    words: Sequence[Span]
    is_mixed: bool  # it holds whatever did not fit in the other groups
    cells: int = 0
    conditions: dict[int, None] = field(default_factory=dict)
    scenarios: dict[int, None] = field(default_factory=dict)

    def add(self, match: Match) -> None:
        """Counts a slot's cells."""
        self.cells += match.cells
        self.conditions[match.new.condition] = None
        if len(self.scenarios) <= _FEW_SCENARIOS:
            self.scenarios[match.new.scenario] = None

    def summary(self, protocol: Protocol) -> str:
        """Which part changed, and where."""
        names = [protocol.conditions[number].name for number in self.conditions]
        ids = protocol.scenarios.ids
        where = " and ".join(names) if len(names) == 2 else listing(names)
        if len(names) == len(protocol.conditions) > 2:
            where = "every condition"
        if len(self.scenarios) <= min(_FEW_SCENARIOS, len(ids) - 1):
            where += f", scenario {listing(ids[number] for number in self.scenarios)}"
        mixed = ", in further ways such as this" if self.is_mixed else ""
        return f"{self.part}, in {counted(self.cells, 'cell')} of {where}{mixed}"


class CellGroups:
    """Sorts changed cells into groups."""

    def __init__(self) -> None:
        self._parts: dict[str, dict[Hashable, CellGroup]] = {}

    def add(self, part: str, match: Match, old: str, new: str) -> None:
        """Notes that a part of a slot's conversation went from one text to another."""
        groups = self._parts.setdefault(part, {})
        words = word_diff(old, new)
        # A text that comes or goes as a whole is one change, whatever it says.
        key: Hashable = edits(words) if old and new else bool(old)
        if key not in groups and len(groups) >= _MOST_GROUPS:
            key = None
        if key not in groups:
            groups[key] = CellGroup(part, match, in_context(words), is_mixed=key is None)
        groups[key].add(match)

    def __iter__(self) -> Iterator[CellGroup]:
        return (group for groups in self._parts.values() for group in groups.values())
