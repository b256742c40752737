"""Intervals and tests, against published values, scipy.stats and plain implementations."""

import random
import statistics

import numpy as np
import pytest
from scipy import stats

from tests.analysis.studies import FAILED, GUESS, INVALID, design, rule, score_models, scored

SIDES = ("two-sided", "greater", "less")


@pytest.mark.parametrize(("hits", "n", "low", "high"), [(31, 64, 35.8, 61.3), (28, 32, 71, 96.5), (3, 13, 5, 53.8)])
def test_published_clopper_pearson(hits, n, low, high):
    protocol = design(n, conditions=["a"], metrics={"it": {"rate": "a.correct"}})
    model = scored(protocol, a="R" * hits + "W" * (n - hits))
    for found in (model["metrics"]["it"], model["conditions"]["a"]["accuracy"]):
        assert (round(100 * found["low"], 1), round(100 * found["high"], 1)) == (low, high)


@pytest.mark.parametrize(
    ("first", "second", "p"), [(9, 0, 0.00390625), (12, 5, pytest.approx(0.1435, abs=5e-5)), (6, 7, 1), (0, 0, 1)]
)
def test_published_mcnemar(first, second, p):
    protocol = design(first + second + 2, metrics={"it": {"mcnemar": ["a.correct", "b.correct"]}})
    found = scored(protocol, a="RW" + "R" * first + "W" * second, b="RW" + "W" * first + "R" * second)["metrics"]["it"]
    assert [found[key] for key in ("value", "p", "only_first", "only_second")] == [p, p, first, second]


def test_repeats_add_units_only_when_they_are_declared_to():
    for unit, n in (("scenario", 12), ("repeat", 36)):
        protocol = design(12, conditions=["a"], repeats=3, unit=unit, metrics={"it": {"rate": "a.correct"}})
        model = scored(protocol, a="R" * 36)
        for found in (model["metrics"]["it"], model["conditions"]["a"]["accuracy"]):
            assert (found["n"], found["low"], found["high"]) == (36, pytest.approx(0.025 ** (1 / n)), 1)


def noisy(chance, size):
    return [chance.choices([round(chance.gauss(1, 3), 2), INVALID, FAILED], [12, 1, 1])[0] for _ in range(size)]


def by_scenario(values, repeats):
    """Without the replies that are no number, and without the scenarios that then have none."""
    clusters = (values[start : start + repeats] for start in range(0, len(values), repeats))
    return [kept for cluster in clusters if (kept := [each for each in cluster if not isinstance(each, str)])]


def differences(a, b):
    return [INVALID if isinstance(x, str) or isinstance(y, str) else x - y for x, y in zip(a, b, strict=True)]


def bounds(found):
    return [-np.inf if found["low"] is None else found["low"], np.inf if found["high"] is None else found["high"]]


@pytest.mark.parametrize("seed", range(12))
def test_agreement_with_scipy(seed):
    chance = random.Random(seed)
    size, repeats = chance.randint(6, 30), 1 + seed % 4
    options = {"alternative": (side := SIDES[seed % 3]), "level": (level := chance.choice([0.8, 0.95, 0.99]))}
    metrics = {
        "mean": {"mean": "a.answer - b.answer", **options},
        "middle": {"median": "a.answer"},
        "rate": {"rate": "a.answer > 0", "where": "repeat == 1", **options},
        "pooled": {"rate": "a.answer > 0"},
        "paired": {"mcnemar": ["a.answer > 0", "b.answer > 1"], "where": "repeat == 1", **options},
    }
    a, b = noisy(chance, size * repeats), noisy(chance, size * repeats)
    found = scored(design(size, [GUESS], repeats=repeats, metrics=metrics), a=a, b=b)["metrics"]

    clusters = by_scenario(differences(a, b), repeats)
    means = list(map(statistics.fmean, clusters))
    test = stats.ttest_1samp(means, 0, alternative=side)
    assert found["mean"]["n"] == sum(map(len, clusters))
    assert [found["mean"]["value"], found["mean"]["p"]] == pytest.approx([statistics.fmean(means), test.pvalue])
    assert bounds(found["mean"]) == pytest.approx(list(test.confidence_interval(level)))

    numbers = [each for each in a if not isinstance(each, str)]
    assert found["middle"]["value"] == pytest.approx(statistics.median(numbers))
    sizes = np.array([len(each) for each in by_scenario(a, repeats)])
    n, rate = sizes.sum() ** 2 / (sizes**2).sum(), statistics.fmean(each > 0 for each in numbers)
    assert found["pooled"]["value"] == pytest.approx(rate)
    assert found["pooled"]["low"] == pytest.approx(stats.beta.ppf(0.025, rate * n, n - rate * n + 1))

    firsts = [each > 0 for each in a[::repeats] if not isinstance(each, str)]
    interval = stats.binomtest(sum(firsts), len(firsts), alternative=side).proportion_ci(level)
    assert bounds(found["rate"]) == pytest.approx(list(interval))

    pairs = [(x > 0, y > 1) for x, y in zip(a[::repeats], b[::repeats], strict=True) if not {x, y} & {INVALID, FAILED}]
    first, second = pairs.count((True, False)), pairs.count((False, True))
    assert found["paired"]["p"] == pytest.approx(stats.binomtest(first, first + second, alternative=side).pvalue)


