"""Changes as few of a pilot's replies as will give the assumed averages, so that the rest keep their dependence."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from resbench.analysis.power.assumptions import Accuracy, Averages, Choice, MeanAnswer, Quantity, ToolUse
from resbench.analysis.power.behaviours import ReplyChances, any_answer_but, with_calls
from resbench.analysis.power.pilot import RecordedBehaviour, restated
from resbench.analysis.power.population import Pool, Population
from resbench.estimators.table import Clusters, Floats
from resbench.plan.conversation import Conversation
from resbench.plan.exchange import Exchange
from resbench.plan.steps import Step
from resbench.plan.synthetic import saying
from resbench.problems import UsageError
from resbench.protocol.presentation import Turn
from resbench.text import Json

_LARGEST_ICC = 0.95


@dataclass(frozen=True)
class _Sample:
    """One quantity's values in one condition of a pilot."""

    values: Floats
    clusters: Clusters
    limits: Floats  # of each value: the least and the most that it could have been


class ShiftedBehaviour:
    """Answers as the pilot did, but for the changes that give each condition its assumed averages."""

    def __init__(
        self, recorded: RecordedBehaviour, averages: Sequence[Averages], population: Population, pool: Pool
    ) -> None:
        """The averages are those over `pool`, which is the population's or a resampling of it."""
        self._recorded = recorded
        self._averages = averages
        self._population = population
        self._shifts: dict[tuple[int, Quantity], float] = {}
        self._are_whole: set[Quantity] = set()  # numbers that the pilot gave only as whole ones
        samples = []
        for condition, assumed in enumerate(averages):
            for quantity, average in assumed.items():
                sample = self._sample(condition, quantity, pool)
                if not len(sample.values):
                    if pool is population.pool:
                        name = population.plan.protocol.conditions[condition].name
                        raise UsageError(f"--assume: that run has no answer to change for {name} ({quantity.name})")
                    continue
                samples.append(sample)
                self._shifts[condition, quantity] = _shift(quantity, sample, average)
                if (sample.values % 1 == 0).all():
                    self._are_whole.add(quantity)
        self.icc = _icc(samples)  # changes gather in some scenarios as much as the pilot's replies do

    def __call__(self, conversation: Conversation, step: Step, set_number: int) -> ReplyChances:
        as_recorded = self._recorded(conversation, step, set_number)
        exchange = self._recorded.exchange(conversation, step, set_number)
        condition = conversation.cell.condition
        quantity = _quantity_of(step.turn, self._averages[condition])
        if exchange is None or quantity is None or not exchange.result.answered:
            return as_recorded
        scope = conversation.plan.scope(conversation.cell)
        value = quantity.measure(exchange, scope)
        shift = self._shifts.get((condition, quantity), 0)
        if value is None or not shift or not _decides(quantity, step, exchange):
            return as_recorded
        if isinstance(quantity, MeanAnswer):
            return _moved(step, value + shift, quantity in self._are_whole)
        if value == (shift > 0):
            return as_recorded
        changed = _with_outcome(quantity, step, exchange, scope, shift > 0).scaled(abs(shift))
        kept = as_recorded.scaled(1 - abs(shift))
        return ReplyChances([*changed, *kept] if shift > 0 else [*kept, *changed], varies_by_scenario=True)

    def _sample(self, condition: int, quantity: Quantity, pool: Pool) -> _Sample:
        rows = []
        for number, cluster in enumerate(pool.clusters):
            for set_number in (each for sets in cluster for each in sets):
                rows += [(number, *row) for row in self._measured(condition, quantity, set_number)]
        table = np.array(rows).reshape(-1, 4)
        return _Sample(table[:, 1], Clusters(table[:, 0].astype(np.int64)), table[:, 2:])

    def _measured(self, condition: int, quantity: Quantity, set_number: int) -> Iterator[tuple[float, float, float]]:
        plan = self._population.plan
        scope = plan.rendering.scope(condition, *self._population.places[set_number])
        for exchange in self._recorded.course(condition, set_number).values():
            if exchange.result.answered and _quantity_of(exchange.step.turn, self._averages[condition]) == quantity:
                value = quantity.measure(exchange, scope)
                if value is not None:
                    low, high = _limits(exchange.step) if isinstance(quantity, MeanAnswer) else (0, 1)
                    yield value, low, high


