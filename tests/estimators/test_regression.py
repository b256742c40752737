"""What a regression refuses, when it is null, and how it goes through the rest of the product."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

from benchmarks.calibration import measures
from benchmarks.calibration.study import calibrate
from resbench.estimators.fitting import conditional, robust
from resbench.estimators.fitting.design import Design, NoFit
from resbench.estimators.fitting.fixed import fit_logistic
from resbench.estimators.fitting.formula import Formula, columns_of, name_of
from resbench.problems import Place
from tests.analysis.studies import GUESS, design, label, rule, score_models, scored
from tests.estimators import seeded
from tests.estimators.test_against_r import REFERENCE, REGRESSIONS
from tests.support.product import cli, write_protocol

VARIABLES = {"y": "cell.correct", "arm": "condition.arm"}


def regression(formula="y ~ arm", variables=VARIABLES, **keys):
    return {"fit": {"regression": formula, "variables": variables, **keys}}


def fitted(size, metrics, **replies):
    return scored(design(size, conditions=list(replies), metrics=metrics), **replies)["metrics"]["fit"]


# The names are those of R's model.matrix, for a with the levels 1 to 3 and b with 1 and 2.
@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("x * z", "intercept x z x:z"),
        ("z:x + x - 1", "x z:x"),
        ("x * z * w - x:z:w - w:x", "intercept x z w x:z z:w"),
        ("(x + z):w + x", "intercept x x:w z:w"),
        ("a * b", "intercept a[2] a[3] b[2] a[2]:b[2] a[3]:b[2]"),
        ("0 + a + b", "a[1] a[2] a[3] b[2]"),
        ("b + b:x", "intercept b[2] b[1]:x b[2]:x"),
        ("a + a:b", "intercept a[2] a[3] a[1]:b[2] a[2]:b[2] a[3]:b[2]"),
        ("x + x + (1 | g)", "intercept x"),
        ("1", "intercept"),
    ],
)
def test_a_formula_has_the_terms_that_it_has_in_r(formula, names):
    parsed = Formula.parse(f"y ~ {formula}", Place("study.yaml"))
    assert " ".join(map(name_of, columns_of(parsed.terms, {"a": "123", "b": "12"}))) == names
    assert Formula.parse(str(parsed), Place("study.yaml")).terms.count(()) == names.count("intercept")


@pytest.mark.parametrize(
    ("metrics", "complaint"),
    [
        (regression("y = arm"), "starts with one name and then `~`"),
        (regression("cell.correct ~ arm"), "compute the outcome under `variables`"),
        (regression("y ~ __import__('os')"), "cannot call __import__()"),
        (regression("y ~ arm +"), "ends too soon"),
        (regression("y ~ arm ** 2"), "has '*' where it cannot stand"),
        (regression("y ~ (arm"), "ends too soon"),
        (regression("y ~ " + "(" * 500 + "arm" + ")" * 500), "more than 30 brackets"),
        (regression("y ~ " + " * ".join("abcdefghijklmnopqrstuv")), "more than 200 terms"),
        (regression("y ~ arms"), "did you mean 'arm'?"),
        (regression("y ~ 1"), "does not use 'arm'"),
        (regression("y ~ y + arm"), "on both sides"),
        (regression("y ~ arm + (1 | scenario / arm)"), "then one name"),
        (regression("y ~ arm + (1 | scenario)", strata="scenario"), "a mixed model takes no 'strata'"),
        (regression(family="logistic", strata="scenario", weight="2"), "takes no weights"),
        (regression(by="scenario.half"), "'by' has no effect on this regression"),
        (regression(variables=VARIABLES | {"arm": "condition.tone"}), "'tone'"),
        (regression(variables=VARIABLES | {"arm": "cell.text"}), "text that could be anything"),
        (regression(variables=VARIABLES | {"arm": "scenario.number ~ ''"}), "end it with `| float` for one slope"),
        (regression(where="condition.arm == 'a'"), "'arm' is always 'a'"),
        (regression(variables=VARIABLES | {"y": "cell.answer"}), "not a number"),
    ],
)
def test_validate_refuses(metrics, complaint):
    outcome = cli("validate", write_protocol(design(4, metrics=metrics)), code=1)
    assert complaint in outcome.out + outcome.err


def test_a_misspelt_term_is_refused_in_a_rule_and_in_a_family():
    for keys in ({"classifications": rule("fit['arm[a]'] > 0")}, {"holm": ["fit['arm[a]']"]}):
        outcome = cli("validate", write_protocol(design(4, metrics=regression(), **keys)), code=1)
        assert "arm[b]" in outcome.out + outcome.err


def test_a_column_of_numerals_is_a_slope_or_levels_as_the_protocol_says():
    for ending, terms in (("float", ["dose"]), ("string", ["dose[20]", "dose[40]"])):
        metrics = regression("y ~ dose", {"y": "cell.correct", "dose": f"scenario.dose | {ending}"})
        protocol = design(6, conditions="a", metrics=metrics)
        protocol["scenarios"] = {"rows": [{"id": f"s{n}", "dose": str([10, 20, 40][n % 3])} for n in range(6)]}
        assert list(scored(protocol, a="RWRWRR")["metrics"]["fit"]["groups"]) == ["intercept", *terms]


@pytest.mark.parametrize("keys", [{}, {"strata": "scenario"}, {"regression": "y ~ arm + (1 | scenario)"}])
def test_a_condition_at_100_percent_gives_null_with_the_reason(keys):
    metrics = regression(family="logistic", **keys)
    protocol = design(8, metrics=metrics, classifications=rule("fit['arm[b]'].p < 0.05"))
    run = score_models(protocol, {"m": {"a": "RWWRWWRW", "b": "R" * 8}})
    model = run.results["models"]["m"]
    assert label(model) == "UNDETERMINED"
    assert model["metrics"]["fit"]["groups"]["arm[b]"]["value"] is None
    assert "separation" in model["metrics"]["fit"]["reason"]
    assert "separation" in (run.path / "report.html").read_text()


def test_separation_is_found_exactly_where_a_linear_program_finds_it():
    random = np.random.RandomState(0)
    verdicts = []
    for _ in range(150):
        matrix = np.column_stack([np.ones(14), random.randint(2, size=14), random.normal(200, 30, size=14).round()])
        outcome = (random.logistic(size=14) + 2 * matrix[:, 1] > 0.5).astype(float)
        signed = matrix * (2 * outcome - 1)[:, None]
        is_separated = linprog(-signed.sum(axis=0), -signed, np.zeros(14), bounds=(-1, 1)).fun < -1e-7
        try:
            fit_logistic(Design(["intercept", "x", "z"], matrix), outcome, np.ones(14))
            verdicts.append((is_separated, False))
        except NoFit:
            verdicts.append((is_separated, True))
    assert set(verdicts) == {(True, True), (False, False)}


def test_a_singular_design_names_the_term():
    variables = {"y": "cell.correct", "is_a": "condition.arm == 'a'", "is_b": "condition.arm == 'b'"}
    found = fitted(4, regression("y ~ is_a + is_b", variables), a="RWRR", b="WWRW")
    assert "'is_b' follows from the other terms" in found["reason"]
    assert {term["value"] for term in found["groups"].values()} == {None}


def test_a_level_with_no_reply_loses_only_its_own_term_unless_it_is_the_first():
    terms = fitted(4, regression(), a="RWRR", b="----", c="WWRW")["groups"]
    assert (terms["arm[b]"]["value"], terms["arm[b]"]["reason"]) == (None, "no row has it")
    assert terms["arm[c]"]["value"] == -0.5
    assert "no row has 'a'" in fitted(4, regression(), a="----", b="RWRR", c="WWRW")["reason"]


def test_strata_absorb_a_term_but_not_its_interaction():
    variables = VARIABLES | {"half": "scenario.half"}
    terms = fitted(6, regression("y ~ arm * half", variables, strata="scenario"), a="WWWWRR", b="RWRRRW")["groups"]
    assert terms["half[odd]"]["reason"] == "it varies within no stratum"
    assert terms["arm[b]:half[odd]"]["value"] == pytest.approx(-2 / 3)


def test_a_term_that_one_unit_decides_gets_no_error():
    variables = {"y": "cell.correct", "first": "scenario.number == 0"}
    term = fitted(6, regression("y ~ first", variables), a="RWWWRW", b="RWWRWW")["groups"]["first"]
    assert (term["value"], term["p"], term["low"]) == (0.8, None, None)
    assert "single unit" in term["reason"]


def test_the_strongest_result_and_no_result_both_get_bounds_and_an_exact_p():
    term = fitted(20, regression(), a="W" * 20, b="R" * 20)["groups"]["arm[b]"]
    assert (term["value"], term["high"], term["p"]) == (1, 1, pytest.approx(2 * 0.5**20))
    assert term["low"] == pytest.approx(2 * 0.025 ** (1 / 20) - 1)
    term = fitted(20, regression(), a="R" * 20, b="R" * 20)["groups"]["arm[b]"]
    assert (term["value"], term["p"], term["high"]) == (0, 1, pytest.approx(1 - 0.025 ** (1 / 20)))


def test_a_conditional_logit_over_repeats_has_robust_errors():
    metrics = regression(family="logistic", strata="scenario")
    replies = {"a": "RRRWWWRWRWWWRRRWWR", "b": "WWRRRRRRWRRRWWRRRR"}
    repeated = scored(design(6, repeats=3, metrics=metrics), **replies)["metrics"]["fit"]["groups"]["arm[b]"]
    fixed = scored(design(6, repeats=3, unit="repeat", metrics=metrics), **replies)["metrics"]["fit"]["groups"][
        "arm[b]"
    ]
    assert (repeated["value"], repeated["informative"]) == (fixed["value"], 6)
    assert (fixed["method"], fixed["df"]) == ("Wald's test", None)
    assert repeated["df"] < 6
    assert repeated["se"] > fixed["se"]


def test_a_conditional_logit_over_paraphrases_has_robust_errors():
    variables = {"y": "cell.correct", "x": "condition.arm in 'abc'"}
    metrics = regression("y ~ x", variables, family="logistic", strata="scenario")
    replies = {"a": "RWRW", "b": "RWWR", "c": "RRRW", "d": "WRWW", "e": "WRRW", "f": "RWWR"}
    assert "CR2" in fitted(4, metrics, **replies)["groups"]["x"]["method"]


def test_large_clusters_take_a_shorter_way_to_nearly_the_same_errors(monkeypatch):
    monkeypatch.setattr(robust, "_MOST_DENSE_WORK", 0)
    names = ["logistic", "logistic_crossed", "fixed_effects_across_units", "fixed_effects_crossed"]
    found = seeded.score({name: REGRESSIONS[name] for name in names})["metrics"]
    for name in names:
        for term, wanted in REFERENCE["regressions"][name].items():
            ours = found[name]["groups"][term]
            assert (ours["se"], ours["df"]) == pytest.approx((wanted["se"], wanted["df"]), rel=0.01), (name, term)


def test_crossed_units_keep_false_positives_down_where_items_alone_do_not():
    claims = measures.effect("crossed", unit=measures.CROSSED), measures.effect("items", unit="scenario.item")
    found = calibrate(measures.crossed(20, 1, False, claims), 100)
    assert found["crossed"]["rejected"] <= 0.1 < 0.25 <= found["items"]["rejected"]


def test_odd_data_never_raise():
    """Tiny studies with failed, constant and huge answers, through every kind of fit."""
    random = np.random.RandomState(1)
    numbers = {"y": "cell.answer", "arm": "condition.arm", "x": "scenario.number"}
    metrics = {}
    formulas = ["y ~ arm * x", "y ~ arm + x + (1 | scenario)", "y ~ x + arm + (1 + arm | scenario)"]
    choices = [{}, {"strata": "scenario"}, {"unit": ["scenario", "repeat"]}, {"errors": "model"}]
    for number, (formula, keys) in enumerate(itertools.product(formulas, choices)):
        if "|" not in formula or not keys:
            metrics[f"linear{number}"] = {"regression": formula, "variables": numbers, **keys}
            tests = numbers | {"y": "cell.answer > 0"}
            metrics[f"logistic{number}"] = {"regression": formula, "variables": tests, "family": "logistic", **keys}
    names = [f"m{number}" for number in range(25)]
    models = {}
    for name in names:
        answers = random.choice(["0", "0", "1", "1", "", "", "-3.5", "1" + "0" * 40], random.randint(1, 4))
        models[name] = {arm: list(random.choice(answers, 9)) for arm in "ab"}
    run = score_models(design(3, [GUESS], repeats=3, models=names, metrics=metrics), models)
    for model in run.results["models"].values():
        for metric in model["metrics"].values():
            for term in metric["groups"].values():
                assert term["p"] is not None or term["reason"]
                assert term["low"] is None or term["low"] <= term["value"] <= term["high"]


def test_terms_join_a_holm_family_and_a_formula():
    metrics = regression() | {"gap": {"value": "fit['arm[c]'] - fit['arm[b]']"}}
    protocol = design(8, conditions="abc", metrics=metrics, holm=["fit['arm[b]']", "fit['arm[c]']"])
    found = scored(protocol, a="WWWWWWRW", b="RRWRWRRW", c="RRRRRRRW")["metrics"]
    terms = found["fit"]["groups"]
    assert terms["arm[c]"]["p_adjusted"] == pytest.approx(2 * terms["arm[c]"]["p"])
    assert "p_adjusted" not in terms["intercept"]
    assert found["gap"]["value"] == 0.25


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"family": "logistic"}, "logistic"),
        ({"strata": "scenario"}, "strata"),
        ({"errors": "model"}, "errors"),
        ({"regression": "y ~ arm + (1 | scenario)"}, "(1 | scenario)"),
        ({"variables": VARIABLES | {"y": "cell.valid"}}, "{+valid+}"),
    ],
)
def test_a_frozen_regression_cannot_change_unseen(change, shown):
    path = write_protocol(design(4, metrics=regression()))
    cli("freeze", path)
    write_protocol(design(4, metrics=regression("y~1+arm", family="linear")))
    cli("validate", path)
    write_protocol(design(4, metrics={"fit": regression()["fit"] | change}))
    cli("validate", path, code=1)
    assert shown in cli("diff", path, code=None).out


def test_describe_words_the_model_and_its_errors():
    out = cli("describe", write_protocol(design(4, metrics=regression(family="logistic", strata="scenario")))).out
    for expected in ("conditional logit", "log odds", "The first level of arm is 'a'", "Wald"):
        assert expected in out


def test_a_conditional_logit_is_the_same_in_batches_of_any_size(monkeypatch):
    metrics = regression(family="logistic", strata="scenario")
    replies = {"a": "RRRRRRWWRW" * 3, "b": "WWWRWWRWRW" * 3}
    whole = fitted(30, metrics, **replies)["groups"]["arm[b]"]
    monkeypatch.setattr(conditional, "_ROWS_AT_ONCE", 7)
    assert fitted(30, metrics, **replies)["groups"]["arm[b]"] == whole
    assert whole["value"] == pytest.approx(-np.log(5))