@pytest.mark.parametrize(("size", "repeats", "digits"), [(15, 1, 2), (20, 3, 2), (150, 1, -1)])
def test_bootstraps_agree_with_a_plain_one(size, repeats, digits):
    """The last case has few distinct values, which are drawn by another route."""
    chance = random.Random(size)
    a, b = ([round(chance.gauss(30, 6), digits) for _ in range(size * repeats)] for _ in "ab")
    drawn = {"interval": "percentile"}
    metrics = {
        "first": {"mean": "a.answer", **drawn},
        "second": {"mean": "b.answer", "by": "scenario.half"},
        "middle": {"median": "a.answer + b.answer", **drawn},
        "high": {"rate": "a.answer > 30"},
        "ratio": {"value": "first / second['odd']", **drawn},
        "contrast": {"value": "second['even'] - second['odd']", **drawn},
        "product": {"value": "first * high", **drawn},
    }
    found = scored(design(size, [GUESS], repeats=repeats, metrics=metrics), a=a, b=b)["metrics"]
    picks = np.random.default_rng(0).integers(size, size=(20_000, size))
    x, y = (np.reshape(each, (size, repeats))[picks] for each in (a, b))
    with np.errstate(invalid="ignore"):
        odd = (y.mean(2) * (picks % 2)).sum(1) / (picks % 2).sum(1)
    halves = [np.reshape(b, (size, repeats))[half::2] for half in (0, 1)]  # groups that share no unit keep their sizes
    random_picks = np.random.default_rng(1).integers
    apart = [half[random_picks(len(half), size=(20_000, len(half)))] for half in halves]
    expected = {
        "first": x.mean((1, 2)),
        "middle": np.median(x + y, (1, 2)),
        "ratio": x.mean((1, 2)) / odd,
        "contrast": apart[0].mean((1, 2)) - apart[1].mean((1, 2)),
        "product": x.mean((1, 2)) * (x > 30).mean((1, 2)),
    }
    for name, draws in expected.items():
        if np.nanquantile(draws, 0.02) == np.nanquantile(draws, 0.98):
            assert found[name]["low"] <= found[name]["value"] <= found[name]["high"]
            continue
        for key, tail in (("low", 0.025), ("high", 0.975)):
            least, most = np.nanquantile(draws, [tail - 0.007, tail + 0.007])
            assert least - 1e-9 <= found[name][key] <= most + 1e-9, (name, key)


def test_a_bootstrap_depends_on_the_seed_and_on_no_other_metric():
    a, b = noisy(random.Random(1), 30), noisy(random.Random(2), 30)
    metric = {"it": {"mean": "a.answer", "interval": "bootstrap"}}
    changes = (
        {"metrics": metric},
        {"metrics": {"other": {"median": "b.answer"}, **metric}},
        {"metrics": metric, "seed": 4},
    )
    alone, beside, reseeded = (scored(design(30, [GUESS], **keys), a=a, b=b)["metrics"]["it"] for keys in changes)
    assert alone == beside != reseeded


