"""Cronbach's alpha. Scores have a line for each unit and a column for each item."""

from __future__ import annotations

import numpy as np
from scipy.special import fdtri, stdtrit

from resbench.estimators.krippendorff import clear_deviation
from resbench.estimators.table import Floats


def totals_vary(scores: Floats) -> bool:
    """Whether the units' totals differ by more than rounding."""
    return bool(np.ptp(scores.sum(axis=1)) > 1e-12 * np.abs(scores).max())


def alpha(scores: Floats) -> float:
    """Cronbach's alpha."""
    items = scores.shape[1]
    return float(items / (items - 1) * (1 - scores.var(axis=0).sum() / scores.sum(axis=1).var()))


def bounds(scores: Floats, value: float, tail: float) -> tuple[float, float]:
    """Feldt's (1965) bounds, which hold for normal scores, widened by a jackknife for others.

    Where the items seldom disagree a sample may show too little of it, so the lower bound allows for one more row in
    which they do. The work is on 1 - alpha, here called the unreliability.
    """
    rows, items = scores.shape
    least, most = (1 - value) * fdtri(rows - 1, (rows - 1) * (items - 1), [tail, 1 - tail])
    t = -float(stdtrit(rows - 1, tail))
    deviations = np.apply_along_axis(clear_deviation, 0, scores)
    disagreeing_row = scores.mean(axis=0) + deviations * np.resize([1, -1], items)
    with np.errstate(all="ignore"):
        jackknife = _unreliability_without_each(np.vstack([scores, disagreeing_row]))
        error_of_root = np.sqrt(rows * jackknife.var() / jackknife.mean()) / 2
        most = np.fmax(most, (np.sqrt(jackknife.mean()) + t * error_of_root) ** 2)
        error_of_log = np.sqrt((rows - 1) * np.log(_unreliability_without_each(scores)).var())
        least = np.fmin(least, (1 - value) * np.exp(-t * error_of_log))
    return min(value, 1 - float(most)), max(value, 1 - float(least))


def _unreliability_without_each(scores: Floats) -> Floats:
    """1 - alpha, with each row left out in turn. It is 1 where the other rows' totals do not vary."""
    rows, items = scores.shape
    centred = scores - scores.mean(axis=0)
    of_items = (centred**2).sum(axis=1)
    of_totals = centred.sum(axis=1) ** 2
    rest = of_totals.mean() * (rows - 1) - of_totals
    shares = np.where(rest > 1e-9 * of_totals.sum(), (of_items.mean() * (rows - 1) - of_items) / rest, 1)
    return np.asarray((items * shares - 1) / (items - 1))
