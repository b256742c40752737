"""Compares earlier runs with one plan."""

from __future__ import annotations

from functools import cached_property

from resbench.plan.identity import Meaning, meaning_of
from resbench.plan.plan import Plan
from resbench.protocol.conventions import HASH_FORMAT
from resbench.text import Json
from resbench.trail.history.index import RunNote
from resbench.trail.history.summary import PlanSummary


class PlanComparison:
    """What an earlier run has in common with a plan. Hashes and summaries take time, so each is made when needed."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @cached_property
    def summary(self) -> PlanSummary:
        """What the plan asks."""
        return PlanSummary.of(self.plan)

    @cached_property
    def meaning(self) -> Meaning:
        """The plan's hashes in today's format."""
        return meaning_of(self.plan)

    def sameness(self, stored: Meaning, todays: Meaning | None) -> Json:
        """An entry's `same_plan` and `same_analysis`, from a run's hashes in today's format or else as stored."""
        theirs = todays or stored
        own = [self.meaning] if todays else self._meaning_in_each_format
        return {
            "same_plan": any(each.fingerprint == theirs.fingerprint for each in own),
            "same_analysis": any(each.analysis_hash == theirs.analysis_hash for each in own),
        }

    def shares(self, note: RunNote) -> Json:
        """An entry's `prompts_seen` and `cells_seen`, if the note says what its run asked."""
        if note.asked is None:
            return {}
        prompts = self.summary.prompts_seen(note.asked)
        cells = self.summary.cells_seen(note.asked) * note.finished
        return {"prompts_seen": round(prompts, 4), "cells_seen": round(cells, 4)}

    @cached_property
    def _meaning_in_each_format(self) -> list[Meaning]:
        older = [meaning_of(self.plan, hash_format) for hash_format in range(1, HASH_FORMAT)]
        return [*older, self.meaning]
