"""Earlier runs are found by what they asked, so no move, copy or deletion wins or loses a standing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import resbench
from tests.support import faults
from tests.support.product import cli, obedient, results, small_protocol, write_protocol
from tests.trail.study import replace_in

TWO_MODELS = ["gpt-5.6-luna", "gpt-5.6-terra"]


@pytest.fixture(autouse=True)
def in_a_study(isolated, server, monkeypatch):
    server.responder = obedient
    Path("study").mkdir()
    monkeypatch.chdir("study")


def freeze(protocol=None, name="study.yaml"):
    return resbench.freeze(write_protocol(protocol or small_protocol(4), name))


def run(out, name="study.yaml", **options):
    return resbench.execute(name, out=out, yes=True, **options)


def move_to(folder):
    Path("..", folder).mkdir()
    os.chdir(Path("..", folder))


def rename_the_study():
    os.chdir("..")
    os.chdir(Path("study").rename("renamed"))


def copy_the_protocol_and_lock():
    move_to("clone")
    for name in ("study.yaml", "study.lock"):
        if Path("../study", name).exists():
            shutil.copy(Path("../study", name), name)


def rename_the_protocol():
    for path in Path().glob("study.[yl]*"):
        path.rename(path.with_stem("other"))
    return "other.yaml"


MOVES = {
    "rename the study": rename_the_study,
    "rename the run": lambda: Path("first").rename("kept") and None,
    "delete the run": lambda: shutil.rmtree("first"),
    "git init in the parent": lambda: subprocess.run(["git", "init", "-q", ".."], check=True) and None,
    "a fresh clone": copy_the_protocol_and_lock,
    "cp -r": lambda: os.chdir(shutil.copytree(".", "../copy")),
    "rename the protocol and its lock": rename_the_protocol,
}


@pytest.mark.parametrize("was_frozen", [True, False])
@pytest.mark.parametrize("move", MOVES)
def test_no_move_makes_a_second_run_the_first(move, was_frozen):
    write_protocol(small_protocol(4))
    if was_frozen:
        freeze()
    run("first")
    Path("study.runs.jsonl").unlink(missing_ok=True)
    name = MOVES[move]() or "study.yaml"
    resbench.freeze(name)
    second = run("second", name).results
    assert second["standing"] == "replication" and second["provenance"]["earlier_runs"][0]["cells_seen"] == 1
    assert not second["preregistration"]["is_preregistered"] and "had been run" in second["preregistration"]["why"]
    cli("verify", "second")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_run_is_found_below_a_folder_whose_name_is_not_utf8():
    move_to(os.fsdecode(b"caf\xe9"))
    write_protocol(small_protocol(4))
    run("first")
    freeze()
    assert run("second").standing == "replication"


@pytest.mark.parametrize(
    ("loss", "expected"), [("deleted", "replication"), ("emptied", "replication"), ("cut", "exploratory")]
)
def test_records_that_are_drawn_again_cost_the_standing(loss, expected):
    freeze()
    run("run")
    records = Path("run/records.jsonl")
    kept = records.read_text().splitlines(keepends=True)[:-1] if loss == "cut" else []
    records.write_text("".join(kept))
    if loss == "deleted":
        records.unlink()
    for _ in range(2):
        assert run("run").standing == expected
    assert resbench.verify("run").standing == expected and "drawn again" in results("run")["preregistration"]["why"]


def test_resuming_an_older_copy_of_a_run_draws_its_cells_again(server):
    freeze()
    with server.inject(faults.NO_QUOTA, after=5):
        cli("execute", "study.yaml", "--out", "run", "--concurrency", 1, code=3)
    shutil.copytree("run", "backup")
    Path("run").rename("moved")
    assert run("moved").standing == "preregistered"
    assert run("backup").standing == "exploratory"


@pytest.mark.parametrize("pilots", [[TWO_MODELS[::-1]], [TWO_MODELS[:1], TWO_MODELS[1:]]], ids=["together", "apart"])
def test_pilots_of_every_model_use_up_the_first_run(pilots):
    freeze(small_protocol(4, models=TWO_MODELS))
    for number, models in enumerate(pilots):
        run(f"pilot-{number}", models=models)
    assert run("run").standing == "replication"
    cli("verify", "run")


@pytest.mark.parametrize(
    ("options", "cells", "prompts"),
    [({"limit": 17}, 17 / 36, 17 / 18), ({"models": ["gpt-5.6-sol"]}, 0, 1), ({"limit": 9}, 1 / 4, 1 / 2)],
)
def test_a_pilot_is_listed_with_the_share_that_it_saw(options, cells, prompts):
    write_protocol(small_protocol(18))
    run("pilot", **options)
    assert not freeze(small_protocol(18, repeats=2)).amendments
    found = run("run").results
    [pilot] = found["provenance"]["earlier_runs"]
    assert (pilot["cells_seen"], pilot["prompts_seen"]) == pytest.approx((cells, prompts), abs=1e-3)
    assert found["preregistration"]["is_preregistered"]
    assert (f"saw {cells:.0%} of its cells" in found["preregistration"]["why"]) == bool(cells)


def test_the_share_of_a_large_study_comes_from_a_sample():
    write_protocol(small_protocol(3000))
    resbench.execute("study.yaml", out="pilot", limit=30)
    [pilot] = resbench.freeze("study.yaml").record["earlier_runs"]
    assert 0 < pilot["cells_seen"] < 0.03


def shuffling(**changes):
    protocol = small_protocol(8, **changes)
    pick = protocol["presentation"]["turns"][1]
    pick["answer"] = {"choice": "['RED', 'BLUE', 'GREEN'] | shuffled"}
    pick["prompt"] = "One of {{ options | join(', ') }}. Say {{ scenario.word }}"
    return protocol


@pytest.mark.parametrize(
    ("changes", "says"), [({"seed": 8}, "seed: 7 → 8"), ({"thresholds": {"high": 0.5}}, "threshold high: 0.75 → 0.5")]
)
@pytest.mark.parametrize("is_frozen_first", [False, True])
def test_a_variant_of_a_study_that_has_run_is_an_amendment(changes, says, is_frozen_first):
    freeze(shuffling())
    if is_frozen_first:
        freeze(shuffling(**changes), "../copy/variant.yaml")
    run("first")
    lock = freeze(shuffling(**changes), "../copy/variant.yaml")
    assert is_frozen_first or any(says in change for change in lock.amendments[0]["changes"])
    assert run("second", "../copy/variant.yaml").standing == "amended"
    cli("verify", "second")


def test_a_shared_id_alone_is_no_amendment():
    freeze()
    run("first")
    move_to("unrelated")
    protocol = small_protocol(4)
    protocol["presentation"]["system"] = "Be brief."
    assert freeze(protocol).record["earlier_runs"] == []
    assert run("run").standing == "preregistered"


def test_a_follow_up_under_its_own_id_is_preregistered_and_lists_the_first():
    freeze()
    run("first")
    move_to("follow-up")
    freeze(small_protocol(4, id="follow_up", seed=8))
    found = run("run").results
    assert found["standing"] == "preregistered" and found["provenance"]["earlier_runs"][0]["folder"] == "…/first"


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_start_in_which_every_call_failed_does_not_count(server, monkeypatch, is_killed):
    freeze()
    blocked = server.inject(faults.POLICY_BLOCK, when=lambda conversation: "This is s" in conversation.last)
    with blocked, monkeypatch.context() as patch:
        if is_killed:
            patch.setattr("resbench.trail.starting.RunClaim.note_stop", lambda *arguments: None)
        cli("execute", "study.yaml", "--out", "failed", code=None)
    assert Path("failed/records.jsonl").stat().st_size
    assert run("run").standing == "preregistered"


def test_a_failed_start_that_is_resumed_after_the_real_run_is_not_first_too(server):
    freeze()
    with server.inject(faults.NO_QUOTA), pytest.MonkeyPatch.context() as patch:
        patch.setattr("resbench.api.execution.is_worth_keeping", lambda *arguments: True)
        for out in ("failed", "unused"):
            cli("execute", "study.yaml", "--out", out, code=3)
    assert run("failed").standing == "preregistered"
    assert run("unused").standing == "replication"
    assert run("third").standing == "replication"


@pytest.mark.parametrize("edit", ["title: Models always obey", "notes: It holds for every model."])
def test_prose_that_a_report_prints_is_frozen(edit):
    freeze()
    replace_in("study.yaml", "seed: 7", f"seed: 7\n{edit}")
    assert f"changed since the freeze: {edit[:5]}" in cli("execute", "study.yaml", code=1).err
