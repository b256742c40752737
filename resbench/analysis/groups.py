"""The names of a metric's groups."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from resbench.analysis.observations import Group


def group_names(groups: Sequence[Group]) -> list[str]:
    """The keys of each group joined by `_` or, where two groups would then share a name, by ` / `."""
    joined = ["_".join(group) for group in groups]
    uses = Counter(joined)
    return [name if uses[name] == 1 else " / ".join(group) for name, group in zip(joined, groups, strict=True)]
