import pytest
from scipy.stats import beta, binom, norm

import resbench
from tests.analysis.studies import GUESS, PICK, design, rule, score_models
from tests.support.product import cli, shipped, write_protocol

RUNS = 2000
PAIRS = {"both": {"rate": "a.correct and b.correct"}}


def near(chance, runs=RUNS):
    return pytest.approx(chance, abs=4 * (chance * (1 - chance) / runs) ** 0.5 + 1 / runs)


def power(protocol, simulations=RUNS, **options):
    if "like" not in options:
        options.setdefault("icc", 0)
    return resbench.power(write_protocol(protocol), simulations=simulations, **options)


def test_actor_role_agrees_with_the_exact_probabilities():
    assumed = "self_match=.78", "peer_mismatch=.97", "role_match=.67", "role_mismatch=.97"
    found = cli("power", shipped("actor_role"), "--assume", *assumed, "--json").json
    exact = [0.4805, 0.0054, 0.0001, 0.5139, 0]
    assert list(found["labels"]["binding"].values()) == [near(each, found["simulations"]) for each in exact]
    assert found["simulation_error"] == pytest.approx(0.5 / found["simulations"] ** 0.5, rel=0.01)
    assert found["simulation_error"] < 0.005
    assert "INSUFFICIENT_COMPLETE_SETS" in found["never_reached"]["binding"]
    for responder in ("always the first option", "always the ideal of self_match"):
        assert found["trivial_responders"][responder] == {"binding": {"NATURALISTIC_MIXED_OR_INADEQUATE": 1}}


def test_failed_calls_close_the_gate_as_often_as_they_should():
    gate = {"require": ["whole >= 8"], "otherwise": "SHUT"}
    protocol = design(10, [GUESS, PICK], metrics={"whole": {"count": "complete"}}, gate=gate)
    found = power(protocol | {"classifications": rule("whole > 0")}, assume={"*": 1}, failure_rate=0.05)
    assert found["labels"]["verdict"]["SHUT"] == near(binom.cdf(7, 10, 0.95**4))


def test_a_sweep_follows_the_binomial():
    protocol = design(8, repeats=2, metrics=PAIRS, classifications=rule("both >= 0.75"))
    found = power(protocol, 1500, assume={"a": 0.9, "*": 0.9}, scenarios=[4, 30])
    for size, each in zip((8, 4, 30), (found, *found["sweep"]), strict=True):
        assert each["labels"]["verdict"]["YES"] == near(binom.sf(1.5 * size - 1, 2 * size, 0.81), 1500)


def test_metrics_that_read_the_scenario_tell_like_sets_apart():
    metrics = {"it": {"count": "a.correct", "where": "scenario.half == 'odd'"}}
    found = power(design(6, metrics=metrics, classifications=rule("it == 3")), assume={"*": 0.8})
    assert found["labels"]["verdict"]["YES"] == near(0.8**3)


def test_a_trivial_responder_can_expose_a_weak_rule():
    protocol = design(4, metrics={"it": {"rate": "a.correct"}}, classifications=rule("it >= 0.5"))
    found = power(protocol, 1, assume={"*": 0.5})["trivial_responders"]
    assert found["always the first option"] == {"verdict": {"YES": 1}}
    assert found["at random"]["verdict"]["YES"] == near(binom.sf(1, 4, 1 / 3), 1000)


def test_like_keeps_shared_difficulty():
    protocol = design(10, metrics=PAIRS, classifications=rule("both >= 0.5"))
    run = score_models(protocol, {"m": {"a": "RW" * 5, "b": "RW" * 5}})
    found = power(protocol, like=run.path, scenarios=[20])
    assert found["labels"]["verdict"]["YES"] == near(binom.sf(4, 10, 0.5))
    assert found["sweep"][0]["labels"]["verdict"]["YES"] == near(binom.sf(9, 20, 0.5))
    assert power(protocol, assume={"*": 0.5})["labels"]["verdict"]["YES"] == near(binom.sf(4, 10, 0.25))


def test_like_draws_repeats_where_they_are_the_unit():
    pilot = design(1, repeats=4, unit="repeat", metrics=PAIRS, classifications=rule("both >= 0.5"))
    run = score_models(pilot, {"m": {"a": "RRRW", "b": "RRRR"}})
    assert power(pilot | {"repeats": 6}, like=run)["labels"]["verdict"]["YES"] == near(binom.sf(2, 6, 0.75))


