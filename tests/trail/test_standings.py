"""Every standing, the run log, and the ways in which a run might wrongly come out as preregistered."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import faults
from tests.support.product import cli, results, small_protocol, write_protocol
from tests.trail.study import replace_in

LOG = Path("study.runs.jsonl")


def standing(study, out, *options):
    cli("execute", study, "--out", out, *options)
    return results(out)["standing"]


def label(scores):
    return scores["models"]["gpt-5.6-luna"]["classifications"]["skill"]["label"]


@pytest.fixture
def half_right(server, study):
    server.responder = lambda conversation: conversation.last.split()[-1].replace("BLUE", "RED")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "preregistered"),
        (["--limit", 2], "exploratory"),
        (["--limit", 99], "exploratory"),
        (["--model", "gpt-5.6-terra"], "exploratory"),
        (["--model", "simulated/ideal"], "simulated"),
    ],
)
def test_the_standing_heads_every_report(frozen, options, expected):
    assert f"Standing: {expected}" in cli("execute", frozen, "--out", "run", *options).out
    assert results("run")["standing"] == expected and bool(results("run")["deviations"]) == bool(options)
    assert f"Standing: {expected}" in Path("run/report.md").read_text("utf-8")[:200]
    assert cli("verify", "run", "--json").json["standing"] == expected


def test_scored_replies_are_imported(frozen):
    rows = [f"gpt-5.6-luna,s{n},{condition},OK,RED" for n in range(4) for condition in ("plain", "polite")]
    Path("answers.csv").write_text("\n".join(["model,scenario,condition,setup,pick", *rows]))
    cli("score", frozen, "answers.csv", "--out", "run")
    assert "Verified in part. Standing: imported." in cli("verify", "run").out


@pytest.mark.usefixtures("half_right")
@pytest.mark.parametrize(
    ("route", "expected"), [("amend", "amended"), ("unfreeze", "exploratory"), ("refreeze", "exploratory")]
)
def test_a_lowered_threshold_makes_no_calls_and_keeps_the_first_label(frozen, server, route, expected):
    assert cli("execute", frozen, "--json").json["standing"] == "preregistered"
    calls = len(server.log)
    replace_in(frozen, "high: 0.75", "high: 0.5")
    cli("execute", frozen, code=1)
    if route == "amend":
        cli("amend", frozen, "--reason", "It nearly passed")
    else:
        Path("study.lock").unlink()
    if route == "refreeze":
        cli("freeze", frozen)
    for _ in range(2):
        cli("execute", frozen)
    [run] = Path("runs/small").iterdir()
    found = results(run)
    [later] = found["reanalyses"]
    assert (len(server.log), found["standing"], label(found), label(later)) == (calls, expected, "LOW", "HIGH")
    assert later["changes"] == ["threshold high: 0.75 → 0.5 (can affect HIGH, LOW)"]
    assert "The analysis was changed" in cli("verify", run).out
    assert standing(frozen, "other") != "preregistered"


def test_undoing_a_reanalysis_does_not_restore_the_standing(frozen):
    standing(frozen, "run")
    kept = {path: path.read_bytes() for path in (frozen, Path("study.lock"))}
    replace_in(frozen, "high: 0.75", "high: 0.5")
    cli("amend", frozen, "--reason", "A look")
    standing(frozen, "run")
    for path, data in kept.items():
        path.write_bytes(data)
    assert standing(frozen, "run") == "amended"


def test_a_freeze_after_the_fact_upgrades_nothing(study):
    assert standing(study, "first") == "unregistered"
    cli("freeze", study)
    assert standing(study, "first") == "unregistered"
    shutil.rmtree("first")
    assert standing(study, "second") == "replication"


def test_a_freeze_in_the_middle_of_a_run_upgrades_nothing(study, server):
    with server.inject(faults.NO_QUOTA, after=9):
        cli("execute", study, "--out", "run", "--concurrency", 1, code=3)
    cli("freeze", study)
    assert standing(study, "run") == "unregistered"


def test_a_pilot_is_listed_by_the_preregistered_run(frozen):
    standing(frozen, "pilot", "--limit", 2)
    assert standing(frozen, "run") == "preregistered"
    assert [run["folder"] for run in results("run")["provenance"]["earlier_runs"]] == ["pilot"]


@pytest.mark.parametrize("options", [["--limit", 4], ["--model", "gpt-5.6-luna"]])
def test_a_pilot_of_the_whole_plan_uses_up_the_first_run(frozen, options):
    standing(frozen, "pilot", *options)
    assert standing(frozen, "run") == "replication"


def test_real_replies_beside_a_simulated_model_are_logged(frozen):
    assert standing(frozen, "look", "--model", "gpt-5.6-luna", "--model", "simulated/ideal") == "simulated"
    standing(frozen, "run")
    assert [run["folder"] for run in results("run")["provenance"]["earlier_runs"]] == ["look"]


def test_again_is_a_replication(frozen):
    cli("execute", frozen)
    assert cli("execute", frozen, "--again", "--json").json["standing"] == "replication"


@pytest.mark.parametrize("trick", ["none", "delete the run", "delete the log", "refreeze", "new id", "rename", "clone"])
def test_a_second_run_is_a_replication(frozen, trick, monkeypatch, tmp_path_factory):
    standing(frozen, "first")
    if trick == "delete the run":
        shutil.rmtree("first")
    elif trick == "delete the log":
        LOG.unlink()
    elif trick == "refreeze":
        Path("study.lock").unlink()
        cli("freeze", frozen)
    elif trick == "new id":
        replace_in(frozen, "id: small", "id: other")
    elif trick == "rename":
        frozen = write_protocol(small_protocol(4, id="other"), "other.yaml")
        cli("freeze", frozen)
    elif trick == "clone":
        monkeypatch.chdir(shutil.copytree(".", tmp_path_factory.mktemp("clone"), dirs_exist_ok=True))
        shutil.rmtree("first")
    assert standing(frozen, "second") == "replication"


def test_a_new_seed_under_a_new_lock_is_an_amendment(frozen):
    standing(frozen, "first")
    Path("study.lock").unlink()
    replace_in(frozen, "seed: 7", "seed: 8")
    assert "had run under another lock in first" in cli("freeze", frozen).out
    assert standing(frozen, "second") == "amended"


def test_the_log_has_a_line_for_each_real_run(frozen):
    standing(frozen, "rehearsal", "--model", "simulated/ideal")
    assert not LOG.exists()
    standing(frozen, "pilot", "--limit", 1)
    LOG.write_text(LOG.read_text().rstrip())
    for out in ("run", "run", "again"):
        standing(frozen, out)
    logged = [(entry["folder"], entry["standing"]) for entry in map(json.loads, LOG.read_text().splitlines())]
    assert logged == [("pilot", "exploratory"), ("run", "preregistered"), ("again", "replication")]


def test_a_start_that_sends_nothing_does_not_use_up_the_first_run(frozen, server):
    with server.inject(faults.NO_QUOTA):
        cli("execute", frozen, code=3)
    assert not LOG.exists()
    assert standing(frozen, "run") == "preregistered"


ENTRY = dict.fromkeys(["run", "started", "standing", "fingerprint", "analysis_hash", "folder"], "a")
MISTYPED = [json.dumps(ENTRY | change) for change in ({"shard": "1/2"}, {"prompts_seen": "all"}, {"cells_seen": None})]


@pytest.mark.parametrize("line", ["=======", "[]", "1", '{"run": "a"}', '{"withdrawn": true}', *MISTYPED])
def test_a_damaged_log_stops_a_run(frozen, server, line):
    LOG.write_text(f"\n{line}\n")
    assert "study.runs.jsonl:2: this line of the run log is damaged" in cli("execute", frozen, code=1).err
    assert not server.calls and not list(Path().glob("runs/*/*/manifest.json"))
