"""The rank tests, correlation, agreement, reliability, sd and quantile."""

import numpy as np
import pytest
from scipy import stats

from tests.analysis.studies import GUESS, PICK, design, label, rule, score_models, scored
from tests.support.product import cli, results, write_protocol

PAIR = ["a.answer", "b.answer"]
RATING = {"name": "rating", "prompt": "Rate.", "answer": {"number": {"min": 1, "max": 5}}}
ALL = {
    "pearson": {"correlation": PAIR},
    "spearman": {"correlation": PAIR, "method": "spearman"},
    "kendall": {"correlation": PAIR, "method": "kendall"},
    "split": {"mann_whitney": "a.answer", "split": "scenario.half == 'odd'"},
    "signed": {"wilcoxon": "a.answer - b.answer"},
    "alike": {"agreement": PAIR, "scale": "ordinal"},
    "scale": {"reliability": PAIR},
    "spread": {"sd": "a.answer"},
    "top": {"quantile": "a.answer", "at": 0.6},
}


def measured(metric, turn=GUESS, **replies):
    size = len(next(iter(replies.values())))
    return scored(design(size, [turn], list(replies), metrics={"it": metric}), **replies)["metrics"]["it"]


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
@pytest.mark.parametrize("size", [12, 40])
def test_they_agree_with_scipy_where_cells_are_missing(size, alternative):
    random = np.random.RandomState(size)
    answers = (random.normal(size=size) + random.normal(size=(2, size)) + [[0.5], [0]]).round(0)
    answers[0, 1] = answers[1, 2] = np.nan
    replies = [["" if np.isnan(each) else str(each) for each in line] for line in answers]
    metrics = {name: ALL[name] | {"alternative": alternative} for name in list(ALL)[:5]}
    found = scored(design(size, [GUESS], metrics=metrics), a=replies[0], b=replies[1])["metrics"]
    a, b = answers[:, ~np.isnan(answers).any(axis=0)]
    for name, test in {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}.items():
        assert (found[name]["value"], found[name]["p"]) == pytest.approx(tuple(test(a, b, alternative=alternative)))
    assert found["signed"]["value"] == pytest.approx(stats.wilcoxon(a - b, alternative=alternative).pvalue)
    split = stats.mannwhitneyu(answers[0, 1::2], answers[0, ::2], alternative=alternative, nan_policy="omit")
    assert (found["split"]["u"], found["split"]["value"]) == pytest.approx(tuple(split))


def test_the_effect_is_positive_where_the_true_group_is_larger():
    found = measured(ALL["split"], a="15263")
    assert (found["effect"], found["u"], found["n_true"], found["n_false"]) == (1, 6, 2, 3)


def test_a_perfect_correlation_of_few_units_is_not_certain():
    found = measured(ALL["spearman"], a="12345", b="12345")
    assert (found["value"], found["p"], found["high"]) == (1, pytest.approx(2 / 120), 1)
    assert found["low"] < 0.5
    assert measured(ALL["pearson"], a="0000011111", b="0000011111")["p"] == pytest.approx(2 / 252)


def test_krippendorffs_own_example():
    """Four coders and twelve units, from "Computing Krippendorff's Alpha-Reliability" (2011)."""
    coders = {"a": "123321412---", "b": "1233224125-3", "c": "-3332342251-", "d": "12332441251-"}
    for scale, alpha in {"nominal": 0.743, "ordinal": 0.815, "interval": 0.849}.items():
        found = measured({"agreement": [f"{name}.answer" for name in coders], "scale": scale}, **coders)
        assert (round(found["value"], 3), found["n"]) == (alpha, 11)


def test_text_ratings_are_in_the_order_of_their_options():
    as_text = measured(ALL["alike"], PICK, a="RRWXXWRW", b="RWWXWXXW")
    as_numbers = measured(ALL["alike"], a="11233212", b="12232332")
    assert as_text == as_numbers


def test_perfect_agreement_gets_bounds_that_narrow_with_the_units():
    few, many = (measured({"agreement": PAIR}, PICK, a="RW" * half, b="RW" * half) for half in (5, 50))
    assert (few["value"], few["kappa"], few["high"]) == (1, 1, 1)
    assert few["low"] < 0.6 < 0.9 < many["low"] < 1