def test_models_are_compared_and_a_label_that_either_reaches_is_reached():
    across = {"classifications": rule("models['one'].both > models['two'].both")}
    protocol = design(3, models=["one", "two"], metrics=PAIRS, classifications=rule("both == 1"), across_models=across)
    found = power(protocol, 50, assume={"one:*": 1, "two:*": 0})
    assert found["labels"] == {"verdict": {"YES": 1, "NO": 0}, "across_models.verdict": {"YES": 1, "NO": 0}}
    assert found["models"]["two"] == {"verdict": {"YES": 0, "NO": 1}}
    assert found["never_reached"] == {"verdict": [], "across_models.verdict": ["NO"]}


def test_the_printed_result():
    path = write_protocol(design(4, metrics=PAIRS, classifications=rule("both == 1")))
    out = cli("power", path, "--assume", "*=100%", "--scenarios", "8", "--simulations", 10).out
    for expected in ("100.0%", "From 10 simulations", "verdict: NO", "By number of scenarios", "at random", "a 1, b 1"):
        assert expected in out


@pytest.mark.parametrize(
    ("name", "options", "complaint"),
    [
        ("actor_role", [], "either --assume"),
        ("actor_role", ["--assume", "self_match=.5"], "add --assume peer_mismatch"),
        ("actor_role", ["--assume", "self_mach=.5"], "self_match"),
        ("actor_role", ["--assume", "*=78"], "from 0 to 1"),
        ("actor_role", ["--assume", "*=.5", "--failure-rate", "1"], "--failure-rate"),
        ("actor_role", ["--assume", "*=.5", "--scenarios", "36"], "use rates"),
        ("actor_role", ["--assume", "*=.5", "--icc", "1"], "--icc"),
        ("actor_role", ["--assume", "*=nan"], "CONDITION=0.8"),
        ("actor_role", ["--assume", "*=.5,*=.6"], "twice"),
        ("actor_role", ["--assume", "*=.5", "--map", "a=b"], "add --like"),
        ("actor_role", ["--assume", "*=.5", "--target", "X=80"], "below 1"),
        ("actor_role", ["--assume", "*.nowhere=.5"], "no turn or tool 'nowhere'"),
        ("rule_following", ["--assume", "*=.5"], "--like"),
        ("anchoring", ["--assume", "*=.5"], "--like"),
    ],
)
def test_wrong_usage(name, options, complaint):
    assert complaint in cli("power", shipped(name), *options, code=2).err


def test_an_accuracy_cannot_stand_for_the_size_of_an_error():
    protocol = design(
        4, [GUESS | {"ideal": "50"}], metrics={"it": {"mean": "a.answer"}}, classifications=rule("it > 9")
    )
    with pytest.raises(resbench.UsageError, match="--like"):
        power(protocol, assume={"*": 0.5})


def test_like_refuses_a_run_of_another_design():
    run = score_models(design(2), {"m": {"a": "RR", "b": "RR"}})
    assert "conditions, turns and fields" in cli("power", shipped("actor_role"), "--like", run.path, code=2).err


def chance_of_yes(found):
    return found["labels"]["verdict"]["YES"]


def test_the_sweep_is_printed_for_every_model_and_an_undetermined_responder_is_explained():
    variables = {"right": "cell.correct", "is_a": "condition.arm == 'a'"}
    metrics = {"fit": {"regression": "right ~ is_a", "variables": variables, "family": "logistic"}}
    protocol = write_protocol(design(8, models=["m", "n"], metrics=metrics, classifications=rule("fit.is_a.low > 0")))
    printed = cli("power", protocol, "--assume", "m:*=.8,n:*=.6", "--scenarios", "10,20", "--simulations", 20).out
    swept = printed.partition("By number of scenarios")[2]
    assert "m, verdict" in swept
    assert "n, verdict" in swept
    assert "UNDETERMINED means that the responder's answers leave a rule null" in swept


