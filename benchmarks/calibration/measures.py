"""The calibration study's designs for regression, the rank tests and the other measures."""

import math

import numpy as np
from scipy.special import expit
from scipy.stats import norm

from benchmarks.calibration.study import Claim, Design

YES_OR_NO = {"min": 0, "max": 1}
FIVE_POINTS = {"min": 1, "max": 5}
CROSSED = ["scenario.item", "scenario.wording"]
PAIR = ["a.answer", "b.answer"]


def effect(title, formula="y ~ x", term="x", **keys):
    """A regression whose term is truly 0. x marks the conditions a and c, and z the conditions c and d."""
    meanings = {
        "y": "cell.answer == 1" if keys.get("family") == "logistic" else "cell.answer",
        "x": "condition.arm in 'ac'",
        "z": "condition.arm in 'cd'",
        "treated": "scenario.treated",
        "item": "scenario.item",
        "wording": "scenario.wording",
    }
    variables = {name: meaning for name, meaning in meanings.items() if name in formula}
    return Claim(title, {"regression": formula, "variables": variables, **keys}, 0, True, term=term)


def logistic(title, *formula, **keys):
    return effect(title, *formula, family="logistic", **keys)


def outcomes(chance, means, is_yes_or_no):
    if is_yes_or_no:
        return chance.random(means.shape) < expit(means)
    return (means + chance.normal(size=means.shape)).round(1)


def own_effects(chance, conditions, shape, effect_sd=1.0):
    """Each scenario has its own level, and its own departure from that in each condition."""
    levels = chance.normal(0, 1, (shape[0], 1)) + chance.normal(0, effect_sd, (conditions, shape[0], 1))
    return np.broadcast_to(levels, (conditions, *shape))


def within(size, repeats, is_yes_or_no, level=0.0):
    def draw(chance, shape):
        answers = outcomes(chance, level + own_effects(chance, 2, shape), is_yes_or_no)
        return np.where(chance.random(answers.shape) < 0.05, np.nan, answers)

    claims = (effect("linear"), effect("fixed effects", strata="scenario"))
    if is_yes_or_no:
        claims += (logistic("logistic"), logistic("conditional logit", strata="scenario"))
    kind = f"yes/no near {expit(level / 1.35):.0%}" if is_yes_or_no else "numbers"
    return Design(f"{size} × {repeats}, {kind}", size, repeats, YES_OR_NO if is_yes_or_no else {}, draw, claims)


def interaction(size):
    def draw(chance, shape):
        return outcomes(chance, own_effects(chance, 4, shape), True)

    formula = ("y ~ x * z", "x:z")
    claims = (
        effect("linear", *formula),
        logistic("logistic", *formula),
        logistic("conditional logit", *formula, strata="scenario"),
    )
    return Design(f"{size} × 1, an interaction, yes/no", size, 1, YES_OR_NO, draw, claims, conditions="abcd")


def paraphrased(size, wordings):
    """Each side of the comparison has several conditions, which share the scenario's own effect."""

    def draw(chance, shape):
        return outcomes(chance, np.repeat(own_effects(chance, 2, shape), wordings, axis=0), True)

    arms = [f"{side}{number}" for side in "ab" for number in range(wordings)]
    variables = {"y": "cell.answer == 1", "x": "'a' in condition.arm"}
    claims = (
        logistic("conditional logit", strata="scenario", variables=variables),
        logistic("with `errors: model`", strata="scenario", variables=variables, errors="model"),
    )
    return Design(
        f"{size} × 1, {wordings} conditions a side, yes/no", size, 1, YES_OR_NO, draw, claims, conditions=arms
    )


def between(treated, size):
    rows = [{"treated": int(number < treated)} for number in range(size)]

    def draw(chance, shape):
        return outcomes(chance, own_effects(chance, 1, shape), True)

    formula = ("y ~ treated", "treated")
    claims = (effect("linear", *formula), logistic("logistic", *formula))
    return Design(f"{size} × 5, of which {treated} are treated", rows, 5, YES_OR_NO, draw, claims, conditions="a")


def weighted(size):
    rows = [{"share": 1 + 9 * (number % 5 == 0)} for number in range(size)]

    def draw(chance, shape):
        return outcomes(chance, own_effects(chance, 2, shape), True)

    claims = (effect("linear", weight="scenario.share"), logistic("logistic", weight="scenario.share"))
    return Design(f"{size} × 5, a fifth with ten times the weight", rows, 5, YES_OR_NO, draw, claims)


def crossed(items, wording_sd, is_yes_or_no, claims=None):
    """Items and five wordings each have their own effect, and the effects average 0."""
    rows = [{"item": item, "wording": wording} for item in range(items) for wording in range(5)]

    def draw(chance, shape):
        level = chance.normal(0, 1, (items, 1)) + chance.normal(0, 0.5, (1, 5))
        gap = chance.normal(0, 0.5, (items, 1)) + chance.normal(0, wording_sd, (1, 5))
        return outcomes(chance, np.array([level + gap / 2, level - gap / 2]), is_yes_or_no)

    if claims is None:
        claims = (effect("linear", unit=CROSSED), effect("fixed effects", unit=CROSSED, strata="scenario.item"))
        if is_yes_or_no:
            conditional = logistic("conditional logit", unit=CROSSED, strata="scenario.item")
            claims += (logistic("logistic", unit=CROSSED), conditional)
    title = f"{items} items × 5 wordings with an SD of {wording_sd}, {'yes/no' if is_yes_or_no else 'numbers'}"
    return Design(title, rows, 1, YES_OR_NO if is_yes_or_no else {}, draw, claims)


