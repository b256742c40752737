"""Every kind of metric, by the key that names it in a protocol."""

from __future__ import annotations

from resbench.estimators.base import Measure
from resbench.estimators.count import Count

_KINDS: tuple[type[Measure], ...] = (Count,)

MEASURES = {each.kind: each for each in _KINDS}