def test_data_that_do_not_vary_give_a_result_or_a_reason():
    found = scored(design(12, [RATING], metrics=ALL), a="3" * 12, b="3" * 12)["metrics"]
    assert (found["split"]["value"], found["signed"]["value"]) == (1, 1)
    assert (found["spread"]["value"], found["spread"]["low"]) == (0, 0)
    assert 0 < found["spread"]["high"] < 2
    assert (found["top"]["low"], found["top"]["high"]) == (3, 3)
    assert found["alike"]["observed"] == 1
    for name in ("pearson", "spearman", "kendall", "alike", "scale"):
        assert found[name]["value"] is None
        assert found[name]["reason"]


def test_odd_data_never_raise_and_bounds_hold_their_value():
    random = np.random.RandomState(2)
    models = {}
    for number in range(60):
        answers = random.choice(["0", "1", "2", "", "0.1", "-3.5", "1" + "0" * 100], random.randint(1, 4))
        models[f"m{number}"] = {arm: list(random.choice(answers, 9)) for arm in "ab"}
    run = score_models(design(9, [GUESS], models=list(models), metrics=ALL), models)
    for model in run.results["models"].values():
        for metric in model["metrics"].values():
            assert metric["value"] is not None or metric["reason"]
            if metric.get("low") is not None and metric["high"] is not None:
                assert metric["low"] <= metric["value"] <= metric["high"]


def test_a_ratio_of_spreads_or_quantiles_can_be_bootstrapped():
    metrics = {
        "spreads": {"sd": "cell.answer", "by": "condition.arm"},
        "tops": {"quantile": "cell.answer", "at": 0.75, "by": "condition.arm"},
        "wider": {"value": "spreads.a / spreads.b", "interval": "bootstrap"},
        "higher": {"value": "tops.a - 2 * tops.b", "interval": "bootstrap"},
    }
    random = np.random.RandomState(3)
    b = random.normal(size=40).round(2)
    a = (2 * b + random.normal(0, 0.2, size=40)).round(2)
    found = scored(design(40, [GUESS], metrics=metrics), a=list(a), b=list(b))["metrics"]
    assert 1.8 < found["wider"]["low"] < found["wider"]["value"] < found["wider"]["high"] < 2.2
    assert -0.6 < found["higher"]["low"] < 0 < found["higher"]["high"] < 0.6


def test_the_tests_join_a_holm_family():
    protocol = design(8, [GUESS], metrics=ALL, holm=["spearman", "split", "signed"])
    model = scored(protocol | {"classifications": rule("signed.p_adjusted < 0.05")}, a="23456789", b="12131415")
    assert model["metrics"]["signed"]["p_adjusted"] == pytest.approx(3 * 2 / 2**8)
    assert label(model) == "YES"


@pytest.mark.parametrize("name", list(ALL)[:7])
def test_several_rows_from_one_unit_are_refused(name):
    outcome = cli("validate", write_protocol(design(8, [GUESS], repeats=2, metrics={name: ALL[name]})), code=1)
    assert "several" in outcome.out + outcome.err


@pytest.mark.parametrize(
    ("metric", "complaint"),
    [
        ({"mann_whitney": "a.guess.answer"}, "add `split: TEST`"),
        ({"quantile": "a.guess.answer"}, "add `at: 0.9`"),
        ({"quantile": "a.guess.answer", "at": 90}, "at"),
        ({"sd": "a.guess.answer", "method": "spearman"}, "'method' has no effect on this sd"),
        ({"correlation": ["a.pick.answer", "a.guess.answer"]}, "not a number"),
        ({"agreement": ["a.pick.answer", "a.pick.answer"]}, "listed twice"),
        ({"agreement": ["a.pick.answer", "a.guess.answer"], "scale": "ordinal"}, "not on one ordered scale"),
        ({"agreement": ["a.pick.answer", "a.pick.outcome"]}, "no answer in common"),
        ({"reliability": "a.guess.answer"}, "not a list"),
    ],
)
def test_validate_refuses(metric, complaint):
    outcome = cli("validate", write_protocol(design(8, [PICK, GUESS], metrics={"it": metric})), code=1)
    assert complaint in outcome.out + outcome.err


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("pearson", {"method": "kendall"}),
        ("alike", {"scale": "interval"}),
        ("top", {"at": 0.5}),
        ("split", {"split": "true"}),
    ],
)
def test_a_frozen_setting_cannot_change_unseen(name, change):
    path = write_protocol(design(8, [GUESS], metrics=ALL))
    cli("freeze", path)
    write_protocol(design(8, [GUESS], metrics=ALL | {name: ALL[name] | change}))
    cli("validate", path, code=1)
    assert f"metric {name}\n" in cli("diff", path).out


