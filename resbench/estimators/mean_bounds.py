"""Lower bounds for a mean, each with the test that it inverts. An upper bound is the lower one of the mirrored data."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import betainc, betaincinv, stdtr, stdtrit

from resbench.estimators.base import Domain
from resbench.estimators.binomial import at_least
from resbench.estimators.student import UnitMeans, standard_error


class LowerBound(Protocol):
    """A method of finding how low the true mean may be."""

    @property
    def method(self) -> str:
        """Its name in reports."""

    def at(self, tail: float) -> float:
        """The bound that is too high with this chance. It is minus infinity where the units are too few."""

    def p(self, against: float) -> float:
        """The p for a mean above this value: the least tail at which the bound is above it."""


def lower_bound(means: UnitMeans, domain: Domain, is_student: bool = False) -> LowerBound:
    """The method that suits the data. `is_student` asks for Student's t wherever they vary."""
    if means.samples:
        alone = lower_bound(means.of_largest_sample(), domain, is_student)
        crossed = Student(means)
        if not means.vary or not 0 < crossed.error.size < math.inf:
            return alone
        return MostCautious(crossed, alone) if domain.is_scale and not is_student else crossed
    if domain.is_scale and not (is_student and means.vary):
        return PairedDifference(means, domain.low) if domain.is_difference else Gaffke(means, domain.low)
    if not means.vary:
        return Constant(means)
    if is_student or domain.is_difference:
        return Student(means)
    hall = Hall(means)
    if not hall.is_needed:
        return Student(means)
    return MostCautious(hall, Student(means))


class Student:
    """Student's t or, for crossed samples, the quasi-F."""

    def __init__(self, means: UnitMeans) -> None:
        self.method = "quasi-F" if means.samples else "Student's t"
        self.error = standard_error(means)
        self._mean = means.mean

    def at(self, tail: float) -> float:
        return self._mean + float(stdtrit(self.error.freedom, tail)) * self.error.size

    def p(self, against: float) -> float:
        return float(stdtr(self.error.freedom, (against - self._mean) / self.error.size))


class Hall:
    """Student's t after Hall's (1992) cubic transformation, which takes out the effect of skew."""

    method = "Student's t, widened for skew"

    def __init__(self, means: UnitMeans) -> None:
        self._mean = means.mean
        self._error = standard_error(means)
        deviations = means.values - means.mean
        standardised = deviations / math.sqrt(float(means.shares @ deviations**2))
        skew = float(means.shares @ standardised**3)
        self._bend = skew / (3 * math.sqrt(means.count))
        n = max(means.count, 3)
        self.is_needed = abs(skew) > 2 * math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))  # two standard errors

    def at(self, tail: float) -> float:
        critical = -float(stdtrit(self._error.freedom, tail))
        t = (math.cbrt(1 + 3 * self._bend * (critical - self._bend / 2)) - 1) / self._bend
        return self._mean - t * self._error.size

    def p(self, against: float) -> float:
        t = float(np.clip((self._mean - against) / self._error.size, -1e50, 1e50))
        transformed = t + self._bend * t**2 + self._bend**2 * t**3 / 3 + self._bend / 2
        return float(stdtr(self._error.freedom, -transformed))


class Gaffke:
    """Gaffke's (2005) bound, which allows that units as low as `floor` exist though none was drawn.

    It is a quantile of the mean under Dirichlet weights, with one more unit at the floor. That distribution is taken
    to be a beta with its range, mean and variance. For yes/no data this is exact, and is Clopper and Pearson's bound.
    """

    method = "Gaffke's bound"

    def __init__(self, means: UnitMeans, floor: float) -> None:
        self._means = means
        self._least = min(floor, float(means.values.min()))
        self._width = max(floor, float(means.values.max())) - self._least
        self._is_point = self._width <= means.noise
        if self._is_point:
            return
        total = means.count + 1
        weights = np.append(means.shares * means.count, 1) / total
        scaled = (np.append(means.values, floor) - self._least) / self._width
        centre = float(weights @ scaled)
        variance = float(weights @ (scaled - centre) ** 2) / (total + 1)
        precision = centre * (1 - centre) / variance - 1
        self._shape = centre * precision, (1 - centre) * precision

    def at(self, tail: float) -> float:
        if self._is_point:
            return self._least
        return self._least + self._width * float(betaincinv(*self._shape, tail))

    def p(self, against: float) -> float:
        if against <= self._least:
            # The bound is never below the floor, and would give 0. The sign test says what the data show.
            return 0.5 ** int((self._means.values > against + self._means.noise).sum())
        if self._is_point:
            return 1.0
        return float(betainc(*self._shape, min(1, (against - self._least) / self._width)))


class PairedDifference:
    """For a difference on a scale: Gaffke's bound, and a test of no difference that is sharper than that bound.

    Gaffke's bound allows for unseen units with the largest opposite effect, so it is slow to show a direction. Where
    the test shows one, the bound is above 0: at least half of what it would be if unseen units merely had no effect.
    """

    def __init__(self, means: UnitMeans, floor: float) -> None:
        self._safe = Gaffke(means, floor)
        self._near: list[LowerBound] = [Student(means)] if means.vary else []
        if means.values.min() >= 0:
            self._near.append(Gaffke(means, 0))
        changes = means.values[np.abs(means.values) > means.noise]
        if not means.vary or (np.ptp(np.abs(changes)) <= means.noise and np.ptp(means.weights) == 0):
            self.method = "Gaffke's bound, with the exact sign test"
            self._p_at_zero = at_least(int((changes > 0).sum()), len(changes), 0.5)
        else:
            self.method = "Gaffke's bound, with Student's t test"
            self._p_at_zero = self._near[0].p(0)

    def at(self, tail: float) -> float:
        safe = self._safe.at(tail)
        if self._p_at_zero >= tail:
            return min(safe, 0)
        near = [bound for each in self._near if (bound := each.at(tail)) > 0]
        return max(safe, min(near, default=0) / 2)

    def p(self, against: float) -> float:
        if against == 0:
            return self._p_at_zero
        if against < 0:
            return min(self._safe.p(against), self._p_at_zero)
        near = max((each.p(2 * against) for each in self._near), default=1)
        return max(self._p_at_zero, min(self._safe.p(against), near))


def unseen_step(value: float) -> float:
    """How far unseen units are taken to lie from a number that never varied and has no known range."""
    return abs(value) or 1.0


class Constant:
    """For numbers that do not vary and have no known range: the sign test, and Gaffke's bound with `unseen_step`."""

    method = "the exact sign test"

    def __init__(self, means: UnitMeans) -> None:
        self._value = means.mean
        self._step = unseen_step(means.mean)
        self._noise = means.noise
        self._units = len(means.values)

    def at(self, tail: float) -> float:
        if 0.5**self._units >= tail:
            return -math.inf
        return self._value - self._step * (1 - math.pow(tail, 1 / self._units))

    def p(self, against: float) -> float:
        if self._value <= against + self._noise:
            return 1.0
        return max(0.5, 1 - (self._value - against) / self._step) ** self._units


@dataclass(frozen=True)
class MostCautious:
    """The lower bound, and the larger p, of two methods."""

    first: LowerBound
    second: LowerBound

    @property
    def method(self) -> str:
        return self.first.method

    def at(self, tail: float) -> float:
        return min(self.first.at(tail), self.second.at(tail))

    def p(self, against: float) -> float:
        return max(self.first.p(against), self.second.p(against))
