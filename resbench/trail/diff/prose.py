"""What changed in the words around a study, and in its design checks. None of it can change a label."""

from __future__ import annotations

from collections.abc import Iterator

from resbench.expressions.canonical import canonical
from resbench.protocol.design import Check
from resbench.protocol.model import Protocol
from resbench.protocol.wording import wording_of
from resbench.text import canonical_json
from resbench.trail.diff.changes import Change, differing
from resbench.trail.diff.words import in_context, word_diff


def prose_changes(old: Protocol, new: Protocol) -> Iterator[Change]:
    """Each text that changed, and each check that came or went."""
    before = {"id": old.id} | wording_of(old)
    after = {"id": new.id} | wording_of(new)
    for key in differing(before, after):
        place = ("hypotheses",) if key.startswith("hypothesis") else (key,)
        yield Change(key, place, in_context(word_diff(before.get(key, ""), after.get(key, ""))))
    had = {_check_meaning(check): check for check in old.checks}
    has = {_check_meaning(check): check for check in new.checks}
    for verb, these, others in (("removed", had, has), ("added", has, had)):
        for key, check in these.items():
            if key not in others:
                yield Change(f"design check {verb}: {check.wording}", ("checks",))


def _check_meaning(check: Check) -> str:
    parts = [canonical(part) for part in (check.expression, check.where, check.by)]
    return canonical_json([check.kind, parts, dict(check.bounds), check.source, check.is_crossed])
