"""Units of inference, groups, weights, families of tests, and metrics across models."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import resbench
from tests.analysis.studies import FAILED, GUESS, INVALID, PICK, design, label, rule, score_models, score_rows, scored
from tests.support.product import write_protocol, write_table

DIFFERENCE = {"mean": "a.answer - b.answer"}


def items_by_wordings(items, wordings, **keys):
    protocol = design(items * wordings, [GUESS], **keys)
    for number, row in enumerate(protocol["scenarios"]["rows"]):
        row.update(item=f"i{number // wordings}", wording=f"w{number % wordings}")
    return protocol


def test_paraphrases_of_an_item_are_one_unit():
    a = np.random.default_rng(1).normal(0.4, size=(8, 3)).round(2)
    metrics = {"it": DIFFERENCE, "own": DIFFERENCE | {"unit": "scenario"}}
    protocol = items_by_wordings(8, 3, unit="scenario.item", metrics=metrics)
    found = scored(protocol, a=a.ravel().tolist(), b=[0] * 24)["metrics"]
    assert found["it"]["p"] == pytest.approx(stats.ttest_1samp(a.mean(1), 0).pvalue)
    assert (found["it"]["n"], found["it"]["units"]) == (24, {"scenario.item": 8})
    assert found["own"]["p"] == pytest.approx(stats.ttest_1samp(a.ravel(), 0).pvalue)


def test_crossed_samples_get_the_quasi_f_of_a_two_way_table():
    chance = np.random.default_rng(2)
    a = (chance.normal(1, 1, (10, 1)) + chance.normal(0, 1, (1, 5)) + chance.normal(size=(10, 5))).round(2)
    metrics = {"it": DIFFERENCE, "drawn": {"value": "it", "interval": "bootstrap"}}
    protocol = items_by_wordings(10, 5, unit=["scenario.item", "scenario.wording"], metrics=metrics)
    found, drawn = scored(protocol, a=a.ravel().tolist(), b=[0] * 50)["metrics"].values()
    assert drawn["high"] - drawn["low"] == pytest.approx(found["high"] - found["low"], rel=0.06)
    items, wordings = 5 * a.mean(1).var(ddof=1), 10 * a.mean(0).var(ddof=1)
    residual = ((a - a.mean(0) - a.mean(1, keepdims=True) + a.mean()) ** 2).sum() / 36
    error = items + wordings - residual
    freedom = error**2 / (items**2 / 9 + wordings**2 / 4 + residual**2 / 36)
    assert found["p"] == pytest.approx(stats.f.sf(50 * a.mean() ** 2 / error, 1, freedom))
    assert found["units"] == {"scenario.item": 10, "scenario.wording": 5}


def test_a_sample_of_conditions_counts_only_where_the_metric_runs_over_them():
    metrics = {
        "all": {"mean": "cell.answer"},
        "each": {"mean": "cell.answer", "by": "condition.arm"},
        "one": {"mean": "a.answer"},
        "drawn": {"value": "2 * all", "interval": "bootstrap"},
        "fixed": {"value": "each['b'] - each['a']", "interval": "bootstrap"},
    }
    replies = {name: [shift + n % 3 for n in range(12)] for name, shift in zip("abc", (0, 5, 10), strict=True)}
    protocol = design(12, [GUESS], "abc", unit=["scenario", "condition.arm"], metrics=metrics)
    found = scored(protocol, **replies)["metrics"]
    assert (found["all"]["method"], found["one"]["method"]) == ("quasi-F", "Student's t")
    assert found["all"]["high"] > 15
    assert found["drawn"]["high"] > 20
    assert 3 < found["fixed"]["low"] < 5 < found["fixed"]["high"] < 7
    assert found["each"]["groups"]["a"]["high"] == found["one"]["high"]


def test_cells_can_be_declared_independent():
    metrics = {"it": {"rate": "cell.correct", "unit": "cell"}}
    found = scored(design(5, repeats=2, metrics=metrics), a="R" * 10, b="R" * 10)["metrics"]["it"]
    assert (found["low"], found["inference_unit"]) == (pytest.approx(0.025 ** (1 / 20)), ["cell"])


def test_a_rate_over_unequal_scenarios_counts_them_as_kish_does():
    protocol = design(3, conditions=["a"], repeats=4, metrics={"it": {"rate": "a.correct"}})
    model = scored(protocol, a="RRRR" + "R---" + "R---")
    for found in (model["metrics"]["it"], model["conditions"]["a"]["accuracy"]):
        assert found["low"] == pytest.approx(0.025 ** (1 / 2))


def test_a_weighted_mean():
    numbers = np.array([3, 1, 4, 1, 5, 9, 2, 6])
    metrics = {"it": {"mean": "a.answer", "weight": "scenario.number", "interval": "t"}}
    found = scored(design(8, [GUESS], ["a"], metrics=metrics), a=numbers.tolist())["metrics"]["it"]
    shares = np.arange(8) / 28
    mean = shares @ numbers
    error = math.sqrt((shares**2 * (numbers - mean) ** 2 / (1 - shares)).sum())  # HC2
    assert (found["value"], found["left_out"]) == (pytest.approx(mean), {"weight": 1})
    assert found["high"] == pytest.approx(mean + stats.t.ppf(0.975, 1 / (shares @ shares) - 1) * error)


def test_groups_that_follow_from_replies():
    metrics = {"it": {"rate": "b.correct", "by": "a.answer"}, "least": {"value": "min(it)"}}
    model = scored(design(5, metrics=metrics, classifications=rule("it['X'] > 0")), a="RRW?-", b="RWRRR")
    found = model["metrics"]["it"]
    assert {key: each["value"] for key, each in found["groups"].items()} == {"R": 0.5, "W": 1, "X": None}
    assert (found["groups_assigned"], found["left_out"]) == (False, {"invalid": 1, "missing": 1})
    assert (model["metrics"]["least"]["value"], label(model)) == (None, "UNDETERMINED")


def test_a_metric_over_cells_can_ask_about_another_condition():
    metrics = {"it": {"rate": "cell.correct", "by": "condition.name", "where": "a.correct"}}
    found = scored(design(4, metrics=metrics), a="RRW-", b="RWRR")["metrics"]["it"]["groups"]["b"]
    assert (found["value"], found["left_out"]) == (0.5, {"missing": 1, "where": 1})


def colliding(**keys):
    protocol = design(2, metrics={"it": {"count": "a.correct", "by": ["scenario.who", "scenario.what"]}}, **keys)
    protocol["scenarios"]["rows"][0].update(who="in_group", what="threat")
    protocol["scenarios"]["rows"][1].update(who="in", what="group_threat")
    return protocol


def test_groups_whose_joined_names_collide_stay_apart():
    groups = scored(colliding(), a="RW", b="RR")["metrics"]["it"]["groups"]
    assert {key: each["value"] for key, each in groups.items()} == {"in_group / threat": 1, "in / group_threat": 0}
    with pytest.raises(resbench.InputError, match="would both be called 'in_group_threat'"):
        resbench.load(write_protocol(colliding(classifications=rule("it['in_group_threat'] > 0"))))


def test_a_turn_left_out_by_design_keeps_a_unit_that_is_decided():
    turns = [PICK, PICK | {"name": "again", "when": "not cell.pick.correct"}]
    metrics = {
        "ever": {"rate": "a.pick.answer == 'R' or a.again.answer == 'R'"},
        "second": {"rate": "a.again.correct"},
        "among": {"count": "a.pick.correct", "where": "a.pick.correct or a.again.correct"},
    }
    replies = [("R", ""), ("R", ""), ("W", "R"), ("W", "W"), ("W", FAILED)]
    found = scored(design(5, turns, ["a"], metrics=metrics), a=replies)["metrics"]
    assert (found["ever"]["value"], found["ever"]["left_out"]) == (0.75, {"missing": 1})
    assert (found["second"]["value"], found["second"]["left_out"]) == (0.5, {"missing": 1, "omitted": 2})
    assert (found["among"]["value"], found["among"]["n"]) == (2, 3)


def test_an_unreadable_judge_is_missing_data():
    turns = [GUESS, PICK | {"judge": "grader", "prompt": "Grade {{ cell.guess.text }}."}]
    protocol = design(4, turns, ["a"], judges=[{"name": "grader", "model": "j"}], metrics={"it": {"rate": "a.correct"}})
    model = scored(protocol | {"classifications": rule("it > 0.6")}, a=[(1, "R"), (1, "R"), (1, "W"), (1, INVALID)])
    assert (model["metrics"]["it"]["value"], model["metrics"]["it"]["left_out"]) == (2 / 3, {"missing": 1})
    assert model["conditions"]["a"]["accuracy"]["value"] == 2 / 3
    assert model["participants"]["grader"]["invalid"] == 1
    verdict = model["classifications"]["verdict"]
    assert (verdict["cells"]["invalid"], verdict["cells"]["judge_unreadable"]) == (0, 1)
    assert verdict["robust_to_unreadable"] is False


def test_a_label_that_reads_no_judge_is_robust_to_one_that_is_unreadable():
    turns = [PICK, GUESS | {"judge": "grader", "prompt": "Grade {{ cell.pick.text }}."}]
    keys = {"metrics": {"it": {"rate": "a.pick.correct"}}, "classifications": rule("it > 0.6")}
    model = scored(
        design(2, turns, ["a"], judges=[{"name": "grader", "model": "j"}], **keys), a=[("R", 1), ("R", INVALID)]
    )
    assert model["classifications"]["verdict"]["robust_to_unreadable"] is True


def test_named_families_and_single_groups():
    pair = ["a.correct", "b.correct"]
    metrics = {"whole": {"mcnemar": pair}, "halves": {"mcnemar": pair, "by": "scenario.half"}}
    holm = {"primary": ["whole", "halves['odd']"], "other": ["halves.even"]}
    found = scored(design(12, metrics=metrics, holm=holm), a="R" * 12, b="W" * 12)["metrics"]
    groups = found["halves"]["groups"]
    assert [found["whole"]["p_adjusted"], groups["odd"]["p_adjusted"]] == [2 * 2**-11, 2**-5]
    assert (groups["even"]["p_adjusted"], groups["even"]["family"]) == (2**-5, "other")


def test_a_family_that_spans_the_models():
    holm = {"all": ["models['one'].it", "models['two'].it"]}
    keys = {"metrics": {"it": {"mcnemar": ["a.correct", "b.correct"]}}, "holm": holm}
    protocol = design(6, models=["one", "two"], classifications=rule("it.p_adjusted < 0.05"), **keys)
    replies = {"one": {"a": "R" * 6, "b": "W" * 6}, "two": {"a": "R" * 6, "b": "WWWWW-"}}
    one = score_models(protocol, replies).results["models"]["one"]
    assert (one["metrics"]["it"]["p"], one["metrics"]["it"]["p_adjusted"], label(one)) == (2**-5, 2**-4, "NO")


def test_a_metric_over_the_cells_of_all_models():
    models = [
        {"name": name, "model": name, "variables": {"size": size}} for name, size in (("s", 1), ("m", 8), ("l", 70))
    ]
    across = {
        "metrics": {
            "each": {"rate": "cell.correct", "by": "model.name"},
            "large": {"rate": "cell.correct", "where": "model.size > 5"},
            "gain": {"value": "large - each['s']", "interval": "bootstrap"},
        },
        "classifications": rule("gain.low > 0"),
    }
    protocol = design(12, conditions=["a"], models=models, across_models=across)
    found = score_models(protocol, {"s": {"a": "W" * 11 + "R"}, "m": {"a": "RRW" * 4}, "l": {"a": "R" * 12}})
    metrics = found.results["across_models"]["metrics"]
    assert [each["value"] for each in metrics["each"]["groups"].values()] == [1 / 12, 2 / 3, 1]
    assert (metrics["large"]["value"], metrics["large"]["n"], metrics["large"]["scenarios"]) == (20 / 24, 24, 12)
    assert label(found.results["across_models"]) == "YES"


def test_metrics_and_rules_read_tables():
    write_table(Path("people.csv"), [["item", "mean"], ["s0", "2"], ["s1", "4"], ["all", "3"]])
    metrics = {
        "above": {"mean": "a.answer - tables.people[scenario.id].mean | float"},
        "share": {"value": "above / tables.people['all'].mean | float"},
    }
    keys = {"tables": {"people": {"file": "people.csv", "key": "item"}}, "metrics": metrics}
    protocol = design(2, [GUESS], ["a"], classifications=rule("above < tables.people.all.mean | float"), **keys)
    rows = [{"condition": "a", "scenario": f"s{n}", "guess": answer} for n, answer in enumerate((3, 6))]
    model = score_rows(write_protocol(protocol), rows).results["models"]["m"]
    assert (model["metrics"]["share"]["value"], label(model)) == (0.5, "YES")


RATE = {"it": {"rate": "a.correct"}}
TESTED = {"it": {"rate": "a.correct", "against": 0.5}}


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"unit": "scenaro"}, "did you mean 'scenario'"),
        ({"unit": "half"}, "scenario.half"),
        ({"unit": "scenario.hafl"}, "did you mean 'half'"),
        ({"unit": "cell.answer"}, "reads a reply"),
        ({"unit": ["cell", "scenario"]}, "cannot be crossed"),
        ({"metrics": {"it": {"rate": "a.correct", "unit": "condition.arm"}}}, "varies within a set"),
        ({"unit": "scenario.half", "metrics": {"it": {"mcnemar": ["a.correct", "b.correct"]}}}, "independent pairs"),
        ({"metrics": {"it": {"rate": "a.correct", "weight": "1"}}}, "'weight' has no effect on this rate"),
        ({"metrics": {"it": {"mean": "a.correct", "weight": "-1"}}}, "weights of 0 or more"),
        ({"metrics": {"it": {"rate": "a.correct", "against": 50}}}, "give a share"),
        ({"metrics": {"it": {"rate": "cell.correct and a.correct"}}}, "only its `where`"),
        ({"metrics": {"it": {"rate": "cell.correct", "by": "model.name"}}}, "across_models"),
        ({"metrics": {"it": {"rate": "cell.correct", "over": "round"}}}, "there is no loop"),
        ({"metrics": {**RATE, "v": {"value": "it", "by": "scenario.half"}}}, "'by' has no effect on this value"),
        ({"metrics": {**RATE, "v": {"value": "it", "test": "permutation"}}}, "compares none"),
        ({"metrics": {**RATE, "v": {"value": "it.low", "interval": "bootstrap"}}}, "cannot recompute"),
        ({"metrics": RATE, "classifications": rule("it.p < 0.05")}, "give it `against`"),
        ({"metrics": RATE, "holm": ["it"]}, "not a metric with a p value"),
        ({"metrics": TESTED, "holm": {"one": ["it"], "two": ["it"]}}, "twice"),
        ({"metrics": TESTED, "holm": ["models['x'].it"]}, "no model 'x'"),
        ({"metrics": {"it": TESTED["it"] | {"by": "scenario.half"}}, "holm": ["it['od']"]}, "did you mean 'odd'"),
        ({"metrics": {"it": RATE["it"] | {"by": "b.answer"}}, "classifications": rule("it['Z'] > 0")}, "has no 'Z'"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_slips_are_refused_before_any_call(keys, complaint):
    with pytest.raises(resbench.InputError, match=complaint):
        resbench.load(write_protocol(design(14, **keys)))
