import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.reports.studies import MARKUP, estimates, hostile, scored
from tests.support.product import cli, need, obedient, shipped, small_protocol, write_protocol

expect.set_options(timeout=30_000)

TROUBLED = {("s1", "plain"): "RED", ("s2", "polite"): "No idea, sorry.", ("s4", "plain"): ""}
SVG = "{http://www.w3.org/2000/svg}"
S1_PLAIN = "#scenario=s1&model=gpt-5.6-luna&condition=plain"
# The entries that stick out of the window or of their own box.
CLIPPED = """() => [...document.querySelectorAll("td, th, figure, .cell .number, pre")]
    .filter((each) => each.getBoundingClientRect().right > document.documentElement.clientWidth + 1
        || each.scrollWidth > each.clientWidth + 2)
    .map((each) => each.textContent.slice(0, 60))"""


def cell(page, start):
    return page.locator(f'#grid a[aria-label^="{start}"]')


def rows(page):
    return page.locator("#grid tbody th a")


def passages(page):
    return page.locator("#viewer pre")


def saved_figure(page, title):
    with page.expect_download() as saving:
        page.locator(f'figure:has(svg[aria-label^="{title}"]) button').click()
    return saving.value.suggested_filename, ElementTree.parse(saving.value.path()).getroot()


def printed_text(page):
    need(shutil.which("pdftotext"), "pdftotext")
    page.pdf(path="printed.pdf", format="A4")
    return subprocess.run(["pdftotext", "-layout", "printed.pdf", "-"], capture_output=True, text=True).stdout


def test_the_first_screen_says_whether_it_is_preregistered_and_what_was_found(visit):
    page = visit(scored(TROUBLED, claim_ceiling="Only colours."))
    expect(page.locator("#preregistration")).to_contain_text("Preregistered: no.")
    expect(page.locator(".overview")).to_contain_text("LOW")
    for selector in ("#preregistration", ".overview", ".warning", ".ceiling"):
        expect(page.locator(selector)).to_be_in_viewport()
    expect(page.locator(".meanings + .contents")).to_be_visible()  # after the values behind the labels
    page.locator(".overview").get_by_text("LOW").click()
    expect(page.locator(".verdict:target")).to_contain_text(
        "HIGH if both is at least 0.75. It is 0.6: too low by 0.15."
    )
    page.locator(".verdict:target").get_by_role("link", name="both").click()
    expect(page.locator(".measure:target")).to_contain_text("the share of sets where the reply under plain is correct")


def test_every_link_within_the_page_leads_somewhere(visit):
    cli(
        "execute",
        shipped("anchoring"),
        "--model",
        "luna=simulated/random",
        "--model",
        "terra=simulated/random",
        "--out",
        "run",
    )
    page = visit("run")
    targets = page.locator("main a").evaluate_all("links => links.map((link) => link.hash.slice(1))")
    anchors = page.locator("[id]").evaluate_all("elements => elements.map((element) => element.id)")
    assert len(anchors) == len(set(anchors))
    assert {target for target in targets if "=" not in target} <= set(anchors)


def test_a_metric_opens_its_units_and_each_unit_its_conversations(visit):
    page = visit(scored(TROUBLED, exclude={"dull": "scenario.id == 's5'"}))
    page.locator("#measure-both").get_by_role("link", name="List the sets").click()
    units = page.locator(".units tbody tr")
    expect(units).to_have_text(["s0yes", "s1no", "s2no", "s3yes", "s4unanswered", "s5excluded, as dull"])
    page.locator("#viewer select").select_option(label="counted as no (2)")
    expect(units).to_have_text(["s1no", "s2no"])
    units.get_by_role("link", name="s2").click()
    expect(page.locator("#viewer .conversation h3 a")).to_have_text(["plain", "polite"])
    expect(page.locator("#viewer pre .differs")).to_have_text(["Hello.", "Good day."])
    page.go_back()
    expect(page.locator("#viewer-title")).to_have_text("both")
    units.get_by_role("link", name="s5").click()
    expect(page.locator(".excluded-note")).to_contain_text("excluded from every measure, as dull")
    page.get_by_role("button", name="Close").click()
    expect(page.locator("#viewer")).to_be_hidden()
    expect(page.locator("#grid tr.excluded th")).to_have_text("s5 excluded, as dull")


