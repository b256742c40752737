"""What users keep from release 0.1.0 opens whole: stored/0.1.0 was written by that release."""

import csv
import json
import shutil
from pathlib import Path

import pytest

import resbench
from resbench.report.results import labels_of
from resbench.report.versions import value_at
from resbench.trail.history.index import state_folder
from tests.support.product import cli, records, results, small_protocol, write_protocol
from tests.trail.make_format1 import PROTOCOL, STORED, Responder
from tests.trail.rewriting import edit_json
from tests.trail.study import replace_in

ENDED = ["finished", "closed", "sharded", "retried", "imported", "reanalysed"]
RUN = Path("run")


@pytest.fixture
def stored(server, monkeypatch):
    """Copies one stored study into the working folder. The server answers B, as it does to a second asking."""
    for name, value in server.env("anthropic").items():
        monkeypatch.setenv(name, value)
    responder = Responder()
    server.responder = lambda conversation: "B" if conversation.last.startswith("Question") else responder(conversation)
    return lambda name: shutil.copytree(STORED / name, ".", dirs_exist_ok=True)


def replies(run):
    return [(each["scenario"], each["turn"]) for each in records(run) if each["status"] == "replied"]


def asked_since(run, name):
    """The turns that were answered after release 0.1.0 stopped."""
    before = replies(STORED / name / run)
    assert replies(run)[: len(before)] == before
    return replies(run)[len(before) :]


@pytest.mark.parametrize("lock", sorted((STORED / "locks").iterdir()), ids=lambda path: path.stem)
def test_a_lock_still_gives_its_published_hashes(lock):
    published = json.loads(lock.read_text("utf-8"))
    assert resbench.verify(lock).hashes == {
        key: published[key] for key in ("fingerprint", "analysis_hash", "prose_hash")
    }


@pytest.mark.parametrize("name", ["finished", "retried", "reanalysed"])
def test_a_frozen_study_validates(stored, name):
    stored(name)
    assert "matches its lock" in cli("validate", PROTOCOL).out
    assert not resbench.diff(PROTOCOL)


@pytest.mark.parametrize("name", ENDED)
def test_an_ended_run_verifies_reports_and_exports_with_its_labels_and_standing(stored, name):
    stored(name)
    first = results(RUN)
    untouched = {file: (RUN / file).read_bytes() for file in ("manifest.json", "records.jsonl", "results.json")}
    hashes = resbench.verify(RUN).hashes
    for _ in range(2):
        cli("report", RUN)
        now = results(RUN)
        assert (now["status"], now["standing"], labels_of(now)) == (
            first["status"],
            first["standing"],
            labels_of(first),
        )
        assert now["deviations"] == first["deviations"] and now["provenance"]["labels_by"] == "0.1.0"
        assert now["progress"] == first["progress"]
        assert resbench.verify(RUN).hashes == hashes
    assert (RUN / "results-0.1.0.json").read_bytes() == untouched.pop("results.json")
    assert all((RUN / file).read_bytes() == data for file, data in untouched.items())
    analyses = [labels_of(each) for each in now["reanalyses"] if each["cause"] == "analysis"]
    assert analyses == [labels_of(each) for each in first["reanalyses"]]
    cli("export", RUN, "--to", "cells.csv")
    with Path("cells.csv").open(encoding="utf-8-sig", newline="") as table:
        assert len(list(csv.DictReader(table))) == first["progress"]["planned"]


@pytest.mark.parametrize("name", ["finished", "closed", "sharded", "retried", "reanalysed"])
@pytest.mark.parametrize("keeps_results", [True, False])
def test_an_ended_run_stays_ended(stored, server, name, keeps_results):
    stored(name)
    first = results(RUN)
    if not keeps_results:
        (RUN / "results.json").unlink()
    for _ in range(2):
        cli("execute", PROTOCOL, "--out", RUN)
    assert not server.log and (results(RUN)["status"], results(RUN)["standing"]) == (first["status"], first["standing"])
    cli("verify", RUN)


def test_todays_reading_is_a_reanalysis_whose_cause_is_the_version(stored):
    stored("finished")
    run = resbench.open_run(RUN)
    [today] = run.results["reanalyses"]
    assert (run.standing, run.reanalysis_count, today["cause"]) == ("preregistered", 0, "version")
    assert run.results["models"]["claude"]["metrics"]["right"]["value"] == 1 / 8
    assert today["models"]["claude"]["metrics"]["right"]["value"] >= 3 / 8  # "Answer: B", and B after </think>
    assert (run.labels["claude"]["skill"], labels_of(today)["claude"]["skill"]) == ("SELDOM_RIGHT", "OFTEN_RIGHT")
    assert today["changes"] and set(today["changes"]) <= set(run.results["changed_methods"])
    said = cli("verify", RUN).out
    assert "unconfirmed" in said and "resbench 0.1.0 can confirm" in said


