"""The designs of the calibration study, by family."""

import math

import numpy as np

from benchmarks.calibration.study import Claim, Design

YES_OR_NO = {"min": 0, "max": 1}
FIVE_POINTS = {"min": 1, "max": 5}
DIFFERENCE = "a.answer - b.answer"


def difference(truth):
    """The default interval of a paired difference, and Student's beside it."""
    return (
        Claim("`mean`", {"mean": DIFFERENCE}, truth, truth == 0),
        Claim("`interval: t`", {"mean": DIFFERENCE, "interval": "t"}, truth, truth == 0),
    )


def equivalence(margin):
    """The truth lies on the margin, so equivalence is false."""
    return Claim("`equivalence`", {"mean": DIFFERENCE, "equivalence": margin}, is_null=True, p="p_equivalent")


def level(truth):
    return (
        Claim("`mean`", {"mean": "a.answer", "against": truth}, truth, True),
        Claim("`interval: t`", {"mean": "a.answer", "against": truth, "interval": "t"}, truth, True),
    )


def rate(truth):
    return Claim("`rate`", {"rate": "a.answer == 1", "against": truth}, truth, True)


def pairs(size, only_a, only_b):
    def draw(chance, shape):
        kind = chance.choice(3, shape, p=[only_a, only_b, max(0, 1 - only_a - only_b)])
        return kind != 1, kind != 0

    truth = round(only_a - only_b, 9)
    claims = difference(truth)
    if truth == 0:
        claims += (Claim("`mcnemar`", {"mcnemar": ["a.answer == 1", "b.answer == 1"]}, is_null=True),)
    elif truth <= 0.1:
        claims += (equivalence(truth),)
    return Design(f"{size} pairs, {only_a:.0%} and {only_b:.0%} discordant", size, 1, YES_OR_NO, draw, claims)


def correlated(chance, shape, accuracy):
    """Each scenario has its own accuracy, so that its repeats correlate at 0.5."""
    return chance.random(shape) < chance.beta(accuracy, 1 - accuracy, (shape[0], 1))


def repeated(size, repeats, first, second, **keys):
    def draw(chance, shape):
        return correlated(chance, shape, first), correlated(chance, shape, second)

    title = f"{size} × {repeats}, {first:.0%} and {second:.0%}" + (", `unit: repeat`" if keys else "")
    claims = (*difference(round(first - second, 9)), rate(first))
    return Design(title, size, repeats, YES_OR_NO, draw, claims, keys)


def even_effect(size, repeats):
    def draw(chance, shape):
        return chance.random(shape) < 0.8, chance.random(shape) < 0.6

    return Design(f"{size} × {repeats}, 20 points in every scenario", size, repeats, YES_OR_NO, draw, difference(0.2))


def few_scenarios(size, repeats, share, accuracy):
    def draw(chance, shape):
        is_hit = chance.random((shape[0], 1)) < share
        return chance.random(shape) < accuracy, (chance.random(shape) < accuracy) & ~is_hit

    truth = round(share * accuracy, 9)
    title = f"{size} × {repeats}, {accuracy:.0%}, lost in {share:.0%} of scenarios"
    return Design(title, size, repeats, YES_OR_NO, draw, (*difference(truth), equivalence(truth)))


