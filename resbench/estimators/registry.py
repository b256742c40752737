"""Every kind of metric, by the key that names it in a protocol."""

from __future__ import annotations

from resbench.estimators.base import Estimator
from resbench.estimators.count import Count
from resbench.estimators.mcnemar import McNemar
from resbench.estimators.mean import Mean
from resbench.estimators.median import Median
from resbench.estimators.rate import Rate
from resbench.estimators.value import Value

_KINDS: tuple[type[Estimator | Value], ...] = (Count, Rate, Mean, Median, McNemar, Value)

MEASURES = {each.kind: each for each in _KINDS}