def test_recorded_turns_and_retries_stand(stored):
    stored("finished")
    [today] = resbench.open_run(RUN).results["reanalyses"]
    again = today["models"]["claude"]["conditions"]["only"]["turns"]["again"]
    assert (again["valid"], again["omitted"]) == (5, 3)
    stored("retried")
    rows = {row["scenario"]: row for row in resbench.open_run(RUN).rows()}
    assert rows["marked"]["first.text"] == "B"  # its retry counts, although today's parser reads the first attempt
    assert (rows["article"]["first.outcome"], rows["article"]["close.outcome"]) == ("invalid", "valid")


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (["classifications", "skill", "label"], "OFTEN_RIGHT", "the stored values give SELDOM_RIGHT"),
        (["conditions", "only", "planned"], 9, "conditions/only/planned is 9"),
        (["metrics"], {}, "metrics/right is"),
    ],
)
def test_an_edit_to_stored_results_fails_although_the_parser_changed(stored, keys, value, message):
    stored("finished")
    edited = results(RUN)
    entry = edited["models"]["claude"]
    for key in keys[:-1]:
        entry = entry[key]
    entry[keys[-1]] = value
    (RUN / "results.json").write_text(json.dumps(edited, indent=2))
    assert message in cli("verify", RUN, code=1).err


def test_a_value_whose_method_has_not_changed_must_recompute(stored):
    stored("reanalysed")
    value = results(RUN)["models"]["gpt-5.6-luna"]["metrics"]["near_guess"]["value"]
    replace_in(RUN / "results.json", f'"value": {value}', '"value": 11.5')
    assert "near_guess/value is 11.5" in cli("verify", RUN, code=1).err
    assert "Do not rely on them" in resbench.open_run(RUN).results["deviations"][-1]


def test_a_paused_run_goes_on_but_for_the_cells_that_would_be_steered_otherwise(stored, server):
    stored("paused")
    cli("execute", PROTOCOL, "--out", RUN)
    asked = asked_since(RUN, "paused")
    assert {("bare", "grade"), ("marked", "again")} <= set(asked)
    assert not [each for each in asked if each[1] == "first" or each[0] in ("article", "musing", "unread")]
    assert all(call.path.endswith(("/chat/completions", "/responses")) for call in server.calls)
    found = results(RUN)
    lost = found["models"]["claude"]["conditions"]["only"]["errors"]
    assert found["standing"] == "preregistered" and lost >= 2 and found["provenance"]["labels_by"] != "0.1.0"
    assert any(f"left {lost} cells unfinished" in text for text in found["deviations"])
    assert resbench.open_run(RUN).results == found and found["changed_methods"]
    cli("verify", RUN)


@pytest.mark.parametrize("name", ["paused", "retried-paused"])
def test_a_paused_run_that_is_closed_today_keeps_its_unfinished_cells(stored, name):
    stored(name)
    paused = resbench.open_run(RUN).results["progress"]
    cli("report", RUN, "--close")
    closed = results(RUN)
    assert closed["progress"] == paused and resbench.open_run(RUN).results == closed
    cli("verify", RUN)


def test_a_paused_run_is_not_retried_where_it_had_gone_on(stored):
    stored("retried-paused")
    cli("execute", PROTOCOL, "--out", RUN)
    asked = asked_since(RUN, "retried-paused")
    assert {("bare", "close"), ("unread", "first")} <= set(asked)
    assert not [each for each in asked if each[0] in ("article", "musing", "marked", "thought")]
    cli("verify", RUN)


@pytest.mark.parametrize(
    ("name", "options"), [("unfrozen", []), ("other-model", ["--model", "anthropic/claude-haiku-4-5"])]
)
def test_the_same_command_finds_its_run_under_the_old_provider_default(stored, server, name, options):
    stored(name)
    [run] = Path("runs").glob("*/*")
    standing = results(run)["standing"]
    cli("execute", PROTOCOL, *options)
    assert list(Path("runs").glob("*/*")) == [run] and asked_since(run, name)
    assert not any(call.path.endswith("/messages") for call in server.calls)
    assert resbench.verify(run).standing == standing


@pytest.mark.parametrize(("name", "fault"), [("seeded", "seed"), ("lookalike", "another's options")])
def test_a_new_refusal_stops_a_new_run_but_no_resume(stored, name, fault):
    stored(name)
    for command in (["validate"], ["freeze"], ["execute", "--out", "other"]):
        assert fault in cli(*command, PROTOCOL, code=1).err
    assert not Path("other").exists()
    for command in (["execute", PROTOCOL, "--out", RUN], ["verify", RUN], ["diff", PROTOCOL], ["describe", PROTOCOL]):
        cli(*command)
    cli("export", RUN, "--to", "cells.csv")
    [named] = results(RUN)["faults"]
    assert fault in named and named.startswith("study.yaml:") and results(RUN)["standing"] == "preregistered"


