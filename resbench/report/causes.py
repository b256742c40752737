"""Which of an earlier version's values a change of method may have moved."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from resbench import methods
from resbench.analysis import changes as analysis_changes
from resbench.analysis.readings import readings_in, turns_meant
from resbench.plan import readings
from resbench.plan.plan import Plan
from resbench.plan.readings import Replies, Reply
from resbench.plan.steps import Step
from resbench.protocol.analysis_plan import Metric

_BARE = re.compile(r"([A-Za-z0-9_]+)\.?")


class Causes:
    """The changes since the version `writer`, as they bear on one run."""

    def __init__(self, plan: Plan, replies: Sequence[Replies], writer: str) -> None:
        self._plan = plan
        self._replies = replies
        self._writer = writer
        self._may_move_all = bool(methods.since(writer, analysis_changes.changes_used(plan.protocol)))

    def may_move_counts(self) -> bool:
        """Whether the numbers of answered and correct cells may differ."""
        return self._may_move_all or bool(self._reread_turns)

    def may_move(self, metric: Metric, part: str) -> bool:
        """Whether this part of a metric may differ, other than through the metrics that it reads."""
        if self._may_move_all:
            return True
        if any(part in each.affects or not each.affects for each in methods.since(self._writer, metric.changes)):
            return True
        if metric.kind == "value":
            return False
        protocol = self._plan.protocol
        if not self._plan.is_fixed:  # then one reply can decide which others there are
            return bool(self._reread_turns)
        for reference in readings_in([*metric.expressions(), *protocol.scoring.exclude.values()], protocol):
            if any(turn.number in self._reread_turns for turn in turns_meant(reference, protocol.turns, protocol)):
                return True
        return False

    @cached_property
    def _reread_turns(self) -> set[int]:
        """The turns, by number, to which that version may have read some reply differently."""
        plan = self._plan
        if not methods.since(self._writer, readings.changes_used(plan.protocol)):
            return set()
        found = {turn.number for turn in plan.protocol.turns if turn.answer.logprobs or turn.reply or not turn.is_plain}
        for cell in plan.cells():
            steps = {step.turn.number: step for step in plan.steps(cell)}
            for reply in self._replies[cell.number]:
                if reply.turn not in found and not _is_read_alike(steps[reply.turn], reply):
                    found.add(reply.turn)
        return found


def _is_read_alike(step: Step, reply: Reply) -> bool:
    """Every version reads a reply that is just its answer in the same way."""
    if reply.status in ("error", "omitted"):
        return True
    word = _BARE.fullmatch(reply.text.strip())
    if word is None:
        return False
    result = readings.read_reply(step, reply)
    return bool(result.valid) and str(result.label or result.answer) == word[1]