@pytest.mark.parametrize(
    ("value", "change"),
    [
        ("it ** 3", lambda x: x**3),
        ("log(it)", np.log),
        ("2 * it - 1", lambda x: 2 * x - 1),
        ("it if it > 0 else 0", lambda x: x),
        ("max(it, 0) | round(9)", lambda x: x),
        ("[it, 1] | sum", lambda x: x + 1),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bootstrap_takes_any_expression(value, change):
    drawn = {"interval": "percentile", "draws": 1001}
    metrics = {
        "it": {"mean": "a.answer"},
        "plain": {"value": "it", **drawn},
        "changed": {"value": value, **drawn},
    }
    found = scored(design(12, [GUESS], ["a"], metrics=metrics), a=range(1, 13))["metrics"]
    assert bounds(found["changed"]) == pytest.approx(list(map(change, bounds(found["plain"]))))


def test_a_bootstrap_that_failures_left_with_nine_units_has_no_bounds():
    protocol = design(10, [GUESS], ["a"], metrics={"it": {"median": "a.answer", "interval": "bootstrap"}})
    found = scored(protocol, a=[*range(9), FAILED])["metrics"]["it"]
    assert (found["value"], found["low"], found["high"]) == (4, None, None)
    assert found["reason"] == "a bootstrap needs 10 or more units"


def test_holm_takes_each_group_as_a_test_and_keeps_a_null_one_in_the_family():
    metrics = {
        "whole": {"mcnemar": ["a.correct", "b.correct"]},
        "halves": {"mcnemar": ["a.correct", "b.correct"], "by": "scenario.half"},
        "lost": {"mean": "a.correct", "where": "b.correct"},
    }
    protocol = design(12, metrics=metrics, holm=list(metrics))
    found = scored(protocol, a="R" * 12, b="W" * 12)["metrics"]
    assert found["whole"]["p_adjusted"] == 4 * 2**-11
    assert [each["p_adjusted"] for each in found["halves"]["groups"].values()] == [3 * 2**-5] * 2
    assert found["lost"]["p_adjusted"] is None


def test_a_mean_of_many_different_ratios():
    protocol = design(700, [GUESS], ["a"], metrics={"it": {"mean": "1 / a.answer"}})
    found = scored(protocol, a=range(1, 701))["metrics"]["it"]
    assert found["value"] == pytest.approx(statistics.fmean(1 / n for n in range(1, 701)), rel=1e-12)


@pytest.mark.parametrize(
    ("metric", "keys", "is_shown"),
    [
        ({"mean": "a.answer"}, {}, False),
        ({"mean": "a.answer > 3"}, {"classifications": rule("it.low > 0.1")}, False),
        ({"mean": "cell.answer", "by": "condition.name"}, {}, False),
        ({"mean": "a.answer - b.answer"}, {}, True),
        ({"mean": "a.answer", "against": 3}, {}, True),
        ({"mean": "a.answer", "against": 0}, {}, True),
        ({"mean": "a.answer"}, {"classifications": rule("it.p < 0.05")}, True),
        ({"mean": "a.answer"}, {"holm": ["it"]}, True),
    ],
)
def test_a_mean_of_ratings_prints_a_p_value_only_if_something_asks_for_it(metric, keys, is_shown):
    rating = GUESS | {"answer": {"number": {"min": 1, "max": 5}}}
    protocol = design(6, [rating], metrics={"it": metric}, **keys)
    run = score_models(protocol, {"m": {"a": [4, 5, 3, 4, 5, 2], "b": [1, 2, 3, 2, 1, 2]}})
    found = run.results["models"]["m"]["metrics"]["it"]
    assert found.get("groups", {"a": found})["a"]["p"] > 0  # programs that read it still find it
    assert ("descriptive" not in found) == is_shown
    report = (run.path / "report.md").read_text()
    assert ("Its p value is against" in report) == ("| p value |" in report) == is_shown