def test_an_amendment_gives_lookalike_options_their_own_prompts(stored):
    stored("lookalike")
    amendment = resbench.amend(PROTOCOL, "Two scenarios were shown the wrong options").amendments[-1]
    assert amendment["prompts_changed"] and "turn pick" in amendment["changes"][0]
    assert resbench.execute(PROTOCOL, out="mended").standing == "amended"


def test_old_shards_merge(stored):
    stored("sharded")
    cli("report", "shard-1")
    merged = resbench.merge(["shard-1", "shard-2"], "again")
    assert (merged.status, merged.standing) == ("complete", "preregistered")
    [recomputed] = resbench.open_run(RUN).results["reanalyses"]  # shards have no labels, so today's methods give them
    assert merged.results["models"] == recomputed["models"] and merged.results["changed_methods"]
    cli("verify", "again")


def test_an_old_shard_merges_with_a_new_one(stored):
    stored("half-sharded")
    cli("execute", PROTOCOL, "--shard", "1/2", "--out", "shard-1")
    cli("merge", "shard-1", "shard-2", "--out", RUN)
    assert (results(RUN)["status"], resbench.verify(RUN).standing) == ("complete", "preregistered")


def test_an_old_run_makes_the_next_a_replication_even_under_a_new_lock(stored):
    stored("retried")
    shutil.rmtree(RUN)
    Path("study.lock").unlink()
    assert not resbench.freeze(PROTOCOL).amendments
    assert resbench.execute(PROTOCOL, out="second").standing == "replication"


@pytest.mark.parametrize("out", ["run", "second"])
def test_an_edited_title_is_a_deviation_and_the_report_keeps_the_locks(stored, out):
    stored("finished")
    replace_in(PROTOCOL, "Second thoughts", "Models never waver")
    replace_in(PROTOCOL, "Better than chance.", "Superhuman.")
    cli("validate", PROTOCOL)
    cli("execute", PROTOCOL, "--out", out)
    assert "edited after the freeze: title, notes on skill" in results(out)["deviations"][0]
    for text in (Path(out, "report.md").read_text("utf-8"), cli("describe", PROTOCOL).out):
        assert "Second thoughts" in text and "waver" not in text and "Superhuman" not in text
    cli("verify", out)


def test_a_hypothesis_cannot_be_slipped_under_an_old_lock(stored):
    stored("finished")
    replace_in(PROTOCOL, "seed: 3", "seed: 3\nhypotheses: [{text: It holds., predicts: FIRM}]")
    assert "changed since the freeze: hypothesis 1" in cli("validate", PROTOCOL, code=1).err


def test_an_old_lock_sees_a_change_that_its_hashes_miss():
    lock = json.loads((STORED / "locks/syntax.lock").read_text("utf-8"))
    shutil.copy(STORED / "locks/syntax.lock", ".")
    Path("syntax.yaml").write_text("\n".join(lock["files"]["syntax.yaml"]).replace("n * 3.0", "n * 3"))
    assert "changed since the freeze" in cli("validate", "syntax.yaml", code=1).err
    assert resbench.amend("syntax.yaml", "No decimals").hashes["fingerprint"] != lock["fingerprint"]
    cli("validate", "syntax.yaml")


def test_a_new_threshold_keeps_the_published_fingerprint_and_makes_no_call(stored, server):
    stored("finished")
    published = results(RUN)["provenance"]["fingerprint"]
    replace_in(PROTOCOL, "most: 0.6", "most: 1.1")
    assert resbench.amend(PROTOCOL, "A higher bar").hashes["fingerprint"] == published
    run = resbench.execute(PROTOCOL, out=RUN)
    assert [each["cause"] for each in run.results["reanalyses"]] == ["analysis", "version"] and not server.log
    assert (run.standing, run.labels["claude"]["firmness"]) == ("amended", "FIRM")
    cli("verify", RUN)


