"""Which units enter a metric, and what it then is."""

import pytest

import resbench
from tests.analysis.studies import FAILED, GUESS, INVALID, PICK, design, label, rule, scored
from tests.support.product import write_protocol


def one(metric, **replies):
    found = scored(design(len(replies["a"]), metrics={"it": metric}), **replies)["metrics"]["it"]
    return found["value"], found["n"], found["left_out"]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ({"count": "a.correct"}, (3, 5, {"missing": 1})),
        ({"count": "not a.correct"}, (2, 5, {"missing": 1})),
        ({"count": "a.correct or b.correct"}, (4, 4, {"missing": 2})),
        ({"count": "a.correct", "where": "complete"}, (2, 4, {"where": 2})),
        ({"count": "a.correct", "where": "b.correct"}, (1, 3, {"missing": 2, "where": 1})),
        ({"count": "a.correct", "where": "scenario.half == 'odd'"}, (1, 3, {})),
        ({"rate": "a.correct", "missing": "counts_as_false"}, (0.5, 6, {})),
        ({"count": "not a.correct", "missing": "counts_as_false"}, (2, 6, {})),
        ({"count": "a.answer == b.answer"}, (1, 2, {"invalid": 2, "missing": 2})),
        ({"count": "a.answer != b.answer"}, (1, 2, {"invalid": 2, "missing": 2})),
        ({"count": "a.valid"}, (4, 5, {"missing": 1})),
        ({"count": "a.answered"}, (5, 6, {})),
        ({"count": "a.outcome == 'error'"}, (1, 6, {})),
        ({"rate": "complete"}, (4 / 6, 6, {})),
        ({"count": "cell.correct"}, (7, 10, {"missing": 2})),
        ({"mean": "a.correct - b.correct"}, (-0.25, 4, {"missing": 2})),
        ({"mean": "1 / (a.correct - b.correct)"}, (-1 / 3, 3, {"missing": 2, "null": 1})),
    ],
    ids=lambda value: " ".join(value.values()) if isinstance(value, dict) else "",
)
def test_units(metric, expected):
    assert one(metric, a="RWR?-R", b="RR-RR?") == expected


def test_a_missing_side_of_mcnemar_counts_as_false_on_its_own():
    metric = {"mcnemar": ["a.correct", "b.correct"], "missing": "counts_as_false"}
    found = scored(design(4, metrics={"it": metric}), a="RR--", b="--R-")["metrics"]["it"]
    assert (found["n"], found["only_first"], found["only_second"]) == (4, 2, 1)


def test_a_failed_turn_does_not_take_out_the_turn_before_it():
    metrics = {"picked": {"count": "a.pick.correct"}, "guessed": {"mean": "a.answer"}, "whole": {"count": "complete"}}
    model = scored(design(3, [PICK, GUESS], ["a"], metrics=metrics), a=[("R", 4), ("R", FAILED), (FAILED, FAILED)])
    assert [(each["value"], each["n"]) for each in model["metrics"].values()] == [(2, 2), (4, 1), (1, 3)]
    assert [model["conditions"]["a"]["turns"]["guess"][key] for key in ("valid", "error", "skipped")] == [1, 1, 1]


def test_a_turn_that_when_leaves_out_is_neither_a_failure_nor_a_gap_in_the_set():
    metrics = {"whole": {"count": "complete"}, "guessed": {"mean": "a.guess.answer"}}
    protocol = design(2, [PICK, GUESS | {"when": "cell.pick.correct"}], ["a"], metrics=metrics)
    found = scored(protocol, a=[("R", 4), ("W", "")])["metrics"]
    assert (found["whole"]["value"], found["guessed"]["left_out"]) == (2, {"omitted": 1})


def test_scripted_replies_stay_out_of_accuracy():
    turn = PICK | {"reply": "{{ 'R' if scenario.number == 0 else '' }}"}
    model = scored(design(3, [turn], ["a"], metrics={"it": {"rate": "a.correct"}}), a=["", "R", "W"])
    assert (model["metrics"]["it"]["value"], model["metrics"]["it"]["n"]) == (0.5, 2)
    assert model["conditions"]["a"]["accuracy"]["value"] == 0.5


def test_a_group_whose_calls_all_failed_is_null_and_so_is_the_minimum():
    metrics = {
        "by": {"count": "a.correct", "by": "scenario.half"},
        "least": {"value": "min(by)"},
        "even": {"value": "by['even'] / by['even'].n"},
    }
    found = scored(design(4, metrics=metrics), a="R-W-", b="RRRR")["metrics"]
    assert {key: each["value"] for key, each in found["by"]["groups"].items()} == {"even": 1, "odd": None}
    assert (found["least"]["value"], found["even"]["value"]) == (None, 0.5)


def test_a_group_that_the_plan_rules_out_does_not_exist():
    metrics = {
        "with_turn": {"count": "cell.guess.valid", "by": "condition.name"},
        "ruled_out": {"count": "a.pick.correct", "by": "scenario.number", "where": "scenario.number > 0"},
    }
    protocol = design(2, [PICK, GUESS | {"when": "condition.arm == 'b'"}], metrics=metrics)
    found = scored(protocol, a=[("R", ""), ("R", "")], b=[("R", 1), ("R", 2)])["metrics"]
    assert (list(found["with_turn"]["groups"]), list(found["ruled_out"]["groups"])) == (["b"], ["1"])