def mixed(size, repeats, is_yes_or_no):
    def draw(chance, shape):
        return outcomes(chance, own_effects(chance, 2, shape), is_yes_or_no)

    claim = (logistic if is_yes_or_no else effect)("random slopes", "y ~ x + (1 + x | scenario)")
    title = f"{size} × {repeats}, {'yes/no' if is_yes_or_no else 'numbers'}"
    return Design(title, size, repeats, YES_OR_NO if is_yes_or_no else {}, draw, (claim,))


def mixed_crossed(items, wording_sd, is_yes_or_no):
    claim = (logistic if is_yes_or_no else effect)("random slopes", "y ~ x + (1 + x | item) + (1 + x | wording)")
    return crossed(items, wording_sd, is_yes_or_no, (claim,))


def unrelated(size, kind):
    """Two answers that have nothing to do with each other, or with the scenario."""
    rows = [{"half": number % 2} for number in range(size)]
    draws = {
        "normal numbers": lambda chance, shape: chance.normal(size=(2, *shape)).round(2),
        "log-normal numbers": lambda chance, shape: chance.lognormal(size=(2, *shape)).round(2),
        "ratings": lambda chance, shape: chance.choice(5, (2, *shape), p=[0.05, 0.1, 0.2, 0.45, 0.2]) + 1,
        "yes/no answers": lambda chance, shape: chance.random((2, *shape)) < 0.5,
    }
    claims = (
        *(
            Claim(f"`{each}`", {"correlation": PAIR, "method": each}, 0, True)
            for each in ("pearson", "spearman", "kendall")
        ),
        Claim("`mann_whitney`", {"mann_whitney": "a.answer", "split": "scenario.half == 1"}, is_null=True),
        Claim("`wilcoxon`", {"wilcoxon": "a.answer - b.answer"}, is_null=True),
    )
    return Design(f"{size} unrelated pairs of {kind}", rows, 1, {}, draws[kind], claims)


def related(size, correlation):
    def draw(chance, shape):
        shared = chance.normal(size=shape)
        return (math.sqrt(correlation) * shared + math.sqrt(1 - correlation) * chance.normal(size=(3, *shape))).round(2)

    items = [*PAIR, "c.answer"]
    claims = (
        Claim("`pearson`", {"correlation": PAIR}, correlation),
        Claim("`spearman`", {"correlation": PAIR, "method": "spearman"}, 6 / math.pi * math.asin(correlation / 2)),
        Claim("`kendall`", {"correlation": PAIR, "method": "kendall"}, 2 / math.pi * math.asin(correlation)),
        Claim("`agreement`", {"agreement": items, "scale": "interval"}, correlation),
        Claim("`reliability`", {"reliability": items}, 3 * correlation / (1 + 2 * correlation)),
        Claim("`sd`", {"sd": "a.answer"}, 1),
        Claim("`quantile`", {"quantile": "a.answer", "at": 0.6}, norm.ppf(0.6)),
    )
    return Design(f"{size} normal triples that correlate at {correlation}", size, 1, {}, draw, claims, conditions="abc")


def judged(size, title, chances, faithful):
    """Three judges give the true rating with the chance `faithful`, and otherwise one drawn afresh."""
    ratings = np.arange(1, len(chances) + 1)

    def draw(chance, shape):
        given = chance.choice(ratings, (4, *shape), p=chances)
        return np.where(chance.random((3, *shape)) < faithful, given[0], given[1:])

    items = [*PAIR, "c.answer"]
    truth = faithful**2
    claims = (
        Claim("`agreement` of two", {"agreement": PAIR}, truth),
        Claim("`agreement` of three, ordinal", {"agreement": items, "scale": "ordinal"}, truth),
        Claim("`reliability`", {"reliability": items}, 3 * truth / (1 + 2 * truth)),
        Claim("`sd`", {"sd": "a.answer"}, math.sqrt(ratings**2 @ chances - (ratings @ chances) ** 2)),
    )
    limits = {"min": 1, "max": len(chances)}
    return Design(f"{size} {title}, alpha {truth:.2f}", size, 1, limits, draw, claims, conditions="abc")


FAMILIES = {
    "Regression": [
        within(10, 1, False),
        within(10, 5, False),
        within(10, 1, True),
        within(10, 5, True),
        within(40, 1, True),
        within(40, 3, True, 3),
        interaction(10),
        interaction(64),
        between(3, 10),
        between(10, 40),
        weighted(10),
        weighted(40),
        crossed(10, 0.5, False),
        crossed(30, 0.25, False),
        crossed(30, 0.5, False),
        crossed(10, 1, True),
        crossed(30, 1, True),
        paraphrased(30, 2),
        paraphrased(30, 5),
    ],
    "Mixed models": [
        mixed(10, 5, False),
        mixed(10, 5, True),
        mixed_crossed(10, 0.5, False),
        mixed_crossed(30, 0.5, False),
        mixed_crossed(30, 1, True),
    ],
    "Other measures": [
        unrelated(10, "normal numbers"),
        unrelated(10, "log-normal numbers"),
        unrelated(10, "ratings"),
        unrelated(10, "yes/no answers"),
        unrelated(40, "ratings"),
        related(10, 0.5),
        related(40, 0.8),
        judged(10, "ratings of 1 to 5", [0.05, 0.1, 0.2, 0.45, 0.2], 0.8),
        judged(40, "ratings of 1 to 5", [0.05, 0.1, 0.2, 0.45, 0.2], 0.5),
        judged(40, "ratings of 1 to 5", [0.05, 0.1, 0.2, 0.45, 0.2], 0.97),
        judged(40, "yes/no verdicts, 15% yes", [0.85, 0.15], 0.9),
        judged(200, "yes/no verdicts, 15% yes", [0.85, 0.15], 0.8),
    ],
}
