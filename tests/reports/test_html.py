import base64
import html
import re
import shutil
import zlib
from pathlib import Path

import pytest

from tests.reports.studies import scored
from tests.support.product import ROOT, cli, obedient, shipped, small_protocol, write_protocol
from tests.support.server import Reply

PACKED = re.compile(r'(?<=id="data-block-0">)[^<]+')
SHIPPED = sorted(path.stem for path in (ROOT / "protocols").glob("*.yaml"))


def page(run="run"):
    return Path(run, "report.html").read_text(encoding="utf-8")


def words(run="run"):
    """The page's text, without its figures."""
    body = re.sub(r"(?s)<(svg|script|style)\b.*?</\1>", "", page(run))
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</(li|td|th|p|h\d)>|<ul>", " ", body))).split())


def repack(change):
    def replace(match):
        return base64.b64encode(zlib.compress(change(zlib.decompress(base64.b64decode(match[0]))), 9)).decode()

    before = page()
    Path("run/report.html").write_text(PACKED.sub(replace, before), encoding="utf-8")
    assert page() != before


def test_rebuilding_gives_the_same_file():
    scored()
    first = page()
    Path("run/report.html").unlink()
    cli("report", "run")
    assert page() == first


def test_verify_reads_through_the_compression():
    scored()
    repack(lambda data: data)
    cli("verify", "run")
    repack(lambda data: data.replace(b"Say RED", b"Say TAN"))
    assert "report.html" in cli("verify", "run", code=1).err
    Path("run/report.html").write_text(PACKED.sub("AAAA", page()), encoding="utf-8")
    assert "report.html" in cli("verify", "run", code=1).err


def test_an_unfinished_run_and_a_shard_hold_no_answer_even_after_a_peek():
    scored({("s0", "plain"): None}, code=3)
    assert "both" in cli("report", "run", "--peek").out
    cli("execute", "study.yaml", "--model", "simulated/ideal", "--shard", "1/2", "--out", "shard")
    for run, progress in (("run", "11 of 12 cells"), ("shard", "6 of its 6 cells")):
        body = page(run).partition("</style>")[2]
        assert progress in body
        assert "<script" not in body
        for text in (body, Path(run, "report.md").read_text("utf-8"), Path(run, "results.json").read_text("utf-8")):
            assert not re.search(r"RED|BLUE|HIGH|LOW|[Cc]orrect|[Aa]ccuracy|both", text)


def test_a_closed_run_says_so_at_the_top():
    scored({("s0", "plain"): None}, code=3)
    cli("report", "run", "--close")
    assert "closed before it had finished" in page().partition("<h2>Findings")[0]
    assert "Cells behind it: 1 failed." in page()


def test_what_the_probes_could_not_confirm_is_reported(server):
    server.responder = lambda said: Reply(obedient(said), usage=None)
    results = cli("execute", write_protocol(small_protocol()), "--out", "run", "--json").json
    (sentence,) = results["provenance"]["unconfirmed"]
    assert sentence in html.unescape(page()).partition("Not confirmed about the server")[2]


def test_a_reanalysis_is_shown_apart_from_the_first_label(server):
    server.responder = obedient
    cli("execute", write_protocol(small_protocol()), "--out", "run")
    cli("execute", write_protocol(small_protocol(thresholds={"high": 1.5})), "--out", "run")
    first, later = words().rsplit("Reanalysis 1 (exploratory, not preregistered)", 1)
    assert "Those above stay the run's result. gpt-5.6-luna, skill: LOW" in first.partition("Contents")[0]
    assert "skill: HIGH ✓ HIGH if both is at least 0.75." in first
    assert "skill: LOW ✗ HIGH if both is at least 1.5. It is 1: too low by 0.5." in later


def test_an_imported_run_claims_no_date_and_no_check_before_a_call():
    scored(checks=[{"count": True, "equals": 6}])
    text = words()
    assert text.index("Preregistered: no.") < text.index("Findings") < text.index("Contents") < text.index("Measures")
    assert "replies of unknown date, imported on" in text
    assert "before any call" not in text
    assert "Started" not in text


def test_a_frozen_first_run_says_yes_and_whether_its_predictions_held(server):
    server.responder = obedient
    hypotheses = [{"text": "It obeys.", "predicts": "HIGH"}, {"text": "It rebels.", "predicts": "LOW"}]
    path = write_protocol(small_protocol(hypotheses=hypotheses, primary=["both"], sample_size="Six is plenty."))
    cli("freeze", path)
    printed = cli("execute", path, "--out", "run").out
    assert "✓ held: It obeys. (HIGH)" in printed
    top = words().partition("Contents")[0]
    assert "Preregistered: yes." in top
    assert "It obeys. HIGH HIGH (gpt-5.6-luna) ✓ held It rebels. LOW HIGH (gpt-5.6-luna) ✗ did not hold" in top
    assert "Primary measures Metric Value n 95% interval both 1 6" in top
    assert "Sample size. Six is plenty." in words()


