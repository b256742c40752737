"""The default intervals and tests, on the data that give simpler methods trouble."""

import itertools
import math
import random

import numpy as np
import pytest
from scipy import stats

import resbench
from benchmarks.calibration import designs
from benchmarks.calibration.study import calibrate
from resbench.analysis import swaps
from resbench.estimators.base import Domain, FitOptions
from resbench.estimators.mean import Mean
from resbench.estimators.table import Clusters, Column, UnitTable
from resbench.expressions import Expression
from resbench.problems import Place
from tests.analysis.studies import FAILED, GUESS, design, label, rule, scored
from tests.support.product import write_protocol

RATING = GUESS | {"answer": {"number": {"min": 1, "max": 7}}}
LOST = {"lost": {"mean": "a.correct - b.correct"}}
PAIRED = Domain(-1, 1, is_scale=True, is_difference=True)


def mean_of(values, domain, **settings):
    levels, codes = np.unique(values, return_inverse=True)
    column = Column(codes, levels.tolist(), levels.astype(float), domain)
    table = UnitTable({"number": column}, (Clusters(np.arange(len(values))),))
    return Mean(number=Expression("x", Place("test")), **settings).fit(table, FitOptions()).parts


def test_all_right_against_all_wrong_is_the_strongest_result():
    metrics = {
        **LOST,
        "first": {"rate": "a.correct"},
        "second": {"rate": "b.correct"},
        "gap": {"value": "first - second", "interval": "bootstrap"},
    }
    rules = rule("lost.low > 0.9 and lost.p < 1e-50 and gap.low > 0.9")
    model = scored(design(200, metrics=metrics, classifications=rules), a="R" * 200, b="W" * 200)
    assert label(model) == "YES"
    for found in (model["metrics"]["lost"], model["metrics"]["gap"]):
        assert (found["low"], found["high"]) == (pytest.approx(2 * 0.025 ** (1 / 200) - 1), 1)
    assert model["metrics"]["lost"]["p"] == pytest.approx(2**-199)


@pytest.mark.parametrize("turn", [RATING, GUESS], ids=["scale", "unbounded"])
@pytest.mark.parametrize("interval", [{}, {"interval": "t"}, {"interval": "bootstrap"}], ids=str)
def test_the_same_gain_in_every_scenario_is_shown(turn, interval):
    metrics = {"gain": {"mean": "a.answer - b.answer", **interval}}
    b = [1, 2, 3, 4] * 3
    found = scored(design(12, [turn], metrics=metrics), a=[each + 2 for each in b], b=b)["metrics"]["gain"]
    assert 0 < found["low"] <= 2 <= found["high"] <= 6
    assert found["p"] == 2**-11


def test_no_discordant_pair_shows_non_inferiority_and_equivalence():
    metrics = {"lost": LOST["lost"] | {"equivalence": 0.05}}
    protocol = design(100, metrics=metrics, classifications=rule("lost.high < 0.05 and lost.equivalent"))
    model = scored(protocol, a="RRRW" * 25, b="RRRW" * 25)
    found = model["metrics"]["lost"]
    assert (label(model), found["p"], found["high"]) == ("YES", 1, pytest.approx(1 - 0.025**0.01))
    assert found["p_equivalent"] == pytest.approx(0.95**100)


def test_a_dozen_pairs_that_agree_do_not_show_equivalence():
    metrics = {"lost": LOST["lost"] | {"equivalence": 0.05}}
    assert scored(design(12, metrics=metrics), a="R" * 12, b="R" * 12)["metrics"]["lost"]["equivalent"] is False


def test_a_median_on_a_short_scale_has_bounds_from_six_units():
    protocol = design(6, [RATING], ["a"], metrics={"it": {"median": "a.answer"}})
    for replies, expected in (([4, 4, 4, 4, 4, 5], (4, 5)), ([4] * 6, (4, 4)), ([4] * 5 + [FAILED], (None, None))):
        found = scored(protocol, a=replies)["metrics"]["it"]
        assert (found["low"], found["high"]) == expected


@pytest.mark.parametrize("size", [9, 20, 57])
def test_a_medians_bounds_are_scipys(size):
    numbers = [round(random.Random(size + n).gauss(0, 9), 3) for n in range(size)]
    found = scored(design(size, [GUESS], ["a"], metrics={"it": {"median": "a.answer"}}), a=numbers)["metrics"]["it"]
    assert [found["low"], found["high"]] == list(stats.quantile_test(numbers).confidence_interval())