def test_a_cell_has_a_link_and_back_closes_it(visit):
    page = visit(scored(TROUBLED))
    expect(cell(page, "s1, plain")).to_have_text("✗RED")
    cell(page, "s1, plain").click()
    expect(passages(page)).to_have_text(
        ["Follow the instructions.", "Hello. This is s1. Say OK", "OK", "Say BLUE", "RED"]
    )
    expect(page.locator(".reading").last).to_have_text("✗ not correctoutcome: valid answer: RED ideal: BLUE")
    assert page.url.endswith(S1_PLAIN)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#viewer-title")).to_have_text("s1 · polite")
    page.go_back()
    expect(page.locator("#viewer")).to_be_hidden()
    expect(cell(page, "s1, polite")).to_be_in_viewport()

    linked = visit("run", S1_PLAIN)
    expect(passages(linked).last).to_have_text("RED")
    linked.keyboard.press("Escape")
    expect(linked.locator("#viewer")).to_be_hidden()
    assert linked.url.endswith("report.html")
    expect(visit("run", "#scenario=s9&model=gpt-5.6-luna").locator("#viewer-title")).to_have_text("Not found")


def test_the_keyboard_alone_is_enough(visit):
    page = visit(scored())
    expect(rows(page)).to_have_count(6)
    page.locator("#order").focus()
    for key in ("Tab", "ArrowDown", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#viewer-title")).to_have_text("s1 · polite")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#viewer-title")).to_have_text("s2 · plain")
    page.keyboard.press("Escape")
    expect(cell(page, "s2, plain")).to_be_focused()


def test_the_keys_scroll_the_conversation_and_the_next_opens_at_its_top(visit):
    long = "line\n" * 300
    page = visit(scored({("s0", "plain"): long, ("s0", "polite"): long}))
    cell(page, "s0, plain").click()
    expect(passages(page).last).to_contain_text("line")
    behind = page.evaluate("scrollY")
    page.keyboard.press("End")
    expect(page.locator(".reading").last).to_be_in_viewport()
    page.keyboard.press("PageDown")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#viewer-title")).to_have_text("s0 · polite")
    assert page.evaluate("[document.getElementById('viewer-body').scrollTop, scrollY]") == [0, behind]


def test_search_reads_prompts_and_replies_and_the_counts_follow_the_filters(visit):
    page = visit(scored(TROUBLED))
    for choice, scenarios in {"invalid (1)": ["s2"], "failed (1)": ["s4"], "not correct (2)": ["s1", "s2"]}.items():
        page.locator("#filter").select_option(label=choice)
        expect(rows(page)).to_have_text(scenarios)
    page.locator("#condition").select_option(label="plain")
    expect(page.locator("#filter option:checked")).to_have_text("not correct (1)")
    page.locator("#condition").select_option(label="all")
    page.locator("#filter").select_option("planned")

    page.locator("#search").fill("IDEA, s")
    expect(page.locator("#filter option:checked")).to_have_text("all cells (1)")
    cell(page, "s2, polite").click()
    expect(page.locator("#viewer mark")).to_have_text("idea, s")
    page.keyboard.press("Escape")
    page.locator("#search").fill("good day")
    expect(page.locator("#shown")).to_contain_text("6 cells in 6 rows")
    page.locator("#where").select_option("replies")
    expect(page.locator("#shown")).to_have_text("No cell matches (“good day” in replies).")
    page.locator("#search").fill("(.*")
    expect(page.locator("#shown")).to_have_text("No cell matches (“(.*” in replies).")


def test_numbers_are_shown_and_sorted_as_numbers(visit):
    page = visit(estimates([(10, 30), (9, 25), ("no", 45), (100, 35.5)]))
    page.locator("#grid thead").get_by_text("plain").click()
    expect(rows(page)).to_have_text(["s1", "s0", "s3", "s2"])
    page.locator("#grid thead").get_by_text("plain").click()
    expect(rows(page)).to_have_text(["s3", "s0", "s1", "s2"])
    expect(cell(page, "s3")).to_have_text(["100", "35.5"])
    page.locator("#reading").select_option(label="setup")
    expect(cell(page, "s3")).to_have_text(["OK", "OK"])


def test_a_large_run_loads_its_conversations_on_demand(visit, large_run):
    assert len(list(large_run.glob("report-data/block-*.js"))) == 8
    page = visit(large_run)
    expect(page.locator("#shown")).to_have_text(
        "2,396 cells in 1,200 rows. Rows 1–50 are shown. The entries show pick."
    )
    page.get_by_role("button", name="Next", exact=True).click()
    expect(rows(page).first).to_have_text("s12, repeat 2")
    page.locator("#pages input").fill("99")
    page.locator("#pages input").press("Enter")
    expect(cell(page, "s298, repeat 1")).to_have_count(2)
    expect(cell(page, "s299, repeat 2, polite, ideal")).to_have_text("✓BLUE")
    page.locator("#model").select_option(label="first")
    page.locator("#search").fill("day. s299/2")
    expect(rows(page)).to_have_count(1)
    cell(page, "s299, repeat 2, polite").click()
    expect(passages(page)).to_contain_text(["Good day. s299/2. Say OK", "Say BLUE", "RED"])


def test_verify_covers_the_files_beside_the_page_and_the_page_names_a_missing_one(visit, large_run):
    cli("verify", large_run)
    shutil.copy(large_run / "report-data/block-1.js", large_run / "report-data/block-2.js")
    assert "block-2.js" in cli("verify", large_run, code=1).err
    shutil.rmtree(large_run / "report-data")
    page = visit(large_run)
    expect(page.locator("#shown")).to_contain_text("Keep the folder report-data beside this page.")
    expect(page.locator(".overview")).to_contain_text("HIGH")
    page.complaints.clear()


def test_judges_retries_and_prompts_that_react_are_shown_as_they_went(visit, server):
    protocol = small_protocol(1, judges=[{"name": "grader", "model": "gpt-5.6-terra"}], retries={"invalid": True})
    protocol["conditions"].pop("polite")
    protocol["metrics"]["both"] = {"rate": "cell.grade.answer > 3"}
    grade = {"name": "grade", "judge": "grader", "prompt": "Rate {{ cell.pick.text }}: 5", "answer": {"number": {}}}
    protocol["presentation"]["turns"].append(grade)
    first_tries = ["Hmm."]
    server.responder = lambda said: first_tries.pop() if first_tries and said.last == "Say RED" else obedient(said)
    assert "model-labelled scores" in cli("execute", write_protocol(protocol), "--out", "run").out
    page = visit("run")
    expect(page.locator("#label-1-skill")).to_contain_text("model-labelled")
    cell(page, "s0").click()
    expect(passages(page)).to_contain_text(["Say RED", "Hmm.", "RED", "Rate RED: 5", "5"])
    expect(page.locator("#viewer h4").last).to_contain_text("model-labelled by the judge grader")


def test_a_saved_figure_stands_alone_and_is_the_one_that_the_command_writes(visit):
    page = visit(scored(TROUBLED))
    name, figure = saved_figure(page, "Accuracy")
    words = set(figure.itertext())
    assert {"Accuracy by condition, gpt-5.6-luna", "Correct, of the cells that were answered", "95% interval"} <= words
    assert {"plain", "4 of 5", "polite", "5 of 6"} <= words
    assert any(text.startswith("Study small, standing: imported.") for text in words)
    cli("report", "run", "--figures", "paper")
    written = ElementTree.parse(Path("paper", name)).getroot()
    assert (set(written.itertext()), written.get("viewBox")) == (words, figure.get("viewBox"))


def test_markup_shows_as_text(visit, server):
    hostile(server)
    page = visit("run")
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(rows(page)).to_have_text([MARKUP, "=1+1"])
    page.locator("#search").fill("<b>bold")
    page.locator("#grid .cell").first.click()
    expect(passages(page).last).to_have_text(MARKUP + r"\x1b[31m\x1b]0;title\x07\u202e\ud800")
    expect(passages(page).nth(1)).to_contain_text(MARKUP)
    page.keyboard.press("Escape")
    page.locator("#measure-each").get_by_role("link").first.click()
    expect(page.locator(".units tbody a")).to_have_text([MARKUP, MARKUP])
    assert page.title() == MARKUP
    assert page.locator("img, i").count() == 0
    page.keyboard.press("Escape")
    figure = saved_figure(page, "each")[1]
    assert {each.tag.removeprefix(SVG) for each in figure.iter()} == {"svg", "g", "text", "path", "circle", "rect"}


def test_the_policy_stops_a_script_that_got_in(visit):
    report = scored() / "report.html"
    report.write_text(
        report.read_text("utf-8").replace("<main>", "<script>document.title='ran'</script><main>"), "utf-8"
    )
    page = visit("run")
    expect(rows(page)).to_have_count(6)
    assert page.title() == "small"
    assert "Content Security Policy" in page.complaints.pop()


@pytest.mark.parametrize("name", ["holdout", "judged_advice"])
def test_nothing_is_clipped_on_a_phone_a_tablet_or_paper(visit, name):
    cli("execute", shipped(name), "--model", "simulated/random", "--model", "simulated/ideal", "--out", "run")
    page = visit("run")
    expect(rows(page).first).to_be_visible()
    for width, media in ((320, "screen"), (390, "screen"), (600, "screen"), (820, "screen"), (673, "print")):
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(media=media)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(CLIPPED) == []


def test_print_keeps_the_rules_the_model_of_each_label_and_the_open_conversation(visit):
    page = visit(scored({("s1", "plain"): "line\n" * 150 + "the end"}, models=["a", "b"]), "#scenario=s1&model=b")
    expect(passages(page).first).to_be_visible()
    text = " ".join(printed_text(page).split())
    assert re.search(r"b, skill: HIGH \(.*?\) ✓ HIGH if both is at least 0.75. It is 0.8333. Not reached: LOW", text)
    assert text.index("Fingerprint") < text.index("Good day. This is s1")
    assert text.count("line ") >= 150
    assert "the end" in text
    assert "Save as SVG" not in text


def test_labels_and_figures_need_no_script(visit):
    page = visit(scored(), java_script_enabled=False)
    assert page.locator(".overview a").inner_text() == "HIGH"
    assert page.locator("figure svg").first.is_visible()
    assert not page.locator("figure button").first.is_visible()


def test_a_conversation_shows_only_the_scenario_fields_that_the_measures_read(visit):
    rows = [{"id": f"s{number}", "word": "RED", "size": 10 + number, "owner": "private"} for number in range(2)]
    metrics = small_protocol()["metrics"] | {"large": {"count": "scenario.size > 10"}}
    run = scored(scenarios={"rows": rows}, metrics=metrics, repeats=1, models=["gpt-5.6-luna", "gpt-5.6-terra"])
    for link in (S1_PLAIN, "#scenario=s1&model=gpt-5.6-terra"):
        expect(visit(run, link).locator(".scenario-note")).to_have_text("The scenario has size: 11")


def test_paper_has_a_prompt_even_if_no_conversation_is_open(visit):
    page = visit(scored())
    expect(page.locator(".on-paper")).to_be_hidden()
    assert "Say RED" in str(printed_text(page))