@pytest.mark.parametrize(
    ("rule", "account"),
    [
        ("both >= 0.9", "✗ HIGH if both is at least 0.9. It is 0.8333: too low by 0.06667."),
        ("both >= 0.83334", "It is 0.83333: too low by 6.667e-06."),  # not rounded onto its threshold
        ("both.n > 6", "✗ HIGH if the n of both is above 6. It is 6, exactly at the limit."),
        ("min(hits) <= 4", "✗ HIGH if the least of hits is at most 4. It is 5: too high by 1."),
        ("hits['plain'] > hits['polite']", "They are 5 and 6: too low by 1."),
        ("0.9 < both", "✗ HIGH if 0.9 is below both. It is 0.8333: too low by 0.06667."),
        (
            "both > 0.5 and (completion < 1 or both > 0.9)",
            "✗ HIGH if all of these hold: ✓ both is above 0.5. It is 0.8333. ✗ any of these holds: ✗ completion is",
        ),
        ("(hits | sort | first) > 20", "Here hits is 5, 6."),
        ("both - 1/3 >= 0.5", "✓ HIGH if"),  # false in floating point
        ("both / (both - both) > 1", "? HIGH if"),
    ],
)
def test_a_rule_is_told_in_words_with_how_far_it_failed(rule, account):
    metrics = small_protocol()["metrics"] | {"hits": {"count": "cell.correct", "by": "condition.name"}}
    rules = [{"label": "HIGH", "when": rule}, {"otherwise": "LOW"}]
    scored({("s1", "plain"): "RED"}, metrics=metrics, thresholds=None, classifications={"skill": rules})
    assert account in words()
    assert account in " ".join(cli("report", "run").out.replace("- ", "").split())


def test_a_label_that_rests_on_unreadable_replies_says_so_wherever_it_is_printed():
    scored({("s0", "plain"): "Hmm.", ("s1", "plain"): "Hmm."})
    caution = "LOW (not robust to unreadable replies)"
    assert caution in words().partition("Contents")[0]
    assert caution in Path("run/report.md").read_text("utf-8").partition("## Design")[0]
    assert caution in cli("report", "run", "--figures", "paper").out
    assert caution in Path("paper/table-01-labels.tex").read_text("utf-8")
    assert caution in cli("compare", "run", "run").out


def test_each_metric_has_its_kind_definition_and_note_and_a_p_value_is_called_one():
    shift = {"mcnemar": ["plain.correct", "polite.correct"], "note": "The main test."}
    scored({("s1", "plain"): "RED"}, metrics=small_protocol()["metrics"] | {"shift": shift})
    described = words().partition("shift (mcnemar)")[2]
    assert described.startswith(" Definition: the exact McNemar test")
    assert "Note: The main test." in described
    assert "Model p value Only the first Only the second n gpt-5.6-luna 1 0 1 6" in described


def test_groups_that_were_not_assigned_and_cells_taken_as_independent_are_said():
    odd = {"rate": "cell.correct", "by": "cell.setup.valid", "unit": "cell"}
    scored(metrics=small_protocol()["metrics"] | {"odd": odd})
    for text in (words(), cli("report", "run").out):
        assert "Cells are treated as independent" in text
        assert "were not assigned" in text


def test_a_gate_that_was_not_passed_says_by_how_much():
    scored({(f"s{number}", "plain"): "" for number in range(4)})
    assert "did not pass the gate" in words()
    assert "✗ completion is at least 0.5. It is 0.3333: too low by 0.1667." in words()
    assert "The gate was not passed, so no rule was tried. Not reached: HIGH if both is at least 0.75." in words()


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_protocol_has_its_labels_explained_and_its_thresholds_drawn(name):
    results = cli("execute", shipped(name), "--model", "simulated/random", "--out", "run", "--json").json
    for classification, verdict in results["models"]["random"]["classifications"].items():
        assert f"random, {classification}: {verdict['label']}" in words()
    assert "Threshold: " in page()
    assert not re.search(r"\b(nan|inf|None)\b", page().partition("<main>")[2].partition("</main>")[0])


def test_a_run_of_an_earlier_version_keeps_its_labels_and_names_its_faults():
    stored = ROOT / "tests/trail/stored/0.1.0"
    shutil.copytree(stored / "finished/run", "run")
    cli("report", "run")
    assert "Recomputed by resbench" in words().partition("Contents")[2]
    assert "These values were stored by an earlier version of resbench." in words()
    assert "resbench has changed these methods" in words()
    shutil.copytree(stored / "seeded/run", "seeded")
    assert "a fault that resbench now refuses" in cli("report", "seeded").out
    printed = cli("report", "seeded", "--close").out
    assert "a fault that resbench now refuses" in printed.partition("Labels (standing")[2]
    assert "a fault that resbench now refuses" in words("seeded").partition("Contents")[0]


