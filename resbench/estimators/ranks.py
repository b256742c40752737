"""Exact tests of ranks, and the effect of ties."""

from __future__ import annotations

import itertools
import math
from functools import cache

import numpy as np
from scipy.special import gammaln
from scipy.stats import rankdata

from resbench.estimators.table import Floats, Ints


def tails_of_signed_ranks(ranks: Floats, observed: float) -> tuple[float, float]:
    """The chances that the ranks with a random plus sign add up to at least, and to at most, the observed sum."""
    doubled = np.rint(2 * ranks).astype(int)  # tied ranks are halves
    chances = np.zeros(doubled.sum() + 1)
    chances[0] = 1
    for rank in doubled:
        chances = (chances + np.roll(chances, rank)) / 2
    place = round(2 * observed)
    return float(chances[place:].sum()), float(chances[: place + 1].sum())


def tails_of_correlation(first: Floats, second: Floats, method: str) -> tuple[float, float]:
    """The shares of all orders of the rows whose rank correlation is at least, and at most, the observed one."""
    reordered = rankdata(second)[_all_orders(len(second))]
    if method == "spearman":
        scores = reordered @ rankdata(first)
    else:
        one, other = np.triu_indices(len(first), 1)
        scores = np.sign(reordered[:, one] - reordered[:, other]) @ np.sign(first[one] - first[other])
    return float((scores >= scores[0]).mean()), float((scores <= scores[0]).mean())


@cache
def _all_orders(size: int) -> Ints:
    """Every order of so many rows, with a line for each. The first is the order that they have."""
    return np.array(list(itertools.permutations(range(size))))


def chance_of_same_order(numbers: Floats) -> float:
    """The chance that shuffling these numbers leaves them as they are."""
    ties = np.unique(numbers, return_counts=True)[1]
    return math.exp(gammaln(ties + 1).sum() - gammaln(len(numbers) + 1))


def widening_by_ties(numbers: Floats) -> float:
    """How many times as large ties make the variance of tau-b. It is 1 with none, and near 1.5 for yes/no data."""
    shares = np.unique(numbers, return_counts=True)[1] / len(numbers)
    return float((1 - (shares**3).sum()) / (1 - (shares**2).sum()) / (1 + 1 / len(numbers)))
