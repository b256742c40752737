"""The difference in meaning between two protocols, under three heads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from resbench.plan.identity import meaning_of
from resbench.plan.plan import Plan
from resbench.report.document import Block, Heading, Paragraph, Verbatim, plain_text
from resbench.text import Json
from resbench.trail.diff.answers import answer_changes
from resbench.trail.diff.changes import Change
from resbench.trail.diff.data import table_changes, variable_changes
from resbench.trail.diff.design import design_changes
from resbench.trail.diff.prompts import prompt_changes
from resbench.trail.diff.prose import prose_changes
from resbench.trail.diff.rules import rule_changes

UNEXPLAINED = "the {} changed in a way that this diff cannot name, so compare the files themselves"
_HEADS = {"sees": "What the model sees", "scored": "How it is scored", "prose": "Prose"}


@dataclass(frozen=True)
class Diff:
    """What differs in what the model sees, in how it is scored, and in prose. It is false if nothing does."""

    sees: list[Change]
    scored: list[Change]
    prose: list[Change]
    fingerprints: tuple[str, str]
    analysis_hashes: tuple[str, str]

    def __iter__(self) -> Iterator[Change]:
        return iter((*self.sees, *self.scored, *self.prose))

    def __bool__(self) -> bool:
        return bool(self.sees or self.scored or self.prose)

    def as_json(self) -> Json:
        """What `resbench diff --json` prints."""

        def describe(change: Change) -> Json:
            return {
                "summary": change.summary,
                "diff": plain_text(change.words),
                "feeds": list(change.affects),
                "cells": change.cells,
            }

        hashes = {"fingerprint": self.fingerprints, "analysis_hash": self.analysis_hashes}
        return {
            "changed": bool(self),
            **{head: [describe(change) for change in getattr(self, head)] for head in _HEADS},
            **{name: {"old": old, "new": new} for name, (old, new) in hashes.items()},
        }

    def document(self) -> Iterator[Block]:
        """The changes under their heads, to print."""
        if not self:
            yield Paragraph("No change in meaning.")
            return
        for head, title in _HEADS.items():
            yield Heading(title, 3)
            for change in getattr(self, head):
                yield Paragraph([("strong", change.summary), ("dim", change.labels_remark)])
                if change.words:
                    yield Verbatim(change.words)
            if not getattr(self, head):
                yield Paragraph([("dim", "No change.")])
                if head == "scored" and self.sees and len(set(self.analysis_hashes)) > 1:
                    yield Paragraph([("dim", "The analysis hash changed with the design: it covers every cell.")])


def diff_plans(old: Plan, new: Plan) -> Diff:
    """Compares by today's hashes, whichever format each plan's own are in."""
    sees: list[Change] = []
    scored: list[Change] = []
    was = meaning_of(old)
    now = meaning_of(new)
    if was.fingerprint != now.fingerprint:
        sees = [*design_changes(old.protocol, new.protocol), *prompt_changes(old, new)]
        sees += table_changes(old.protocol, new.protocol, are_shown=True)
        # A changed hash is never passed over in silence.
        sees = sees or [Change(UNEXPLAINED.format("fingerprint"))]
    if sees or was.analysis_hash != now.analysis_hash:
        scored = [*rule_changes(old.protocol, new.protocol), *answer_changes(old, new)]
        scored += [
            *table_changes(old.protocol, new.protocol, are_shown=False),
            *variable_changes(old.protocol, new.protocol),
        ]
        # Other cells bring other ideals, so a change of design can explain this hash too.
        if not sees and not scored:
            scored = [Change(UNEXPLAINED.format("analysis hash"))]
    prose = list(prose_changes(old.protocol, new.protocol))
    return Diff(sees, scored, prose, (old.fingerprint, new.fingerprint), (old.analysis_hash, new.analysis_hash))
