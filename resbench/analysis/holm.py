"""Holm's correction for a family of tests."""

from __future__ import annotations

from collections.abc import Sequence

from resbench.estimators.inference import tidy


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """The adjusted p values. A test that came out null stays in the family, so that losing it helps no other."""
    adjusted: list[float | None] = [None] * len(p_values)
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    highest = 0.0
    for rank, (p, index) in enumerate(ranked):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p))
        adjusted[index] = tidy(highest)
    return adjusted
