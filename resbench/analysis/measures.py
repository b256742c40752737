"""Metrics as rules and formulas read them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, cast

from resbench.expressions import Wrapped
from resbench.text import as_text


class Parts(Wrapped):
    """A metric or one of its groups: `name` is its value, and `name.n` a part."""

    def __init__(self, value: Any = None, **parts: Any) -> None:
        self._value = value
        self._parts = parts
        self._deferred: dict[str, Callable[[], Any]] = {}

    def defer(self, part: str, compute: Callable[[], Any]) -> None:
        """Adds a part that is computed only if it is read."""
        self._deferred[part] = compute

    def unwrap(self) -> Any:
        return self._value

    def __getitem__(self, part: str) -> Any:
        if part in self._deferred:
            self._parts[part] = self._deferred.pop(part)()
        return self._parts.get(part)


class Groups(Wrapped):
    """A metric with groups or terms: `name['key']` is one, and `min(name)` reads them all."""

    def __init__(self, groups: Mapping[str, Parts]) -> None:
        self.groups = groups

    def unwrap(self) -> Groups:
        return self

    def __getitem__(self, key: Any) -> Parts:
        """A group that no row fell into is null."""
        return self.groups.get(as_text(key)) or Parts(n=0)

    def __iter__(self) -> Iterator[Any]:
        return (group.unwrap() for group in self.groups.values())

    def __len__(self) -> int:
        return len(self.groups)


def groups_of(metric: Parts | Groups) -> Mapping[str | None, Parts]:
    """Each group by name or, where there is none, the metric itself under None."""
    if isinstance(metric, Groups):
        return cast("Mapping[str | None, Parts]", metric.groups)
    return {None: metric}