def test_a_value_that_reads_no_doubtful_reply_must_recompute():
    """The reply to the first turn is prose, which 0.1.0 may have read otherwise. That to the second is bare."""
    protocol = small_protocol(models=["simulated/ideal"])
    protocol["metrics"]["ready"] = {"rate": "cell.setup.valid"}
    protocol["metrics"]["both"] = {"rate": "cell.pick.correct"}
    rows = [f"s{n},{condition},OK then,RED" for n in range(6) for condition in ("plain", "polite")]
    Path("replies.csv").write_text("\n".join(["scenario,condition,setup,pick", *rows]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("resbench.version.__version__", "0.1.1")
        cli("score", write_protocol(protocol), "replies.csv", "--out", RUN)
    for metric, code in (("ready", 0), ("both", 1)):
        edit_json(
            RUN / "results.json", lambda stored, name=metric: stored["models"]["ideal"]["metrics"][name].update(n=9)
        )
        assert f"metrics/{metric}" in "".join(vars(cli("verify", RUN, code=code))[key] for key in ("out", "err"))


def test_results_that_an_editor_saved_again_still_hold_the_labels(stored):
    stored("finished")
    first = results(RUN)
    (RUN / "results.json").write_text(json.dumps(first, indent=4), encoding="utf-8-sig", newline="\r\n")
    cli("report", RUN)
    assert labels_of(results(RUN)) == labels_of(first)


def test_a_label_that_was_edited_in_an_old_report_fails(stored):
    stored("finished")
    replace_in(RUN / "report.md", "**FIRM**", "**SHAKY**")
    assert "do not give the label SHAKY" in cli("verify", RUN, code=1).err


def test_an_old_run_is_found_after_its_study_was_renamed(stored):
    stored("retried")
    Path("study.runs.jsonl").unlink(missing_ok=True)
    state_folder().mkdir(parents=True, exist_ok=True)
    (state_folder() / "listed.txt").write_text(f"{Path.cwd().with_name('first-name') / RUN}\n")
    assert resbench.execute(PROTOCOL, out="second").standing == "replication"


@pytest.mark.parametrize(
    ("keys", "value", "code"),
    [
        (("luna", "metrics", "right", "value"), 11 / 12, 0),
        (("luna", "metrics", "right", "value"), 0.5, 1),
        (("luna", "metrics", "right", "n"), 20, 1),
        (("luna", "conditions", "plain", "correct"), 6, 1),
        (("luna", "metrics", "graded", "value"), 11 / 12, 1),
        (("terra", "metrics", "right", "value"), 11 / 12, 1),
        (("luna", "metrics", "twice", "value"), 1.5, 1),
        (("luna", "metrics", "gap", "p_adjusted"), 0.01, 1),
        (("luna", "gate", "passed"), False, 1),
        (("terra", "metrics", "each", "groups"), {}, 1),
        (("terra", "metrics", "pairs", "groups", "plain_1", "value"), 0.5, 1),
    ],
)
def test_one_doubtful_reply_excuses_only_what_it_can_have_moved(keys, value, code):
    """The protocol reacts and has a judge. One of luna's replies is not bare, and an interval has changed."""
    protocol = small_protocol(judges=[{"name": "judge", "model": "gpt-5.6-terra"}])
    protocol["models"] = [{"name": name, "model": "gpt-5.6-luna"} for name in ("luna", "terra")]
    verdict = {"name": "verdict", "judge": "judge", "prompt": "{{ cell.pick.text }}", "answer": {"choice": ["Y", "N"]}}
    protocol["presentation"]["turns"].append(verdict | {"when": "cell.setup.answered"})
    protocol["metrics"] = {
        "right": {"rate": "cell.pick.answer == 'RED'"},
        "graded": {"rate": "cell.verdict.answer == 'Y'"},
        "each": {"rate": "cell.pick.valid", "by": "condition.name"},
        "pairs": {"rate": "cell.pick.valid", "by": ["condition.name", "repeat"]},
        "twice": {"value": "2 * graded"},
        "gap": {"mean": "plain.pick.valid - polite.pick.valid"},
        "other": {"mean": "cell.pick.valid"},
    }
    protocol.update(holm=["gap", "other"], gate={"require": ["graded > 0"], "otherwise": "NONE"})
    protocol["classifications"] = {"all": [{"label": "YES", "when": "twice > thresholds.high"}, {"otherwise": "NO"}]}
    cells = [(model, n, name) for model in ("luna", "terra") for n in range(6) for name in ("plain", "polite")]
    rows = "\n".join(f"{model},s{n},{name},OK,RED,Y" for model, n, name in cells).replace("RED", "**RED**", 1)
    Path("replies.csv").write_text(f"model,scenario,condition,setup,pick,verdict\n{rows}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("resbench.version.__version__", "0.1.1")
        cli("score", write_protocol(protocol), "replies.csv", "--out", RUN)

    def edit(stored):
        stored["models"]["luna"]["metrics"]["gap"]["low"] = -0.9
        value_at(stored["models"], keys[:-1])[keys[-1]] = value

    edit_json(RUN / "results.json", edit)
    said = cli("verify", RUN, code=code)
    assert "/".join(keys) in said.err if code else "unconfirmed" in said.out
