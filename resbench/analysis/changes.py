"""The parts of the analysis that this version computes differently from earlier ones."""

from __future__ import annotations

from resbench.methods import MethodChange
from resbench.protocol.model import Protocol


def changes_used(protocol: Protocol) -> list[MethodChange]:
    """The changes that this protocol uses and that belong to no one metric. Each can alter any metric."""
    return []