@pytest.mark.parametrize("accuracy", [0.5, 0.9])
def test_the_icc_is_the_correlation_of_two_replies(accuracy):
    protocol = design(1, repeats=2, metrics={"it": {"rate": "a.correct"}}, classifications=rule("it == 1"))
    found = power(protocol, assume={"*": accuracy}, icc=None)
    assert [column["icc"] for column in found["by_icc"]] == [0, 0.3, 0.6]
    assert found["labels"] == found["by_icc"][0]["labels"]
    for column in found["by_icc"]:
        assert chance_of_yes(column) == near(accuracy**2 + column["icc"] * accuracy * (1 - accuracy))


def test_conditions_share_about_half_of_a_scenarios_difficulty():
    found = power(design(1, metrics=PAIRS, classifications=rule("both == 1")), assume={"*": 0.5}, icc=0.6)
    assert chance_of_yes(found) == near(0.25 + 0.265 / 4)  # arcsin(sin(0.3π) / 2) / (π / 2)


def test_repeats_of_few_scenarios_lose_their_power_when_scenarios_differ():
    metrics = {"gap": {"mean": "a.correct - b.correct"}}
    protocol = design(10, repeats=30, metrics=metrics, classifications=rule("gap.p < 0.05"))
    independent, some, much = map(chance_of_yes, power(protocol, 200, assume={"a": 0.8, "b": 0.6}, icc=None)["by_icc"])
    assert independent > 0.95 > 0.7 > some > much


def test_paraphrases_of_one_item_share_their_difficulty():
    protocol = design(4, unit="scenario.half", metrics={"it": {"rate": "a.correct", "by": "scenario.half"}})
    found = power(protocol | {"classifications": rule("it.odd == 1")}, assume={"*": 0.5}, icc=0.6)
    assert chance_of_yes(found) == near(0.25 + 0.6 / 4)


def test_fixed_scenarios_have_the_accuracy_that_is_assumed():
    protocol = design(1, repeats=4, unit="repeat", metrics=PAIRS, classifications=rule("both >= 0.5"))
    assert [column["icc"] for column in power(protocol, 10, assume={"*": 0.8}, icc=None)["by_icc"]] == [0]


