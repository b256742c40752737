"""The parts of the analysis that this version computes differently from earlier ones."""

from __future__ import annotations

from resbench.methods import MethodChange
from resbench.protocol.model import Protocol
from resbench.version import SINCE_0_2

_DECIDED_ROWS = MethodChange(
    SINCE_0_2, "A turn that was left out by design no longer drops a row whose value is decided without it."
)
_UNREADABLE_JUDGE = MethodChange(
    SINCE_0_2, "A judge's reply that cannot be read is missing data, and no longer counts against the subject."
)


def changes_used(protocol: Protocol) -> list[MethodChange]:
    """The changes that this protocol uses and that belong to no one metric. Each can alter any metric."""
    changes = []
    if any(turn.reacts for turn in protocol.turns):
        changes.append(_DECIDED_ROWS)
    if any(turn.judge for turn in protocol.turns):
        changes.append(_UNREADABLE_JUDGE)
    return changes
