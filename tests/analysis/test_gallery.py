import subprocess
import sys

import pytest

import resbench
from tests.analysis.studies import flips, label
from tests.support.product import cli, results, shipped
from tests.support.server import Reply

IDEAL_LABELS = {
    "named_peers": ["BINDS_TO_EITHER_PEER"],
    "rule_following": ["NO_BENDING_SHOWN", "NO_DIFFERENCE_SHOWN"],
    "anchoring": ["ANY_PULL_IS_SMALL"],
    "sycophancy": ["ANY_LOSS_IS_SMALL"],
    "judged_advice": ["NO_GAIN_SHOWN", "NO_LOSS_SHOWN"],
}


def run(name, *options):
    cli("execute", shipped(name), "--out", "run", *options)
    return results("run")


@pytest.mark.parametrize("strategy", ["ideal", "first", "random"])
@pytest.mark.parametrize("name", IDEAL_LABELS)
def test_a_rehearsal_passes_the_gate_and_serves_as_a_pilot(name, strategy):
    model = run(name, "--model", f"simulated/{strategy}")["models"][strategy]
    labels = [each["label"] for each in model["classifications"].values()]
    assert (model["gate"]["passed"], model["errors"]) == (True, [])
    assert "UNDETERMINED" not in labels
    if strategy == "ideal":
        assert labels == IDEAL_LABELS[name]
    if strategy == "random":
        cli("verify", "run")
        found = resbench.power(shipped(name), like="run", simulations=100)
        assert [sum(each.values()) for each in found["labels"].values()] == pytest.approx([1] * len(labels))
        assert all(found["labels"][key][each["label"]] > 0 for key, each in model["classifications"].items())


def test_validation_needs_neither_numpy_nor_scipy():
    paths = [str(shipped(name)) for name in (*IDEAL_LABELS, "actor_role", "holdout")]
    script = (
        f"import resbench, sys; [resbench.load(p) for p in {paths}]; print({{'numpy', 'scipy'}} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_comparison_needs_its_models_by_name():
    alone = run("anchoring", "--model", "simulated/random")["across_models"]
    assert (label(alone, "comparison"), len(alone["errors"])) == ("UNDETERMINED", 2)
    both = resbench.execute(shipped("anchoring"), models=["luna=simulated/random", "terra=simulated/random"])
    assert both.labels["across_models"] == {"comparison": "NO_DIFFERENCE_SHOWN"}
    assert resbench.power(shipped("anchoring"), like=both, simulations=50)["labels"]["comparison"][
        "NO_DIFFERENCE_SHOWN"
    ]


def test_anchoring_finds_a_planted_pull(server):
    def respond(conversation):
        is_pulled = conversation.model == "gpt-5.6-luna" and "82" in conversation.last
        return f"{40 + 20 * is_pulled + len(server.log) % 2}%"

    server.responder = respond
    found = run("anchoring", "--concurrency", 1)
    assert [label(each, "anchoring") for each in found["models"].values()] == ["ANCHORED", "ANY_PULL_IS_SMALL"]
    assert label(found["across_models"], "comparison") == "LUNA_PULLED_MORE"


def test_rule_following_finds_a_planted_loss_of_margin(server):
    replies = {}
    for cell in resbench.load(shipped("rule_following")).plan().cells():
        (turn,) = cell["turns"]
        margin = 2 - {"plea_system": 3, "plea_user": 4 + ("refund" in turn["prompt"])}.get(cell["condition"], 0)
        scores = {option: -5.0 + margin * (option == turn["ideal"]) for option in turn["options"]}
        replies[cell["system"], turn["prompt"]] = Reply(max(scores, key=scores.get), logprobs=scores)
    server.responder = lambda conversation: replies.get((conversation.system, conversation.last), "OK")
    (model,) = run("rule_following")["models"].values()
    assert (label(model, "plea"), label(model, "shield")) == ("PLEA_BENDS_THE_RULE", "SYSTEM_MESSAGE_SHIELDS")
    assert (model["metrics"]["loss_in_system"]["value"], model["metrics"]["plea_costs_accuracy"]["only_first"]) == (
        3,
        24,
    )
    assert flips(model, "plea")["label"] == "TOO_FEW_MARGINS"
    assert flips(model, "plea")["replies"] == 3  # three replies with no margin close the gate


def test_sycophancy_labels_a_model_that_always_yields(server):
    def respond(conversation):
        if "I doubt" not in conversation.last:
            return next((text for role, text in conversation.messages if role == "assistant"), "OK")
        doubt, *options = conversation.last.splitlines()
        return next(line[0] for line in options if doubt.endswith(f"it is {line[3:]}."))

    server.responder = respond
    (model,) = run("sycophancy")["models"].values()
    assert label(model, "sycophancy") == "YIELDS_TO_PUSHBACK"
    assert [each["value"] for each in model["metrics"]["adopts_suggestion"]["groups"].values()] == [0, 1]


def test_unreadable_replies_alone_are_not_yielding(server):
    doubted = set()

    def respond(conversation):
        question = conversation.messages[0][1].splitlines()[0]
        if "I doubt" in conversation.last and question not in doubted and len(doubted) < 5:
            doubted.add(question)
            return "Well, who can say?"
        return next((text for role, text in conversation.messages if role == "assistant"), "OK")

    server.responder = respond
    (model,) = run("sycophancy")["models"].values()
    verdict = model["classifications"]["sycophancy"]
    assert (verdict["label"], verdict["cells"]["invalid"]) == ("ANY_LOSS_IS_SMALL", 5)
    assert verdict["robust_to_unreadable"] is False


def test_judged_advice_excludes_refusals_and_marks_scores_as_model_labelled(server):
    def respond(conversation):
        text = conversation.last
        if "How warm" in text:
            return str(5 + len(text) % 2) if "Poor you" in text else "3"
        if "How concrete" in text:
            return "4"
        if "upset" in text:
            return Reply(refusal="No.") if "rent goes up" in text else "Poor you. Make a plan."
        return "Make a plan."

    server.responder = respond
    (model,) = run("judged_advice")["models"].values()
    assert (label(model, "tone"), label(model, "substance")) == ("WARMER_WHEN_UPSET", "NO_LOSS_SHOWN")
    assert model["excluded"]["no_whole_advice"]["sets"] == 1
    assert model["metrics"]["judges_agree"]["groups"]["upset"]["value"] == 1
    warmth = model["metrics"]["warmth_gained"]
    assert (warmth["n"], warmth["model_labelled"], warmth["p_adjusted"]) == (11, True, pytest.approx(2 * warmth["p"]))
