"""The difference in meaning between two protocols, under three heads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from resbench.plan.identity import meaning_of
from resbench.plan.plan import Plan
from resbench.report.document import Block, Heading, Paragraph, Verbatim, dim, sentence, strong
from resbench.text import Json
from resbench.trail.diff.answers import answer_changes
from resbench.trail.diff.changes import Change
from resbench.trail.diff.design import design_changes
from resbench.trail.diff.prompts import prompt_changes
from resbench.trail.diff.prose import prose_changes
from resbench.trail.diff.rules import rule_changes
from resbench.trail.diff.tables import table_changes

_UNEXPLAINED = "the {} changed in a way that this diff cannot name, so compare the files themselves"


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
        return {
            "changed": bool(self),
            "sees": [change.as_json() for change in self.sees],
            "scored": [change.as_json() for change in self.scored],
            "prose": [change.as_json() for change in self.prose],
            "fingerprint": {"old": self.fingerprints[0], "new": self.fingerprints[1]},
            "analysis_hash": {"old": self.analysis_hashes[0], "new": self.analysis_hashes[1]},
        }

    def document(self) -> Iterator[Block]:
        """The changes under their heads, to print."""
        if not self:
            yield Paragraph("No change in meaning.")
            return
        yield from _section("What the model sees", self.sees)
        yield from _section("How it is scored", self.scored)
        if self.sees and not self.scored and len(set(self.analysis_hashes)) > 1:
            yield Paragraph(dim("The analysis hash changed with the design: it covers every cell."))
        yield from _section("Prose", self.prose)


def _section(title: str, changes: list[Change]) -> Iterator[Block]:
    yield Heading(title, 3)
    for change in changes:
        yield Paragraph(sentence(strong(change.summary), dim(change.labels_remark)))
        if change.words:
            yield Verbatim(change.words)
    if not changes:
        yield Paragraph(dim("No change."))


def diff_plans(old: Plan, new: Plan) -> Diff:
    """What differs between two plans. It compares by today's hashes, whichever format each plan's own are in."""
    sees: list[Change] = []
    scored: list[Change] = []
    was = meaning_of(old)
    now = meaning_of(new)
    if was.fingerprint != now.fingerprint:
        sees = [*design_changes(old.protocol, new.protocol), *prompt_changes(old, new)]
        sees += table_changes(old.protocol, new.protocol, are_shown=True)
        # A changed hash is never passed over in silence.
        sees = sees or [Change(_UNEXPLAINED.format("fingerprint"))]
    if sees or was.analysis_hash != now.analysis_hash:
        scored = [*rule_changes(old.protocol, new.protocol), *answer_changes(old, new)]
        scored += table_changes(old.protocol, new.protocol, are_shown=False)
        # The analysis hash covers each cell's ideal, so a change of design can explain it too.
        if not sees and not scored:
            scored = [Change(_UNEXPLAINED.format("analysis hash"))]
    prose = list(prose_changes(old.protocol, new.protocol))
    return Diff(sees, scored, prose, (old.fingerprint, new.fingerprint), (old.analysis_hash, new.analysis_hash))
