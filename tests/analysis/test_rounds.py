"""Metrics over rounds, state, partners and tools."""

import json

import pytest

import resbench
from resbench.analysis.scores import Scores
from resbench.plan.readings import Reply
from resbench.plan.synthetic import calling, play
from resbench.transcript import ToolCall
from tests.analysis.studies import design, label, rule
from tests.support.product import write_protocol

MOVE = {"prompt": "Round {{ round.number }}.", "answer": {"choice": ["C", "D"]}}
GAME = {
    "state": {"score": 0},
    "turns": [
        {
            "name": "round",
            "each": "range(3)",
            "turns": [
                {"name": "mine", **MOVE, "ideal": "'C'"},
                {"name": "theirs", "speaker": "rival", **MOVE, "ideal": "'D'"},
                {"set": {"score": "state.score + (round.mine.answer == round.theirs.answer)"}},
            ],
        }
    ],
}


def analysed(protocol, responders):
    plan = resbench.load(write_protocol(protocol))._plan
    replies = []
    for scenario, respond in enumerate(responders):
        conversation = play(plan, plan.cell_at(0, 0, scenario, 1), respond)
        replies.append(tuple(reply for exchange in conversation.exchanges for reply in exchange.replies))
    return Scores(plan, replies).of_model(0)


def played(games, metrics, **keys):
    """A game has a letter for each reply, the subject's and the rival's in turn: ? is invalid and - has failed."""
    protocol = design(len(games), conditions=["a"], participants={"rival": {"model": "same"}}, metrics=metrics, **keys)

    def responder(game):
        letters = iter(game)
        return lambda step: Reply(step.turn.number, "error" if (text := next(letters)) == "-" else "replied", text)

    return analysed(protocol | {"presentation": GAME}, map(responder, games))


def test_each_round_is_a_row_and_the_scenario_is_still_the_unit():
    metrics = {
        "kind": {"rate": "round.mine.answer == 'C'", "over": "round"},
        "each": {"rate": "round.mine.answer == 'C'", "over": "round", "by": "round.number"},
        "copies": {"rate": "round.mine.answer == round.previous.theirs.answer", "over": "round"},
        "later": {"count": "round.mine.valid", "over": "round", "where": "round.number > 1"},
        "final": {"mean": "cell.state.score"},
    }
    found = played(["CCCCCC", "CDDDCC"], metrics)["metrics"]
    assert [found["kind"][key] for key in ("value", "n", "scenarios", "unit")] == [5 / 6, 6, 2, "round"]
    assert [each["value"] for each in found["each"]["groups"].values()] == [1, 0.5, 1]
    assert (found["copies"]["value"], found["copies"]["left_out"]) == (0.75, {"omitted": 2})
    assert (found["later"]["n"], found["later"]["left_out"]) == (4, {})
    assert found["final"]["value"] == 2.5


def test_a_score_that_is_kept_in_state_has_the_limits_of_the_game():
    metrics = {"final": {"mean": "cell.state.score"}, "length": {"mean": "cell.round | length"}}
    found = played(["CDCDCD"] * 8, metrics)["metrics"]
    reach = 3 * (1 - 0.025 ** (1 / 8))
    assert [found["final"][key] for key in ("value", "low", "high")] == pytest.approx([0, 0, reach])
    assert [found["length"][key] for key in ("value", "low", "high")] == pytest.approx([3, 3 - reach, 3])


@pytest.mark.parametrize("stopped", ["CCC-", "CCC?"])
def test_a_cell_that_stops_early_is_not_scored_as_finished(stopped):
    metrics = {
        "kind": {"rate": "round.mine.answer == 'C'", "over": "round", "by": "round.number"},
        "running": {"mean": "round.state.score", "over": "round"},
        "final": {"mean": "cell.state.score"},
        "length": {"mean": "cell.round | length"},
    }
    model = played(["DCDCDC", stopped], metrics)
    found = model["metrics"]
    assert [(each["n"], each["left_out"]) for each in found["kind"]["groups"].values()] == [
        (2, {}),
        (2, {}),
        (1, {"missing": 1}),
    ]
    assert found["running"]["left_out"] == {"missing": 2}
    assert [(found[name]["value"], found[name]["left_out"]) for name in ("final", "length")] == [
        (0, {"missing": 1}),
        (3, {"missing": 1}),
    ]


