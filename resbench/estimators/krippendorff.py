"""Coefficients of agreement. Ratings have a line for each unit and a column for each judge, and NaN where absent."""

from __future__ import annotations

import itertools
import math
from fractions import Fraction

import numpy as np
from scipy.special import stdtrit

from resbench.estimators.table import Floats


def vary(ratings: Floats) -> bool:
    """Whether there are two different ratings."""
    return bool(np.nanmin(ratings) < np.nanmax(ratings))


def share_agreeing(ratings: Floats) -> Fraction:
    """The share of all pairs of ratings of one unit that are equal."""
    counts = np.isfinite(ratings).sum(axis=1)
    return 1 - Fraction(int(_within_units(ratings, is_nominal=True).sum()), int(counts @ (counts - 1)))


def kappa(ratings: Floats) -> float:
    """Cohen's kappa, for two judges."""
    levels, codes = np.unique(ratings, return_inverse=True)
    shares = [np.bincount(judge, minlength=len(levels)) / len(ratings) for judge in codes.reshape(-1, 2).T]
    observed = (ratings[:, 0] != ratings[:, 1]).mean()
    expected = 1 - shares[0] @ shares[1]
    return 1 - float(observed / expected)


def quadratic_kappa(ratings: Floats) -> float:
    """Cohen's kappa with quadratic weights, for two judges."""
    first, second = ratings.T
    expected = first.var() + second.var() + (first.mean() - second.mean()) ** 2
    return 1 - float(((first - second) ** 2).mean() / expected)


def alpha(ratings: Floats, scale: str) -> float:
    """Krippendorff's alpha."""
    return 1 - _disagreement(ratings, scale)[0]


def bounds(ratings: Floats, scale: str, tail: float) -> tuple[float, float]:
    """Jackknife bounds for alpha. Each allows for one more unit that tells against it, so neither can collapse."""
    given = ratings[np.isfinite(ratings)]
    if scale == "nominal":
        levels, counts = np.unique(given, return_counts=True)
        extremes = levels[np.argsort(counts, kind="stable")[[0, -1]]]  # the rarest and the commonest
    else:
        extremes = given.mean() + clear_deviation(given) * np.array([-1, 1])
    split = np.resize(extremes, ratings.shape[1])
    low = _jackknife_bound(np.vstack([ratings, split]), scale, tail)
    united = [np.vstack([ratings, np.full(ratings.shape[1], level)]) for level in extremes]
    high = max(_jackknife_bound(each, scale, 1 - tail) for each in united)
    value = alpha(ratings, scale)
    return min(value, max(low, -1)), max(value, min(high, 1))


def clear_deviation(ratings: Floats) -> float:
    """How far from the mean each of two ratings lies if they clearly disagree: an SD, and at least half a step."""
    steps = np.diff(np.unique(ratings))
    return max(float(ratings.std()), float(steps.min()) / 2 if len(steps) else 0)


def _jackknife_bound(ratings: Floats, scale: str, at: float) -> float:
    whole, without_each = _disagreement(ratings, scale)
    units = len(ratings)
    error = math.sqrt((units - 1) * float(without_each.var()))
    return 1 - whole + float(stdtrit(units - 1, at)) * error


def _disagreement(ratings: Floats, scale: str) -> tuple[float, Floats]:
    """Observed over expected disagreement: of all units, and with each left out in turn."""
    is_rated = np.isfinite(ratings)
    levels, codes, counts = np.unique(ratings[is_rated], return_inverse=True, return_counts=True)
    total = len(codes)
    if scale == "ordinal":
        levels = counts.cumsum() - counts / 2  # the ordinal distance is the interval one between mid-ranks
    if scale == "nominal":
        from_all = total - counts.astype(float)
    else:
        levels = levels - counts @ levels / total
        from_all = total * levels**2 + counts @ levels**2
    placed = np.full(ratings.shape, np.nan)
    placed[is_rated] = levels[codes]
    within = _within_units(placed, scale == "nominal")
    between = np.bincount(np.nonzero(is_rated)[0], from_all[codes])
    sizes = is_rated.sum(axis=1)
    observed = within / (sizes - 1)
    expected = between.sum() - 2 * between + within
    is_defined = expected > 1e-12 * between.sum()
    # Where one unit holds all that varies, the rest show no agreement beyond chance.
    without_each = np.ones(len(ratings))
    np.divide((total - sizes - 1) * (observed.sum() - observed), expected, out=without_each, where=is_defined)
    return float((total - 1) * observed.sum() / between.sum()), without_each


def _within_units(ratings: Floats, is_nominal: bool) -> Floats:
    """For each unit, the sum of the distances of all ordered pairs of its ratings."""
    total = np.zeros(len(ratings))
    for first, second in itertools.combinations(ratings.T, 2):
        gaps = np.nan_to_num(first - second)
        total += 2 * (gaps != 0 if is_nominal else gaps**2)
    return total