def test_a_condition_that_exists_for_some_scenarios_leaves_the_other_sets_complete():
    metrics = {"whole": {"count": "complete"}, "hard_right": {"rate": "hard.correct"}}
    protocol = design(4, conditions=["a"], metrics=metrics)
    protocol["conditions"] = {"hard": {"arm": "hard", "when": "scenario.half == 'odd'"}}
    found = scored(protocol, a="RRRR", hard=[None, "R", None, "W"])["metrics"]
    assert (found["whole"]["value"], found["hard_right"]["n"], found["hard_right"]["left_out"]) == (4, 2, {})


def test_an_exclusion_drops_the_set_from_every_metric_and_is_counted():
    metrics = {"sets": {"count": "complete"}, "cells": {"count": "cell.correct"}}
    exclude = {"unreadable": "not cell.valid", "odd_one": "a.answer == 'X'"}
    model = scored(design(5, metrics=metrics, exclude=exclude), a="RRXRX", b="R?R-?")
    assert model["excluded"] == {"unreadable": {"sets": 2, "undecided": 1}, "odd_one": {"sets": 2, "undecided": 0}}
    assert [(each["value"], each["n"]) for each in model["metrics"].values()] == [(1, 2), (3, 3)]
    assert model["metrics"]["cells"]["left_out"] == {"excluded": 6, "missing": 1}


EVERY_KIND = {
    "rate": {"rate": "a.answer > b.answer"},
    "mean": {"mean": "a.answer - b.answer"},
    "drawn": {"mean": "a.answer", "interval": "bootstrap"},
    "middle": {"median": "cell.answer", "by": "condition.name"},
    "paired": {"mcnemar": ["a.answer > 1", "b.answer > 1"]},
    "ratio": {"value": "middle['a'] / middle['b']", "interval": "bootstrap"},
}


def every_kind(reply):
    protocol = design(12, [GUESS], metrics=EVERY_KIND, holm=["mean", "paired"], classifications=rule("mean.low > 0"))
    return scored(protocol, a=[reply] * 12, b=[reply] * 12)


@pytest.mark.parametrize("reply", [INVALID, FAILED])
def test_with_nothing_to_read_every_figure_is_null(reply):
    model = every_kind(reply)
    for metric in model["metrics"].values():
        for parts in metric.get("groups", {"": metric}).values():
            assert {parts.get(key) for key in ("value", "low", "high", "p", "p_adjusted")} == {None}
    assert (label(model), model["errors"]) == ("UNDETERMINED", [])


@pytest.mark.parametrize(("reply", "ratio"), [(0.1, 1), (0, None)])
def test_constant_data_have_bounds_and_an_exact_p(reply, ratio):
    found = every_kind(reply)["metrics"]
    constant = [found["mean"], found["drawn"], found["middle"]["groups"]["a"], found["ratio"]]
    assert [each["value"] for each in constant] == [0, reply, reply, ratio]
    reach = 1 - 0.025 ** (1 / 12)
    assert [found["mean"]["low"], found["drawn"]["high"]] == pytest.approx([-reach, reply + reach * (reply or 1)])
    assert [(each["low"], each["high"]) for each in constant[2:]] == [(reply, reply), (ratio, ratio)]
    assert (found["mean"]["p"], found["drawn"]["p"]) == (1, 2**-11 if reply else 1)
    assert (found["paired"]["p"], found["rate"]["low"], found["rate"]["high"]) == (1, 0, pytest.approx(0.2646485))


def test_a_reply_that_breaks_an_expression_nulls_its_metric_and_is_reported():
    metrics = {"huge": {"mean": "a.answer * a.answer"}, "fine": {"mean": "a.answer > 0"}}
    model = scored(design(2, [GUESS], ["a"], metrics=metrics, classifications=rule("huge > 0")), a=[1, "9" * 99])
    assert [each["value"] for each in model["metrics"].values()] == [None, 1]
    assert label(model) == "UNDETERMINED"
    assert "scenario 's1'" in model["errors"][0]


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"repeats": 2, "metrics": {"it": {"mcnemar": ["a.correct", "b.correct"]}}}, "independent pairs"),
        (
            {"metrics": {"it": {"mean": "a.correct", "where": "scenario.number < 9", "interval": "bootstrap"}}},
            "the design gives 9",
        ),
        (
            {
                "metrics": {
                    "few": {"rate": "a.correct", "where": "scenario.number < 9"},
                    "it": {"value": "few * 2", "interval": "bootstrap"},
                }
            },
            "the design gives 9",
        ),
        (
            {
                "metrics": {"it": {"mean": "a.correct", "alternative": "greater"}},
                "classifications": rule("it.high < 0"),
            },
            "always null",
        ),
        ({"metrics": {"it": {"count": "a.correct", "where": "scenario.number > 50"}}}, "over nothing"),
        ({"metrics": {"it": {"mean": "a.answer"}}}, "not a number"),
    ],
)
def test_what_cannot_be_computed_is_refused_before_any_call(keys, complaint):
    with pytest.raises(resbench.InputError, match=complaint):
        resbench.load(write_protocol(design(14, **keys)))


def test_repeats_of_many_fixed_scenarios_are_enough_for_a_bootstrap_in_each():
    metrics = {"it": {"mean": "a.correct", "by": "scenario.id", "interval": "bootstrap", "draws": 1000}}
    model = scored(design(12, conditions=["a"], repeats=10, unit="repeat", metrics=metrics), a="RW" * 60)
    assert all(each["low"] < 0.5 < each["high"] for each in model["metrics"]["it"]["groups"].values())