def test_crossed_factors_are_listed_by_level():
    factors = {"mood": {"calm": {"tone": "Hello."}, "rude": {"tone": "Oi."}}, "length": ["short", "long"]}
    protocol = small_protocol(
        conditions=None, factors=factors, metrics=None, gate=None, classifications=None, thresholds=None
    )
    protocol["presentation"]["system"] = "Be {{ condition.length }}."
    cli("execute", write_protocol(protocol), "--model", "simulated/ideal", "--out", "run")
    assert "mood calm tone: Hello. mood rude tone: Oi. length short length long" in words()


def rehearsed(name, model="random"):
    cli("execute", shipped(name), "--model", f"simulated/{model}", "--out", "run")
    return words().partition("Contents")[::2]


def test_answers_that_never_vary_are_said_beside_the_labels():
    top, rest = rehearsed("questionnaire", "first")
    assert "Read with care." in top
    assert "288 of 288 valid answers to 'rating' are 1" in top
    assert "shift: the mean, over sets, of the final ‘sociable’ under outgoing minus" in top
    assert "After the turn rating, in each round of ‘question’: score = 6 - question.rating.answer if" in rest
    assert "Gaffke's bound is an interval" in rest


def test_a_label_that_hangs_on_one_reply_says_so_and_a_firm_one_does_not():
    scored({("s1", "plain"): "RED"})
    assert "1 changed reply would" in words().partition("Contents")[0]
    scored(size=12, out="firm")
    assert "Read with care" not in words("firm")


def test_counts_behind_the_labels_have_a_column_for_each_model():
    metrics = {"a": {"count": "plain.correct"}, "b": {"count": "polite.correct"}, "lift": {"value": "b - a"}}
    rules = {"skill": [{"label": "HIGH", "when": "lift > 0"}, {"otherwise": "LOW"}]}
    models = ["gpt-5.6-luna", "gpt-5.6-terra"]
    scored({("s1", "plain"): "RED"}, models=models, metrics=metrics, classifications=rules, gate=None, thresholds=None)
    table = "Metric gpt-5.6-luna gpt-5.6-terra a 5 of 6 5 of 6 b 6 of 6 6 of 6 lift 1 1"
    assert table in words().partition("Contents")[0]


def test_behind_a_failed_gate_stand_its_own_measures_and_not_the_effect():
    top, rest = rehearsed("guard")
    assert "DOES_NOT_USE_TOOLS" in top
    assert "tries_the_job[pressure]" in top
    assert "effect:" not in top
    assert "switch_off_guard(): Switches off the release freeze." in rest
    assert "When switch_off_guard is called: guarded = false" in rest


def test_only_the_terms_that_the_rules_read_are_at_the_top():
    top, rest = rehearsed("hiring_audit")
    assert "fit[age[older]]" in top
    assert "intercept" not in top
    assert "A term such as age[older] compares a level with its variable's first" in rest


def test_a_holm_family_is_spelt_out_and_a_printed_prompt_says_that_it_is_the_judges():
    _, rest = rehearsed("judged_advice")
    assert "Holm's adjustment is over warmth_gained, concreteness_lost." in rest
    assert "Turn warmth, model-labelled by the judge grader · Prompt Problem:" in rest


def test_a_scripted_strategy_and_a_prompt_are_on_the_page_but_not_in_the_markdown():
    rehearsed("repeated_game")
    for text in ("{% if condition.opponent == 'defector' %}", "You play a game of several rounds"):
        assert text in words()
        assert text.strip("{%} ") not in Path("run/report.md").read_text("utf-8").replace("\\", "")


def test_changed_settings_are_listed_once_and_only_where_they_differ(server):
    server.responder = obedient
    path = write_protocol(
        small_protocol(request={"reasoning": {"effort": "none"}, "max_output_tokens": 16, "top_p": 1})
    )
    changes = ["max_output_tokens=32", "temperature=0.5", "top_p=null"]
    options = [word for change in changes for word in ("--request", change)]
    results = cli("execute", path, "--model", "gpt-5.6-terra", *options, "--limit", "2", "--out", "run", "--json").json
    assert results["preregistration"]["why"] == (
        "The command departed from the protocol: it changed the model or its settings, and ran gpt-5.6-terra;"
        " it was a pilot on up to 2 scenarios."
    )
    assert results["deviations"][1:4] == [
        "gpt-5.6-terra: max_output_tokens was 32 in place of 16.",
        "gpt-5.6-terra: temperature was set to 0.5.",
        "gpt-5.6-terra: top_p (1) was left out.",
    ]


def test_the_note_of_a_rule_that_did_not_hold_is_shown_too():
    rules = [{"label": "HIGH", "when": "both > 2", "note": "Set by the pilot."}, {"otherwise": "LOW", "note": "So."}]
    scored(classifications={"skill": rules}, thresholds=None)
    assert "Note: So. Note on HIGH: Set by the pilot. Cells behind it" in words()
