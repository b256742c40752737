"""Tools, rounds, speakers, reasoning and images, in the page and the terminal."""

import json
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from tests.reports.studies import ESCAPES, MARKUP
from tests.support.product import cli, obedient, small_protocol, write_protocol
from tests.support.server import Reply

UNSCORED = {"thresholds": None, "gate": None, "classifications": None}
FIRST_CELL = "#scenario=s0&model=gpt-5.6-luna&condition=plain"


def agent_study():
    Image.new("RGB", (40, 30), "red").save("red.png")
    look = {"name": "look", "prompt": [{"image": "red.png"}, "Look it up."], "tools": ["fetch"], "max_steps": 2}
    return small_protocol(
        2,
        request={"max_output_tokens": 500},
        tools={
            "fetch": {"description": "Fetches a page.", "set": {"pages": "state.pages + 1"}, "returns": "Page text."}
        },
        presentation={"state": {"pages": 0}, "turns": [look]},
        metrics={"fetches": {"rate": "'fetch' in cell.look.called"}},
        **UNSCORED,
    )


def game_study():
    turns = [
        {"name": "mine", "prompt": "Round {{ round.number }}. Say {{ round.number }}", "answer": {"number": {}}},
        {
            "name": "theirs",
            "speaker": "rival",
            "prompt": "Say {{ scenario.word }}",
            "answer": {"choice": ["RED", "BLUE"]},
        },
        {"set": {"total": "state.total + round.mine.answer"}},
    ]
    grade = {"name": "grade", "judge": "grader", "unblinded": True, "prompt": "{{ condition.tone }} Say OK"}
    return small_protocol(
        2,
        participants={"rival": {"model": "gpt-5.6-terra", "system": "You are the rival."}},
        judges=[{"name": "grader", "model": "gpt-5.6-terra"}],
        presentation={"state": {"total": 0}, "turns": [{"name": "round", "each": "range(5)", "turns": turns}, grade]},
        metrics={"bid": {"mean": "round.mine.answer", "over": "round", "by": "condition.name"}},
        **UNSCORED,
    )


def run_agent(server):
    def respond(said):
        if "Look it up." in said.last:
            return Reply("", thinking="I should look." + ESCAPES, calls=(("fetch", {"url": MARKUP}),))
        return "Found it." if "Page text." in said.last else obedient(said)

    server.responder = respond
    cli("execute", write_protocol(agent_study()), "--out", "run")


def test_the_page_shows_images_reasoning_tool_calls_and_state(visit, server):
    run_agent(server)
    page = visit("run", FIRST_CELL)
    captions = ["Image", "Prompt", "Reasoning", "Tool call", "Result of fetch", "Reply", "Final state"]
    expect(page.locator("#viewer h5")).to_have_text(captions)
    expect(page.locator("#viewer pre")).to_contain_text(
        ["I should look.\\x1b", "<b>bold</b>", "Page text.", "pages = 1"]
    )
    expect(page.locator("#viewer img")).to_have_js_property("naturalWidth", 40)
    page.keyboard.press("Escape")
    page.locator("#reading").select_option(label="look: tools called")
    expect(page.locator("#grid .cell")).to_have_text(["fetch"] * 4)
    page.locator("#where").select_option("replies")
    page.locator("#search").fill("should look")
    expect(page.locator("#shown")).to_contain_text("4 cells in 2 rows (“should look” in replies")


def test_the_terminal_shows_a_recorded_scenario(server):
    run_agent(server)
    printed = cli("report", "run", "--scenario", "s1").out
    assert printed.count("Result of fetch\n  | Page text.") == 2
    assert "gpt-5.6-luna, scenario s1, condition polite" in printed
    assert "Reasoning\n  | I should look.\\x1b[31m" in printed
    assert "[Image: image/png" in printed
    assert "did you mean 's1'" in cli("report", "run", "--scenario", "s11", code=2).err


def test_plan_as_json_keeps_to_the_scenario_that_is_named():
    path = write_protocol(small_protocol())
    cells = map(json.loads, cli("plan", path, "--json", "--scenario", "s3").out.splitlines())
    assert sorted((cell["scenario"], cell["condition"]) for cell in cells) == [("s3", "plain"), ("s3", "polite")]
    assert "s33" in cli("plan", path, "--json", "--scenario", "s33", code=2).err


def test_plan_shows_the_tools_at_work_and_the_least_and_most_calls():
    printed = cli("plan", write_protocol(agent_study())).out
    assert "fetch(): Fetches a page." in printed
    assert "Result of fetch\n  | Page text." in printed
    assert "4 cells, 4 to 8 calls, depending on the replies." in printed


def test_plan_shows_two_rounds_of_a_game_and_who_speaks():
    printed = cli("plan", write_protocol(game_study())).out
    assert "Round 2, turn theirs, spoken by rival" in printed
    assert "Round 3" not in printed
    assert "it goes on to round 5" in printed
    assert "Turn grade, model-labelled by the unblinded judge grader" in printed


def test_plan_shows_where_a_latin_order_is_uneven():
    assert "Positions are uneven within word." in cli("plan", write_protocol(small_protocol(8, order="latin"))).out
    balanced = cli("plan", write_protocol(small_protocol(8, order={"latin": ["word"]}))).out
    assert "as even as they can be within word." in balanced
    assert ["all", "plain", "4", "4"] in [line.split() for line in balanced.splitlines()]


def test_a_game_shows_its_rounds_its_curves_its_unblinded_judge_and_its_rivals_own_trouble(visit, server):
    server.responder = lambda said: "Green." if said.last == "Say BLUE" else obedient(said)
    printed = cli("execute", write_protocol(game_study()), "--out", "run").out
    assert ["rival", "partner", "2", "0", "0", "0"] in [line.split() for line in printed.splitlines()]
    assert "Unblinded judge. In grade," in printed
    assert "Unblinded judge." in Path("run/report.md").read_text("utf-8").partition("## Design")[0]

    page = visit("run", FIRST_CELL)
    expect(page.locator("#viewer h4").nth(3)).to_have_text("Round 2, turn theirs, spoken by rival")
    expect(page.locator("#viewer .partner .system pre")).to_have_text("You are the rival.")
    expect(page.locator("#viewer .state pre")).to_have_text([f"total = {total}" for total in (1, 3, 6, 10, 15, 15)])
    page.keyboard.press("Escape")
    expect(page.locator("#grid .invalid")).to_have_count(0)
    curve = page.locator('svg[aria-label^="Round by round: bid"]').get_attribute("aria-label")
    assert curve.endswith("plain from 1 at 1 to 5 at 5; polite from 1 at 1 to 5 at 5.")
    page.locator("#measure-bid").get_by_role("link", name="List the rounds").first.click()
    expect(page.locator(".units tbody tr").nth(2).locator("th, td")).to_have_text(["s0", "plain", "3", "3"])
