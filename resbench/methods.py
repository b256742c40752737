"""The methods that a version computes differently from the versions before it.

No old parser or estimator is kept. This list is how reports and `verify` know which stored values may differ today.
"""

from __future__ import annotations

from collections.abc import Collection

from msgspec import Struct


class MethodChange(Struct, frozen=True):
    """A change to how replies are read or how a figure is computed."""

    version: str  # the first that has it
    summary: str  # a sentence for reports
    affects: frozenset[str] = frozenset()  # the parts of a metric that can differ; empty for all of them


def is_later(version: str, other: str) -> bool:
    """Whether one version of resbench came after another."""
    from packaging.version import Version

    return Version(version) > Version(other)


def since(version: str, changes: Collection[MethodChange]) -> list[MethodChange]:
    """Those of the changes that came after this version, each once."""
    return [change for change in dict.fromkeys(changes) if is_later(change.version, version)]