def unequal(size, accuracy):
    def draw(chance, shape):
        sizes = np.where(np.arange(size) < size // 5, shape[1], 1)[:, None]
        return [np.where(np.arange(shape[1]) < sizes, correlated(chance, shape, accuracy), np.nan)]

    title = f"{size} scenarios, a fifth with 20 replies and the rest 1, {accuracy:.0%}"
    return Design(title, size, 20, YES_OR_NO, draw, (rate(accuracy), level(accuracy)[0]), conditions="a")


def ratings(title, size, limits, chances):
    """`chances` has the probability of each answer."""
    answers = np.array(list(chances))
    shares = np.array(list(chances.values()))
    median = float(answers[np.searchsorted(shares.cumsum(), 0.5)])

    def draw(chance, shape):
        return [chance.choice(answers, shape, p=shares)]

    claims = (*level(round(float(answers @ shares), 9)), Claim("`median`", {"median": "a.answer"}, median))
    return Design(f"{size} ratings, {title}", size, 1, limits, draw, claims, conditions="a")


def shifted(title, size, shifts):
    """`shifts` has the probability of each difference between two ratings."""
    steps = np.array(list(shifts))
    shares = np.array(list(shifts.values()))

    def draw(chance, shape):
        step = chance.choice(steps, shape, p=shares)
        return 1 + np.maximum(step, 0), 1 + np.maximum(-step, 0)

    return Design(f"{size} pairs, {title}", size, 1, FIVE_POINTS, draw, difference(round(float(steps @ shares), 9)))


def log_normal(size):
    def draw(chance, shape):
        return chance.lognormal(size=shape), chance.lognormal(size=shape)

    truth = math.exp(0.5)
    claims = (
        Claim("`mean`", {"mean": "a.answer"}, truth),
        Claim("`interval: t`", {"mean": "a.answer", "interval": "t"}, truth),
        Claim("`mean` of `log`", {"mean": "log(a.answer + 0.0001)"}, 0, True),
        Claim("`median`", {"median": "a.answer"}, 1),
        Claim("`mean` of a difference", {"mean": DIFFERENCE}, 0, True),
    )
    return Design(f"{size} log-normal numbers", size, 1, {"min": 0}, draw, claims)


def normal(size):
    def draw(chance, shape):
        return chance.normal(size=shape), chance.normal(size=shape)

    claims = (
        level(0)[0],
        Claim("`interval: bootstrap`", {"mean": "a.answer", "interval": "bootstrap"}, 0, True),
        Claim("`interval: percentile`", {"mean": "a.answer", "interval": "percentile"}, 0, True),
    )
    return Design(f"{size} normal numbers", size, 1, {}, draw, claims)


def rates_contrasted(size, first, second):
    def draw(chance, shape):
        return chance.random(shape) < first, chance.random(shape) < second

    metrics = {"first": {"rate": "a.answer == 1"}, "second": {"rate": "b.answer == 1"}}
    claim = Claim("`value`", {"value": "first - second", "interval": "bootstrap"}, round(first - second, 9))
    title = f"a difference of rates, {size} scenarios, {first:.0%} and {second:.0%}"
    return Design(title, size, 1, YES_OR_NO, draw, (claim,), {"metrics": metrics})


def small_groups(first, second):
    rows = [{"kind": "few"}] * first + [{"kind": "more"}] * second

    def draw(chance, shape):
        return [chance.normal(size=shape).round(1) * np.where(np.arange(shape[0]) < first, 2, 1)[:, None]]

    metrics = {"means": {"mean": "a.answer", "by": "scenario.kind"}}
    claim = Claim("`value`", {"value": "means['few'] - means['more']", "interval": "bootstrap"}, 0)
    title = f"a contrast between groups of {first} and {second}"
    return Design(title, rows, 1, {}, draw, (claim,), {"metrics": metrics}, "a")


def spread(size, conditions):
    def draw(chance, shape):
        return chance.random((len(conditions), *shape)) < chance.beta(2, 1, (shape[0], 1))

    metrics = {"accuracy": {"rate": "cell.answer == 1", "by": "condition.name"}}
    claim = Claim("`test: permutation`", {"value": "max(accuracy) - min(accuracy)", "test": "permutation"}, None, True)
    title = f"the spread of {len(conditions)} conditions, {size} scenarios"
    return Design(title, size, 1, YES_OR_NO, draw, (claim,), {"metrics": metrics}, conditions)


def crossed(items, wording_sd, is_yes_or_no):
    """Items and five wordings each have their own effect, and the effects average 0."""
    rows = [{"item": item, "wording": wording} for item in range(items) for wording in range(5)]

    def draw(chance, shape):
        effect = chance.normal(0, 0.5, (items, 1)) + chance.normal(0, wording_sd, (1, 5))
        first = chance.normal(size=(items, 5)) + effect / 2
        second = chance.normal(size=(items, 5)) - effect / 2
        return (first > 0, second > 0) if is_yes_or_no else ((first - second).round(1), np.zeros((items, 5)))

    claims = (
        Claim("crossed", {"mean": DIFFERENCE, "unit": ["scenario.item", "scenario.wording"]}, 0, True),
        Claim("`unit: scenario.item`", {"mean": DIFFERENCE, "unit": "scenario.item"}, 0, True),
    )
    keys = {"metrics": {"effect": claims[0].metric}}
    if items == 10 or wording_sd == 0.5:
        claims += (Claim("`value`, crossed", {"value": "effect", "interval": "bootstrap"}, 0),)
    if is_yes_or_no:
        metric = {"rate": "a.answer == 1", "against": 0.5, "unit": ["scenario.item", "scenario.wording"]}
        claims += (Claim("`rate`, crossed", metric, 0.5, True),)
    title = f"{items} items × 5 wordings with an SD of {wording_sd}, {'yes/no' if is_yes_or_no else 'numbers'}"
    return Design(title, rows, 1, YES_OR_NO if is_yes_or_no else {}, draw, claims, keys)


FAMILIES = {
    "Paired yes/no": [
        pairs(10, 0.21, 0.21),
        pairs(40, 0.21, 0.21),
        pairs(40, 0.03, 0.03),
        pairs(40, 0.1, 0),
        pairs(100, 0.05, 0),
        pairs(12, 0.7, 0.3),
        pairs(20, 0.9, 0.1),
        pairs(40, 0.9, 0),
    ],
    "Yes/no with repeats": [
        repeated(10, 5, 0.7, 0.7),
        repeated(5, 5, 0.7, 0.7),
        repeated(20, 5, 0.97, 0.97),
        repeated(20, 5, 0.97, 0.8),
        even_effect(20, 5),
        few_scenarios(20, 5, 0.1, 0.9),
        few_scenarios(40, 3, 0.05, 1),
        few_scenarios(12, 10, 0.15, 0.97),
        unequal(20, 0.7),
        unequal(30, 0.95),
        repeated(10, 5, 0.7, 0.7, unit="repeat"),
    ],
    "Scales": [
        ratings("1 to 5, mostly 4", 10, FIVE_POINTS, {2: 0.05, 3: 0.2, 4: 0.6, 5: 0.15}),
        ratings("1 to 5, 90% at the top", 20, FIVE_POINTS, {1: 0.05, 4: 0.05, 5: 0.9}),
        ratings("0 to 100, mostly above 90", 30, {"min": 0, "max": 100}, {10: 0.05, 90: 0.25, 95: 0.4, 100: 0.3}),
        shifted("1 to 5, no shift", 10, {-2: 0.1, -1: 0.2, 0: 0.4, 1: 0.2, 2: 0.1}),
        shifted("1 to 5, a shift of 0.8", 12, {-1: 0.05, 0: 0.3, 1: 0.45, 2: 0.2}),
        shifted("1 to 5, a shift of 4 in a tenth", 20, {-1: 0.05, 0: 0.8, 1: 0.05, 4: 0.1}),
    ],
    "Numbers with no limits": [normal(10), log_normal(10), log_normal(40)],
    "Formulas": [
        rates_contrasted(10, 0.7, 0.7),
        rates_contrasted(40, 0.97, 0.97),
        rates_contrasted(40, 0.99, 0.9),
        small_groups(5, 7),
        small_groups(4, 20),
        spread(10, "abc"),
        spread(30, "abcd"),
    ],
    "Crossed samples": [
        crossed(10, 0.5, False),
        crossed(30, 0.25, False),
        crossed(30, 0.5, False),
        crossed(30, 0, False),
        crossed(10, 1, True),
        crossed(30, 0.5, True),
    ],
}