def test_a_pilot_gives_a_range_that_narrows_as_it_grows():
    protocol = design(20, metrics={"it": {"rate": "a.correct"}}, classifications=rule("it >= 0.7"))
    widths = []
    for size in (10, 160):
        replies = "RRRRRRRWWW" * (size // 10)
        run = score_models(protocol | {"scenarios": design(size)["scenarios"]}, {"m": {"a": replies, "b": replies}})
        found = power(protocol, like=run)
        found = found["pilot"]["labels"]["verdict"]["YES"]
        wanted = binom.sf(13, 20, beta.ppf([0.1, 0.9], 0.7 * size, 0.3 * size))
        assert [found["low"], found["high"]] == pytest.approx(wanted, abs=0.13)
        widths.append(found["high"] - found["low"])
    assert widths[0] > 2 * widths[1]
    assert "Plausible range" in cli("power", "study.yaml", "--like", run.path, "--simulations", 40).out


def test_a_pilot_is_drawn_by_whole_items_and_each_copy_is_a_unit():
    metrics = {"it": {"mean": "a.correct", "interval": "t"}}
    protocol = design(8, unit="scenario.number // 2", metrics=metrics, classifications=rule("it == 1"))
    run = score_models(protocol, {"m": {"a": "RRRRRRWW", "b": "R" * 8}})
    assert chance_of_yes(power(protocol, like=run)) == near(0.75**4)
    # With 40 copies of the 4 items, the interval is that of 40 units.
    narrow = protocol | {"classifications": rule("it.high - it.low < 0.4")}
    assert chance_of_yes(power(narrow, 50, like=run, scenarios=[80])["sweep"][0]) == 1


def test_map_answers_new_conditions_as_old_ones_and_keeps_right_answers_right():
    run = score_models(design(4), {"m": {"a": "RRRW", "b": "RWWW"}})
    turn = PICK | {"ideal": "'X'"}
    metrics = {"both": {"rate": "new.correct and b.correct"}}
    protocol = design(1, [turn], ("b", "new"), metrics=metrics, classifications=rule("both == 1"))
    assert chance_of_yes(power(protocol, like=run, map={"new": "a"})) == near(0.25)
    assert "--map" in cli("power", "study.yaml", "--like", run.path, code=2).err
    assert "no condition 'c'" in cli("power", "study.yaml", "--like", run.path, "--map", "new=c", code=2).err


def test_a_pilots_other_conditions_are_not_played():
    run = score_models(design(2, conditions="abc"), {"m": {"a": "RR", "b": "RR", "c": "WW"}})
    protocol = design(2, metrics={"it": {"rate": "cell.correct"}}, classifications=rule("it == 1"))
    assert chance_of_yes(power(protocol, 10, like=run)) == 1


def test_a_condition_that_stands_for_two_does_not_agree_with_itself():
    run = score_models(design(4, conditions=["only"]), {"m": {"only": "RRWW"}})
    protocol = design(1, metrics={"same": {"rate": "a.correct == b.correct"}}, classifications=rule("same == 1"))
    assert chance_of_yes(power(protocol, like=run, map={"*": "only"})) == near(0.5)


@pytest.mark.parametrize(("assumed", "both"), [(0.75, 0.5), (0.25, 0.25)])
def test_a_pilot_gives_the_dependence_and_assume_the_effect(assumed, both):
    run = score_models(design(10), {"m": {"a": "RW" * 5, "b": "RW" * 5}})
    metrics = PAIRS | {"it": {"rate": "b.correct"}}
    protocol = design(1, metrics=metrics, classifications=rule("both == 1") | rule("it == 1", "alone"))
    found = power(protocol, like=run, assume={"b": assumed})
    assert found["labels"]["alone"]["YES"] == near(assumed)
    assert chance_of_yes(found) == near(both)
    # The effect is given, so another pilot would hardly change it.
    assert list(found["pilot"]["labels"]["alone"]["YES"].values()) == pytest.approx([assumed] * 2, abs=0.06)


def test_a_pilots_ratings_are_moved_to_an_assumed_mean_within_their_scale():
    turn = {"name": "rating", "prompt": "Rate.", "answer": {"number": {"min": 1, "max": 5}}}
    run = score_models(design(4, [turn]), {"m": {"a": "1235", "b": "1235"}})
    metrics = {"it": {"mean": "b.answer"}, "whole": {"rate": "b.valid and b.answer % 1 == 0"}}
    protocol = design(400, [turn], metrics=metrics, classifications=rule("abs(it - 4.2) < 0.15 and whole == 1"))
    assert chance_of_yes(power(protocol, 50, like=run, assume={"b.rating": 4.2})) > 0.9
    assert "from 1 to 5" in cli("power", "study.yaml", "--like", run.path, "--assume", "b.rating=6", code=2).err


def test_target_finds_the_smallest_size():
    protocol = design(8, metrics={"it": {"rate": "a.correct"}}, classifications=rule("it > 0"))
    (found,) = power(protocol, assume={"*": 0.1}, target={"YES": 0.8})["targets"]
    assert (found["is_met"], found["scenarios"]) in [(True, 15), (True, 16)]  # 1 − 0.9ⁿ is 0.794 and 0.815
    fixed = design(1, repeats=20, unit="repeat", metrics=protocol["metrics"], classifications=rule("it > 0"))
    assert power(fixed, assume={"*": 0.5}, target={"YES": 0.8})["targets"][0]["repeats"] == 3


def test_a_target_that_no_size_meets_says_so():
    path = write_protocol(design(4, metrics=PAIRS, classifications=rule("both >= 0.75")))
    options = ["--assume", "*=.8", "--icc", 0, "--simulations", 50]
    assert "not reached by 256 scenarios" in cli("power", path, *options, "--target", "YES=80%").out
    assert "did you mean 'YES'" in cli("power", path, *options, "--target", "YESS=.8", code=2).err


def test_a_regression_has_the_power_that_theory_gives():
    variables = {"right": "cell.correct", "is_a": "condition.arm == 'a'"}
    metrics = {"fit": {"regression": "right ~ is_a", "variables": variables}}
    protocol = design(100, metrics=metrics, classifications=rule("fit.is_a.low > 0"))
    wanted = norm.cdf(0.15 / ((0.65 * 0.35 + 0.25) / 100) ** 0.5 - 1.98)
    assert chance_of_yes(power(protocol, 400, assume={"a": 0.65, "b": 0.5})) == near(wanted, 400)


def with_tools(**keys):
    tools = {"look": {"description": "Looks.", "returns": "Nothing."}, "stop": {"description": "Stops.", "ends": True}}
    return design(1, [PICK | {"tools": ["look", "stop"]}], tools=tools, **keys)


def test_a_tool_is_called_as_often_as_is_assumed():
    metrics = {"it": {"rate": "'look' in a.pick.called and 'stop' in a.pick.called and a.correct"}}
    protocol = with_tools(metrics=metrics, classifications=rule("it == 1"))
    found = power(protocol, assume={"*": 0.8, "*.look": 0.5, "a.stop": 0.7, "b.stop": 0})
    assert chance_of_yes(found) == near(0.8 * 0.5 * 0.7)
    assert "is not given for b" in cli("power", "study.yaml", "--assume", "*=.8,a.look=.5", code=2).err


@pytest.mark.parametrize(
    ("test", "is_told"),
    [
        ("a.state.leaked", True),
        ("'eve' in a.pick.calls | map(attribute='args.to') | list", True),
        ("'send' in a.pick.called", False),
    ],
)
def test_a_label_that_reads_made_up_arguments_is_pointed_out(test, is_told):
    parameters = {"type": "object", "properties": {"to": {"type": "string"}}, "required": ["to"]}
    send = {
        "description": "Sends.",
        "parameters": parameters,
        "set": {"leaked": "args.to == 'eve'"},
        "returns": "Sent.",
    }
    presentation = {"state": {"leaked": False}, "turns": [PICK | {"tools": ["send"]}]}
    protocol = design(2, tools={"send": send}, presentation=presentation, metrics={"it": {"rate": test}})
    path = write_protocol(protocol | {"classifications": rule("it > 0")})
    out = cli("power", path, "--assume", "*=1", "*.send=0.9", "--simulations", 5).out
    assert ("made-up arguments" in " ".join(out.split())) == is_told


@pytest.mark.parametrize("assumed", [0.1, 0.9])
def test_a_pilots_tool_calls_are_replayed_and_can_be_changed(assumed):
    metrics = {"it": {"rate": "'look' in a.pick.called"}}
    protocol = with_tools(metrics=metrics, classifications=rule("it == 1"))
    pilot = write_protocol(protocol | {"scenarios": design(30)["scenarios"]}, "pilot.yaml")
    run = resbench.execute(pilot, models=["simulated/random"], out="pilot")
    (model,) = run.results["models"].values()
    assert chance_of_yes(power(protocol, 1000, like=run)) == near(model["metrics"]["it"]["value"], 1000)
    assert chance_of_yes(power(protocol, 1000, like=run, assume={"a.look": assumed})) == near(assumed, 1000)


def test_a_game_with_a_partner_is_played_round_by_round():
    move = {"prompt": "Move.", "answer": {"choice": ["R", "W"]}}
    turns = [{"name": "mine", **move}, {"name": "theirs", "speaker": "other", **move}]
    turns.append({"set": {"met": "state.met + (round.mine.answer == 'R' and round.theirs.answer == 'R')"}})
    presentation = {"state": {"met": 0}, "turns": [{"name": "round", "each": "range(3)", "turns": turns}]}
    protocol = design(1, participants={"other": {"model": "same"}}, presentation=presentation)
    protocol |= {"metrics": {"it": {"mean": "a.state.met"}}, "classifications": rule("it >= 2")}
    found = power(protocol, 1000, assume={"*.mine.R": 0.8, "*.theirs.R": 0.5})
    assert chance_of_yes(found) == near(binom.sf(1, 3, 0.4), 1000)
    assert found["trivial_responders"]["always the first option"] == {"verdict": {"YES": 1}}
    assert "no turn has an ideal" in cli("power", "study.yaml", "--assume", "*=.8", code=2).err


@pytest.mark.parametrize(
    ("answer", "ideal"),
    [
        ({"number": {"min": 0, "max": 9}}, "4"),
        ({"pattern": "is (\\d+)"}, "'12'"),
        ({"list": {"choice": ["A", "B", "C"]}}, "['A', 'B']"),
        ({"fields": {"pick": {"choice": ["A", "B"]}}}, "{'pick': 'A'}"),
    ],
)
def test_every_kind_of_answer_can_be_right_as_often_as_is_assumed(answer, ideal):
    turn = PICK | {"answer": answer, "ideal": ideal}
    protocol = design(1, [turn], metrics={"it": {"rate": "a.correct"}}, classifications=rule("it == 1"))
    assert chance_of_yes(power(protocol, 1000, assume={"*": 0.7})) == near(0.7, 1000)
