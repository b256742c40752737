"""Every estimator gives what R gives, through `resbench score`, on seeded data with missing cells."""

import contextlib
import json

import pytest

from tests.estimators import seeded

REFERENCE = json.loads((seeded.HERE / "reference.json").read_text())
VARIABLES = {
    "score": "cell.score.answer",
    "passed": "cell.passed.answer == 1",
    "tone": "condition.tone",
    "rude": "condition.tone == 'rude'",
    "wording": "condition.wording",
    "length": "condition.length",
    "size": "scenario.size",
    "item": "scenario.item",
}
CROSSED = ["scenario", "condition.wording"]


def regression(formula, **keys):
    variables = {name: value for name, value in VARIABLES.items() if name in formula}
    family = "logistic" if formula.startswith("passed") else "linear"
    return {"regression": formula, "variables": variables, "family": family, **keys}


REGRESSIONS = {
    "linear": regression("score ~ tone * size"),
    "linear_by_item": regression("score ~ tone + length", unit="scenario.item"),
    "linear_by_cell": regression("score ~ rude * length", unit="cell"),
    "linear_weighted": regression("score ~ tone + size", weight="scenario.share + condition.length"),
    "linear_classical": regression("score ~ tone + size", errors="model"),
    "linear_crossed": regression("score ~ tone + size", unit=CROSSED),
    "no_intercept": regression("score ~ 0 + tone + tone:size"),
    "nested_terms": regression("score ~ (tone + wording) * size - tone:size"),
    "fixed_effects": regression("score ~ tone + length", strata="scenario"),
    "fixed_effects_weighted": regression("score ~ tone + length", strata="scenario", weight="scenario.share"),
    "fixed_effects_across_units": regression("score ~ tone + size", strata="condition.wording"),
    "fixed_effects_by_cell": regression("score ~ tone + length", strata="scenario", unit="cell"),
    "fixed_effects_crossed": regression("score ~ tone", strata="scenario", unit=CROSSED),
    "logistic": regression("passed ~ tone + size + length"),
    "logistic_weighted": regression("passed ~ tone + size", weight="scenario.share"),
    "logistic_classical": regression("passed ~ tone * size", errors="model"),
    "logistic_crossed": regression("passed ~ tone + size", unit=CROSSED),
    "conditional": regression("passed ~ tone + length", strata="scenario"),
    "conditional_large_strata": regression("passed ~ tone + size", strata="condition.wording", errors="model"),
    "mixed": regression("score ~ tone + size + (1 | scenario)"),
    "mixed_slopes": regression("score ~ rude + (1 + rude | scenario) + (1 + rude | wording)"),
    "mixed_uncorrelated": regression("score ~ rude + (1 + rude || scenario) + (1 | item)"),
    "mixed_logistic": regression("passed ~ tone + (1 | scenario)", errors="model"),
    "mixed_logistic_slopes": regression("passed ~ rude + (1 + rude | scenario) + (1 | wording)", errors="model"),
}

SCORES = ["plain_w1.score.answer", "rude_w1.score.answer"]
RATINGS = [f"cell.{name}.answer" for name in seeded.RATINGS]
FEW = f"scenario.id in {[f's{n}' for n in range(10)]}"
MEASURES = {
    "pearson": {"correlation": SCORES},
    "pearson_one_sided": {"correlation": [SCORES[0], "scenario.size"], "alternative": "greater"},
    "spearman": {"correlation": ["plain_w1.first.answer", SCORES[1]], "method": "spearman"},
    "spearman_of_few": {"correlation": SCORES, "method": "spearman", "where": FEW},
    "kendall": {"correlation": ["plain_w1.first.answer", "rude_w1.second.answer"], "method": "kendall"},
    "kendall_of_few": {"correlation": SCORES, "method": "kendall", "where": FEW},
    "mann_whitney": {"mann_whitney": "plain_w1.first.answer", "split": "scenario.size > 20", "alternative": "less"},
    "wilcoxon": {"wilcoxon": " - ".join(SCORES)},
    "wilcoxon_tied": {"wilcoxon": " - ".join(RATINGS[:2]), "unit": "cell"},
    "agreement_nominal": {"agreement": RATINGS, "unit": "cell"},
    "agreement_ordinal": {"agreement": RATINGS, "scale": "ordinal", "unit": "cell"},
    "agreement_interval": {"agreement": RATINGS, "scale": "interval", "unit": "cell"},
    "kappa": {"agreement": RATINGS[:2], "scale": "ordinal", "unit": "cell"},
    "reliability": {"reliability": RATINGS, "unit": "cell"},
    "reliability_of_list": {"reliability": f"[{', '.join(RATINGS)}]", "unit": "cell"},
    "sd": {"sd": "cell.score.answer"},
    "quantile": {"quantile": "cell.score.answer", "at": 0.9},
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("seeded")):
        return seeded.score(REGRESSIONS | MEASURES)["metrics"]


def figures(metric, keys):
    return {key: metric[key] for key in keys}


@pytest.mark.parametrize("name", REGRESSIONS)
def test_regression(name, found):
    reference = REFERENCE["regressions"][name]
    assert set(found[name]["groups"]) == set(reference)
    for term, wanted in reference.items():
        ours = figures(found[name]["groups"][term], wanted)
        if wanted["df"] is None:
            assert ours.pop("df") is wanted.pop("df")
        assert ours == pytest.approx(wanted, rel=1e-3 if name.startswith("mixed") else 1e-5, abs=1e-9), term


@pytest.mark.parametrize("name", MEASURES)
def test_measure(name, found):
    wanted = REFERENCE["measures"][name.removesuffix("_of_list")]
    assert figures(found[name], wanted) == pytest.approx(wanted, rel=1e-7)


def test_the_standard_deviations_of_random_effects(found):
    wanted = REFERENCE["measures"]["mixed_slopes"]
    assert figures(found["mixed_slopes"], wanted) == pytest.approx(wanted, rel=1e-3)
