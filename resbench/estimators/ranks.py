"""What the exact tests of ranks share."""

from __future__ import annotations

import itertools
from functools import cache

import numpy as np

from resbench.estimators.table import Floats, Ints


@cache
def all_orders(size: int) -> Ints:
    """Every order of so many rows, with a line for each. The first is the order that they have."""
    return np.array(list(itertools.permutations(range(size))))


def tails_of_signed_ranks(ranks: Floats, observed: float) -> tuple[float, float]:
    """The chances that the ranks with a random plus sign add up to at least, and to at most, the observed sum."""
    doubled = np.rint(2 * ranks).astype(int)  # tied ranks are halves
    chances = np.zeros(doubled.sum() + 1)
    chances[0] = 1
    for rank in doubled:
        chances = (chances + np.roll(chances, rank)) / 2
    place = round(2 * observed)
    return float(chances[place:].sum()), float(chances[: place + 1].sum())
