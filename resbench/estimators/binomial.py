"""Exact bounds and tests for a share. The counts may be fractions, as where clusters make fewer trials count.

`scipy.special` has all that they need, and imports far quicker than `scipy.stats`.
"""

from __future__ import annotations

from scipy.special import betainc, betaincinv

from resbench.estimators.inference import tidy


def clopper_pearson(successes: float, trials: float, tail: float = 0.025) -> tuple[float, float]:
    """The lower and upper bound, each of which misses with a chance of at most `tail`."""
    failures = trials - successes
    low = betaincinv(successes, failures + 1, tail) if successes > 0 else 0
    high = betaincinv(successes + 1, failures, 1 - tail) if failures > 0 else 1
    return tidy(low), tidy(high)


def at_least(successes: float, trials: float, chance: float) -> float:
    """The probability of this many successes or more."""
    return float(betainc(successes, trials - successes + 1, chance)) if successes > 0 else 1.0


def at_most(successes: float, trials: float, chance: float) -> float:
    """The probability of this many successes or fewer."""
    return at_least(trials - successes, trials, 1 - chance)