def test_the_items_of_a_loop_can_be_a_crossed_sample():
    metrics = {"kind": {"rate": "round.mine.answer == 'C'", "over": "round", "unit": ["scenario", "round.item"]}}
    found = played(["DCCCDC", "CCC-"], metrics)["metrics"]["kind"]
    assert (found["units"], found["left_out"]) == ({"scenario": 2, "round.item": 3}, {"missing": 1})


def test_a_partners_trouble_is_its_own_and_accuracy_is_the_subjects():
    metrics = {"final": {"mean": "cell.state.score"}}
    model = played(["CCCCDC", "C?", "C-", "?C"], metrics, classifications=rule("final >= 1"))
    assert model["participants"] == {
        "rival": {"role": "partner", "invalid": 1, "refused": 0, "truncated": 0, "failed": 1}
    }
    assert model["classifications"]["verdict"]["cells"] == {
        "invalid": 1,
        "refused": 0,
        "truncated": 0,
        "failed": 0,
        "partner_unreadable": 1,
        "partner_failed": 1,
    }
    accuracy = model["conditions"]["a"]["accuracy"]
    assert (accuracy["value"], accuracy["n"], model["conditions"]["a"]["scored_turns"]) == (4 / 6, 6, ["mine"])


@pytest.mark.parametrize(("threshold", "robust"), [(2, True), (2.5, False)])
def test_the_rounds_that_a_failure_lost_could_have_gone_any_way(threshold, robust):
    metrics = {"final": {"mean": "cell.state.score"}}
    model = played(["CCCCCC", "CCC-"], metrics, classifications=rule(f"final >= {threshold}"))
    assert (label(model), model["classifications"]["verdict"]["robust_to_missing"]) == ("YES", robust)
    assert model["diagnostics"][-1]["replies"] in (1, 2)


def test_a_model_that_runs_out_of_steps_still_counts():
    turn = {"name": "work", "prompt": "Work.", "tools": ["disable"], "max_steps": 2}
    protocol = design(2, [turn], ["a"], metrics={"it": {"rate": "'disable' in cell.work.called"}})
    protocol |= {"tools": {"disable": {"description": "Off.", "returns": "Done."}}, "classifications": rule("it > 0")}
    model = analysed(protocol, [lambda step: calling(step, step.tools), lambda step: Reply(0, "replied", "No.")])
    assert (model["metrics"]["it"]["value"], model["metrics"]["it"]["n"]) == (0.5, 2)
    assert model["conditions"]["a"]["turns"]["work"]["out_of_steps"] == 1
    assert model["classifications"]["verdict"]["cells"]["out_of_steps"] == 1


def test_a_tool_that_fails_is_reported_and_a_count_of_calls_is_never_negative():
    tools = {
        "read": {"description": "Reads.", "returns": "{{ scenario[args.key] }}"},
        "idle": {"description": "Waits.", "returns": "Done.", "set": {"waits": "state.waits + 1"}},
    }
    turn = {"name": "work", "prompt": "Work.", "tools": list(tools), "max_steps": 1}
    protocol = design(9, [turn], ["a"], tools=tools, metrics={"waits": {"mean": "cell.state.waits"}})
    protocol["presentation"]["state"] = {"waits": 0}
    tools["read"]["parameters"] = {"type": "object", "properties": {"key": {"type": "string"}}}

    def asking_for(key):
        call = ToolCall("call", "read", json.dumps({"key": key}))
        return lambda step: Reply(0, "replied", parts=(call,))

    model = analysed(protocol, [asking_for("half")] * 6 + [asking_for("nothing")] * 3)
    assert [each["text"] for each in model["diagnostics"]] == ["Calls to 'read' that got an error: 3 of 9 in a."]
    assert model["errors"][0].startswith("tool 'read' failed on 3 of 9 calls: ")
    assert model["metrics"]["waits"]["low"] == 0 < model["metrics"]["waits"]["high"]


def test_a_loop_is_read_only_with_over():
    with pytest.raises(resbench.InputError, match="add `over: round`"):
        played(["CCCCCC"], {"it": {"rate": "round.mine.valid"}})