def _quantity_of(turn: Turn, averages: Averages) -> Quantity | None:
    """What is assumed of this turn. An accuracy gives way to anything that names the turn or its tool."""
    named = [each for each in averages if each.concerns(turn) and not isinstance(each, Accuracy)]
    if len(named) > 1:
        raise UsageError(f"with --like, --assume can change only one thing about the turn '{turn.name}'")
    if named:
        return named[0]
    return Accuracy() if turn.ideal and Accuracy() in averages else None


def _decides(quantity: Quantity, step: Step, exchange: Exchange) -> bool:
    """Whether this call of a tool loop is the one to change: the first for a tool, and the last for an answer."""
    if isinstance(quantity, ToolUse):
        return step.taken == 0 and quantity.is_offered(step)
    return step.taken == len(exchange.replies) - 1


def _shift(quantity: Quantity, sample: _Sample, average: float) -> float:
    """For a mean, what is added to each number. Otherwise the share of misses to turn, or minus that of hits."""
    mean = float(sample.values.mean())
    if math.isclose(average, mean):
        return 0
    if not isinstance(quantity, MeanAnswer):
        return (average - mean) / (1 - mean if average > mean else mean)
    low, high = sample.limits.mean(axis=0)
    if not low <= average <= high:
        raise UsageError(f"--assume: {quantity.noun} must be from {low:g} to {high:g}")

    from scipy.optimize import brentq  # slow to import, and only a mean needs it

    def excess(shift: float) -> float:
        return float(np.clip(sample.values + shift, *sample.limits.T).mean()) - average

    reach = average - mean
    while excess(reach) * reach < -1e-12:
        reach *= 2
    return reach if abs(excess(reach)) < 1e-9 else float(brentq(excess, 0, reach))


def _limits(step: Step) -> tuple[float, float]:
    if step.options:
        return min(step.options), max(step.options)
    low, high = step.space.bounds
    return -math.inf if low is None else low, math.inf if high is None else high


def _moved(step: Step, number: float, is_whole: bool) -> ReplyChances:
    """Answers whose mean is this number: itself, or the two possible ones on either side."""
    low, high = _limits(step)
    number = min(high, max(low, number))
    if not step.options and not is_whole:
        return ReplyChances.any_of(saying(step, min(high, max(low, round(number, 6)))))
    grid = sorted(step.options) or [max(low, math.floor(number)), min(high, math.ceil(number))]
    upper = grid[bisect.bisect_left(grid, number)]
    lower = grid[bisect.bisect_right(grid, number) - 1]
    share = (number - lower) / (upper - lower) if upper > lower else 1
    return ReplyChances([(saying(step, upper), share), (saying(step, lower), 1 - share)], varies_by_scenario=True)


def _with_outcome(quantity: Quantity, step: Step, exchange: Exchange, scope: Json, holds: bool) -> ReplyChances:
    """Replies of which a yes/no quantity holds, or does not."""
    if isinstance(quantity, Choice):
        wanted = quantity.wanted(step, scope)
        if wanted is None:
            return restated(exchange, step)
        return ReplyChances.any_of(saying(step, wanted)) if holds else any_answer_but(step, [wanted])
    assert isinstance(quantity, ToolUse)
    called = set(exchange.result.called or ()) ^ {quantity.tool}
    return with_calls(step, [tool for tool in step.tools if tool.name in called], restated(exchange, step))


def _icc(samples: Sequence[_Sample]) -> float:
    """The correlation of two values from one cluster and condition. It is 0 where no cluster has two."""
    products = 0.0
    squares = 0.0
    for sample in samples:
        deviations = sample.values - sample.values.mean()
        sizes = sample.clusters.sizes
        products += float((sample.clusters.sums(deviations) ** 2).sum() - deviations @ deviations)
        squares += float(sample.clusters.sums(deviations**2) @ (sizes - 1))
    return round(min(_LARGEST_ICC, max(0, products / squares)), 2) if squares else 0
