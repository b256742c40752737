"""Which of an earlier version's values a change of method may have moved, and how far."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from resbench import methods
from resbench.analysis import changes as analysis_changes
from resbench.analysis.readings import course_paths, readings_in, turns_meant
from resbench.plan import readings
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies, Reply
from resbench.plan.steps import Step
from resbench.protocol.analysis_plan import Metric, RowMetric, reads_cells
from resbench.protocol.model import Protocol

_BARE = re.compile(r"([A-Za-z0-9_]+)\.?")
_NO_REPLY = ("error", "omitted")
_COMPLETE = -1  # stands beside the turns' numbers for whether a cell is complete


def reading_changes(protocol: Protocol) -> list[methods.MethodChange]:
    """The changes to how the protocol's replies are read and counted, which belong to no one metric."""
    return [*readings.changes_used(protocol), *analysis_changes.changes_used(protocol)]


class ChangeImpact:
    """How the changes of method since the version `writer` bear on one run.

    A turn of a cell is affected if that version may have read it otherwise. `model` is None for all models.
    """

    def __init__(self, plan: Plan, replies: Sequence[Replies], writer: str) -> None:
        self._plan = plan
        self._replies = replies
        self._writer = writer

    def affected_cells(self, model: str | None, condition: str) -> int:
        """How many of a condition's cells are affected, which is how far its counts may have moved."""
        conditions = self._plan.protocol.conditions
        return sum(conditions[cell.condition].name == condition for cell in self._cells_of(model))

    def has_changed(self, metric: Metric, part: str) -> bool:
        """Whether this part of a metric is computed differently."""
        return any(part in each.affects or not each.affects for each in methods.since(self._writer, metric.changes))

    def affected_rows(self, metric: RowMetric, model: str | None) -> float:
        """At most how many of a metric's rows may have entered it, left it or changed."""
        turns = self._turns_read(metric)
        cells = [cell for cell in self._cells_of(model) if self._affected[cell] & turns]
        if cells and (metric.over or metric.weight):
            return math.inf
        sets = len({(cell.model, cell.scenario, cell.repeat) for cell in cells})
        has_row_per_cell = reads_cells(*metric.expressions())
        return sets * len(self._plan.protocol.conditions) if has_row_per_cell else sets

    def _cells_of(self, model: str | None) -> Iterator[Cell]:
        models = self._plan.protocol.models
        return (cell for cell in self._affected if model in (None, models[cell.model].name))

    def _turns_read(self, metric: Metric) -> set[int]:
        protocol = self._plan.protocol
        expressions = [*metric.expressions(), *protocol.scoring.exclude.values()]
        if course_paths(expressions, protocol):
            return {turn.number for turn in protocol.turns}
        found: set[int] = set()
        for reference in readings_in(expressions, protocol):
            found.update(turn.number for turn in turns_meant(reference, protocol.turns, protocol))
        if any("complete" in expression.names for expression in expressions):
            found.add(_COMPLETE)
        return found

    @cached_property
    def _affected(self) -> dict[Cell, set[int]]:
        """The cells that have affected turns, with the numbers of those."""
        plan = self._plan
        if not methods.since(self._writer, reading_changes(plan.protocol)):
            return {}
        affected = {}
        for cell in plan.cells():
            if turns := set(self._affected_turns(plan.steps(cell), self._replies[cell.number])):
                affected[cell] = turns
        return affected

    def _affected_turns(self, steps: Iterable[Step], replies: Replies) -> Iterator[int]:
        """The records fix a conversation's course, so an affected reply does not affect the turns after it."""
        for step in steps:
            turn = step.turn
            own = [reply for reply in replies if reply.turn == turn.number and reply.status not in _NO_REPLY]
            is_plain_text = turn.is_plain and not turn.reply and not turn.answer.logprobs
            if not is_plain_text or not all(_is_read_alike(step, reply) for reply in own):
                yield turn.number
            if not own and not self._plan.is_fixed:  # why it has no reply may rest on how another was read
                yield from (turn.number, _COMPLETE)


def _is_read_alike(step: Step, reply: Reply) -> bool:
    """Every version reads a reply that is just its answer in the same way."""
    word = _BARE.fullmatch(reply.text.strip())
    if word is None:
        return False
    result = readings.read_reply(step, reply)
    return bool(result.valid) and str(result.label or result.answer) == word[1]