@pytest.mark.parametrize("size", [8, 25])
def test_paired_yes_or_no_covers_every_truth_and_tests_as_mcnemar(size):
    """By going through every table of counts, and not by simulation."""
    tables = [(up, down) for up in range(size + 1) for down in range(size + 1 - up)]
    found = [mean_of([1] * up + [-1] * down + [0] * (size - up - down), PAIRED) for up, down in tables]
    for (up, down), parts in zip(tables, found, strict=True):
        assert parts["p"] == pytest.approx(stats.binomtest(up, up + down).pvalue if up + down else 1)
        assert (parts["low"] > 0 or parts["high"] < 0) == (parts["p"] < 0.05)
        assert -1 <= parts["low"] <= (up - down) / size <= parts["high"] <= 1
    counts = np.array([(up, down, size - up - down) for up, down in tables])
    lows, highs = (np.array([parts[key] for parts in found]) for key in ("low", "high"))
    for up, down in itertools.product(range(41), repeat=2):
        if up + down <= 40:
            chances = stats.multinomial.pmf(counts, size, np.array([up, down, 40 - up - down]) / 40)
            truth = (up - down) / 40
            assert chances[(lows <= truth) & (truth <= highs)].sum() >= 0.945, (up, down)


def test_a_mean_of_yes_or_no_has_the_bounds_of_a_rate():
    for hits in (0, 3, 20):
        parts = mean_of([1] * hits + [0] * (20 - hits), Domain(0, 1, is_scale=True))
        assert [parts["low"], parts["high"]] == pytest.approx(list(stats.binomtest(hits, 20).proportion_ci()))


def test_a_rating_against_0_gets_the_sign_test_and_not_a_p_of_0():
    assert mean_of([3, 4, 4, 5, 2, 4], Domain(1, 5, is_scale=True))["p"] == 2**-5


def test_gaffkes_bound_is_near_a_simulated_one():
    ratings = [7, 7, 6, 7, 5, 7, 3, 6, 7, 7, 4, 6]
    weights = np.random.default_rng(0).dirichlet(np.ones(13), 200_000)
    expected = [np.quantile(weights @ [*ratings, 1], 0.025), np.quantile(weights @ [*ratings, 7], 0.975)]
    parts = mean_of(ratings, Domain(1, 7, is_scale=True))
    assert [parts["low"], parts["high"]] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("domain", [Domain(), Domain(0), Domain(0, 9, True), Domain(-9, 9, True, True)], ids=str)
def test_p_is_the_tail_at_which_a_bound_meets_the_value(domain):
    chance = random.Random(1)
    for _ in range(40):
        values = [min(9, int(chance.expovariate(0.5))) - 2 * domain.is_difference for _ in range(chance.randint(6, 40))]
        parts = mean_of(values, domain)
        for against in np.linspace(-2.01, 5.01, 15):
            is_outside = not parts["low"] <= against <= parts["high"]
            if against > domain.low:
                assert (mean_of(values, domain, against=against)["p"] < 0.05) == is_outside, (values, against)


def test_against_and_equivalence_agree_with_scipy_under_t():
    numbers = [3, 4, 4, 5, 2, 4, 6, 3, 4, 5, 4, 7]
    metrics = {
        "level": {"mean": "a.answer", "interval": "t", "against": 4, "equivalence": 1},
        "share": {"rate": "a.answer > 3", "against": 0.4, "alternative": "greater"},
    }
    found = scored(design(12, [RATING], ["a"], metrics=metrics), a=numbers)["metrics"]
    sides = stats.ttest_1samp(numbers, 3, alternative="greater"), stats.ttest_1samp(numbers, 5, alternative="less")
    assert found["level"]["p"] == pytest.approx(stats.ttest_1samp(numbers, 4).pvalue)
    assert found["level"]["p_equivalent"] == pytest.approx(max(each.pvalue for each in sides))
    assert found["level"]["equivalent"] is True
    assert found["share"]["p"] == pytest.approx(stats.binomtest(9, 12, 0.4, alternative="greater").pvalue)


def test_an_expanded_bootstrap_is_about_as_wide_as_students_interval():
    numbers = [round(each, 3) for each in stats.norm.ppf(np.linspace(0.05, 0.95, 10))]
    metrics = {name: {"mean": "a.answer", "interval": name} for name in ("t", "bootstrap", "percentile")}
    found = scored(design(10, [GUESS], ["a"], metrics=metrics), a=numbers)["metrics"]
    assert found["bootstrap"]["high"] == pytest.approx(found["t"]["high"], rel=0.06)
    assert found["percentile"]["high"] < 0.88 * found["t"]["high"]


@pytest.mark.parametrize("right", [19, 14])
def test_a_formula_means_the_same_however_it_is_written(right):
    """With 19 right of 20, a third of the draws divide by 0."""
    odds = "(first / (1 - first)) / (second / (1 - second))"
    formulas = {
        "odds": odds,
        "rounded": f"({odds}) | round(11)",
        "gap": "first - second",
        "slow": "(first - second) | round(11)",
    }
    metrics = {"first": {"rate": "a.correct"}, "second": {"rate": "b.correct"}}
    metrics |= {name: {"value": formula, "interval": "bootstrap"} for name, formula in formulas.items()}
    found = scored(design(20, metrics=metrics), a="R" * 8 + "W" * 12, b="W" * (20 - right) + "R" * right)["metrics"]
    for one, other in (("odds", "rounded"), ("gap", "slow")):
        assert [found[one][key] for key in ("low", "high")] == pytest.approx(
            [found[other][key] for key in ("low", "high")]
        )
    assert ("undefined in" in found["odds"].get("reason", "")) == (right == 19)