def test_each_is_described_and_can_be_simulated_from_a_pilot():
    when = " and ".join(f"{name} is not none" for name in ALL)
    protocol = design(12, [RATING], metrics=ALL, classifications=rule(when))
    run = score_models(protocol, {"m": {"a": "123451234512", "b": "224351334521"}})
    out = cli("describe", write_protocol(protocol)).out
    for word in ("Pearson", "Spearman", "Kendall", "Whitney", "Wilcoxon", "Krippendorff", "Cronbach", "0.6 quantile"):
        assert word in out
    found = cli("power", "study.yaml", "--like", run.path, "--simulations", 10, "--json").json
    assert found["labels"]["verdict"]["YES"] > 0.8


def questionnaire(metric, each="['p', 'q', 'r', 's'] | shuffled", **keys):
    turns = [RATING | {"prompt": "{{ scenario.number }} {{ q.item }}", "fresh": True}]
    turns.append({"set": {"scores": "state.scores + [q.rating.answer]"}})
    presentation = {"state": {"scores": []}, "turns": [{"name": "q", "each": each, "turns": turns}]}
    keys = {"models": ["gpt-5.6-luna"], "presentation": presentation, "metrics": {"it": metric}, **keys}
    return write_protocol(design(12, conditions="a", **keys))


def test_a_shuffled_loops_items_are_matched_and_can_be_reversed(server):
    scores = np.clip(np.arange(12)[:, None] // 3 + np.random.RandomState(4).randint(1, 3, (12, 4)) + [0, 0, 0, 1], 1, 5)

    def respond(conversation):
        person, item = conversation.last.split()
        score = scores[int(person), "pqrs".index(item)]
        return "hmm" if (person, item) == ("0", "q") else str(6 - score if item == "r" else score)

    server.responder = respond
    metric = {"reliability": "6 - q.rating.answer if q.item == 'r' else q.rating.answer", "over": "q"}
    cli("execute", questionnaire(metric), "--out", "run")
    found = results("run")["models"]["gpt-5.6-luna"]["metrics"]["it"]
    alpha = 4 / 3 * (1 - scores[1:].var(axis=0).sum() / scores[1:].sum(axis=1).var())
    assert (found["value"], found["n"], found["items"]) == (pytest.approx(alpha), 11, 4)
    assert "several" in cli("validate", questionnaire(metric, repeats=2), code=1).err


@pytest.mark.parametrize(
    "items",
    [
        "cell.q | map(attribute='rating.answer') | list",
        "cell.q | map(attribute='rating.answer') | sort",
        "[cell.q[0].rating.answer, cell.q[1].rating.answer]",
        ["a.q[0].rating.answer", "a.q[1].rating.answer"],
        "cell.state.scores",
    ],
)
def test_items_cannot_be_paired_by_their_place_in_a_shuffled_loop(items):
    assert "add `over: q`" in cli("validate", questionnaire({"reliability": items}), code=1).err
    cli("validate", questionnaire({"reliability": items}, each="['p', 'q', 'r', 's']"))


def test_a_shuffled_loop_may_be_sorted_by_its_items():
    cli(
        "validate",
        questionnaire({"reliability": "cell.q | sort(attribute='item') | map(attribute='rating.answer') | list"}),
    )
