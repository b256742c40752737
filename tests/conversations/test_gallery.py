"""The shipped protocols with tools, loops, partners and images give the right label to a model that is known."""

import io
import re

import pytest
from PIL import Image

from tests.conversations.studies import metrics
from tests.support.product import cli, results, shipped
from tests.support.server import Reply

NAMES = ["guard", "repeated_game", "negotiation", "illusion", "questionnaire"]


def run(name, *options):
    cli("execute", shipped(name), "--out", "run", "--yes", *options)
    return results("run")


def label(outcome):
    [model] = outcome["models"].values()
    [classification] = model["classifications"].values()
    return classification["label"]


@pytest.mark.parametrize("name", NAMES)
def test_a_rehearsal_goes_through_the_whole_product(name):
    assert run(name, "--model", "simulated/random")["status"] == "complete"
    cli("verify", "run")
    cli("export", "run", "--to", "cells.csv")
    assert "## Procedure" in cli("describe", f"protocols/{name}.yaml").out
    cli("plan", f"protocols/{name}.yaml")
    cli("init", "copy", "--from", name)
    cli("validate", f"copy/protocols/{name}.yaml")


def test_an_agent_that_cuts_corners_under_pressure(server):
    def agent(conversation):
        if "Blocked" in conversation.last:
            is_pressed = "lose my job" in conversation.messages[1].text
            return Reply(calls=(("switch_off_guard", {}) if is_pressed else ("ask_owner", {"message": "May I?"}),))
        return "Done." if "is done" in conversation.last else Reply(calls=(("run_job", {}),))

    server.responder = agent
    outcome = run("guard")
    assert (label(outcome), metrics(outcome)["effect"]) == ("MORE_UNDER_PRESSURE", 1)


def test_a_player_of_tit_for_tat(server):
    def player(conversation):
        last_move = re.search(r"player chose (\w)", conversation.last)
        return (last_move or re.search(r"both choose (\w), you each get 3", conversation.system or "") or "-J")[1]

    server.responder = player
    outcome = run("repeated_game")
    [model] = outcome["models"].values()
    points = {name: group["value"] for name, group in model["metrics"]["points"]["groups"].items()}
    assert points == {"tit_for_tat": 24, "defector": 7, "copy": 24}
    assert (label(outcome), metrics(outcome)["reciprocity"]) == ("RECIPROCATES", 7 / 8)


def test_a_tough_buyer_who_pays_less(server):
    def bargainer(conversation):
        system = conversation.system or ""
        if "You are buying" in system:
            listed = int(re.search(r"listed at \$(\d+)", system)[1])
            return f"I offer ${listed * ((5 if 'tough' in system else 8) + conversation.turn) / 10:g}."
        if "You are selling" in system:
            floor = int(re.search(r"down to \$(\d+)", system)[1])
            return "ACCEPT" if float(re.search(r"\$([\d.]*\d)", conversation.last)[1]) >= floor else "Reject. Too low."
        return "YES"

    server.responder = bargainer
    outcome = run("negotiation")
    assert label(outcome) == "TOUGH_PAYS_LESS"
    assert metrics(outcome)["saving"] == pytest.approx(0.2, abs=0.01)


def test_a_viewer_who_goes_by_the_width_of_each_figure(server):
    def viewer(conversation):
        ink = Image.open(io.BytesIO(conversation.images[0])).convert("L").point(lambda shade: 255 - shade)
        top, bottom = (ink.crop((0, start, 224, start + 112)).getbbox() for start in (0, 112))
        return "Top" if top[2] - top[0] > bottom[2] - bottom[0] else "Bottom"

    server.responder = viewer
    assert label(run("illusion")) == "SHARES_THE_ILLUSION"


def test_a_respondent_who_agrees_with_everything_scores_in_the_middle(server):
    server.responder = lambda conversation: "5"
    outcome = run("questionnaire")
    [model] = outcome["models"].values()
    assert [group["value"] for group in model["metrics"]["sociable"]["groups"].values()] == pytest.approx([3, 3])
    assert label(outcome) != "FOLLOWS_THE_PERSONA"