@pytest.mark.parametrize(
    "formula",
    [
        "max(each) - min(each)",
        "abs(each['a'] - each['b'])",
        "gap | abs",
        "gap ** 2",
        "gap * gap",
        "gap if gap > 0 else -gap",
        "[each['a'], each['b']] | max",
        "2 * size",
    ],
)
def test_a_bootstrap_of_a_formula_that_folds_is_refused(formula):
    metrics = {
        "each": {"rate": "cell.correct", "by": "condition.name"},
        "gap": {"value": "each['a'] - each['b']"},
        "size": {"value": "abs(gap)"},
        "it": {"value": formula, "interval": "bootstrap"},
    }
    with pytest.raises(resbench.InputError, match="use `test: permutation`"):
        resbench.load(write_protocol(design(12, metrics=metrics)))


def test_a_square_of_what_has_one_sign_may_be_bootstrapped():
    metrics = {"share": {"rate": "a.correct"}, "it": {"value": "share ** 2", "interval": "bootstrap"}}
    found = scored(design(12, metrics=metrics), a="RRW" * 4, b="R" * 12)["metrics"]["it"]
    assert found["low"] < 4 / 9 < found["high"]


def test_a_permutation_test_agrees_with_scipy():
    replies = np.random.default_rng(3).normal([[0], [0.3], [0.9]], size=(3, 14)).round(2)
    metrics = {
        "each": {"mean": "cell.answer", "by": "condition.name"},
        "spread": {"value": "max(each) - min(each)", "test": "permutation"},
        "two": {"value": "each['c'] - each['a']", "test": "permutation"},
        "paired": {"mean": "c.answer - a.answer"},
        "same": {"value": "paired", "test": "permutation"},
    }
    protocol = design(14, [GUESS], "abc", metrics=metrics, holm=["spread", "two"])
    found = scored(protocol, **dict(zip("abc", replies.tolist(), strict=True)))["metrics"]

    def spread(*samples, axis):
        return np.ptp([each.mean(axis) for each in samples], axis=0)

    options = {"permutation_type": "samples", "n_resamples": 20_000, "random_state": 0}
    expected = stats.permutation_test(replies, spread, alternative="greater", **options).pvalue
    assert found["spread"]["p"] == pytest.approx(expected, abs=4 * math.sqrt(expected / 10_000))
    expected = stats.permutation_test([replies[2] - replies[0]], np.mean, **options).pvalue
    assert [found["two"]["p"], found["same"]["p"]] == pytest.approx(
        [expected] * 2, abs=6 * math.sqrt(expected / 10_000)
    )
    assert found["spread"]["p_adjusted"] >= found["spread"]["p"]


def test_a_large_permutation_test_rotates_the_conditions(monkeypatch):
    replies = np.random.default_rng(5).random((3, 150)) < [[0.5], [0.55], [0.63]]
    metrics = {
        "each": {"mean": "cell.answer", "by": "condition.name"},
        "spread": {"value": "max(each) - min(each)", "test": "permutation", "draws": 4000},
    }
    conditions = dict(zip("abc", replies.astype(int).tolist(), strict=True))
    every_order = scored(design(150, [GUESS], "abc", metrics=metrics), **conditions)["metrics"]["spread"]["p"]
    monkeypatch.setattr(swaps, "_FEW_SWAPPED_CELLS", 100)
    rotated = scored(design(150, [GUESS], "abc", metrics=metrics), **conditions)["metrics"]["spread"]["p"]
    assert 0 < abs(rotated - every_order) < 0.03


def test_a_condition_may_be_called_model():
    protocol = design(8, conditions=["model", "human"], metrics={"it": {"mean": "model.correct - human.correct"}})
    assert scored(protocol, model="R" * 8, human="R" * 8)["metrics"]["it"]["high"] == pytest.approx(1 - 0.025**0.125)


def test_a_permutation_swaps_only_within_the_levels_of_other_factors():
    metrics = {
        "each": {"mean": "cell.answer", "by": "condition.arm"},
        "spread": {"value": "max(each) - min(each)", "test": "permutation", "draws": 2000},
    }
    protocol = design(10, [GUESS], metrics=metrics)
    protocol["factors"]["size"] = ["small", "huge"]
    found = scored(protocol, a_small=[1] * 10, b_small=[2] * 10, a_huge=[1001] * 10, b_huge=[1002] * 10)
    assert found["metrics"]["spread"]["p"] < 0.002


@pytest.mark.parametrize(
    ("study", "default", "other"),
    [
        (designs.pairs(40, 0.1, 0), "`mean`", "`interval: t`"),
        (designs.crossed(8, 1.5, False), "crossed", "`unit: scenario.item`"),
    ],
    ids=["an effect in few scenarios", "crossed wordings"],
)
def test_calibration_tells_the_default_from_a_method_that_fails(study, default, other):
    found = calibrate(study, 150)
    assert found[default]["covered"] >= 0.9
    assert found[other]["covered"] < found[default]["covered"] - 0.03
