"""A command that is given again, after it finished or was killed, loses nothing and draws nothing."""

import os
import shutil
from pathlib import Path

import pytest

import resbench
from resbench.analysis.validation import checked_plan
from resbench.store.folder import RunFolder
from tests.support import faults
from tests.support.product import ROOT, cli, results, shipped, small_protocol, write_protocol
from tests.trail.study import replace_in


@pytest.fixture
def read_only(monkeypatch):
    """Makes a folder read-only, even for a user who may write anywhere."""
    access = os.access

    def protect(folder):
        folder = Path(folder).resolve()
        monkeypatch.setattr(os, "access", lambda path, mode: Path(path).resolve() != folder and access(path, mode))
        return lambda: {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}

    return protect


def test_execute_on_a_finished_read_only_run_prints_its_results(frozen, server, read_only):
    first = cli("execute", frozen, "--out", "run").out
    snapshot = read_only("run")
    before, calls = snapshot(), len(server.log)
    assert cli("execute", frozen, "--out", "run").out == first
    replace_in(frozen, "high: 0.75", "high: 0.5")
    cli("amend", frozen, "--reason", "A look")
    assert "read-only" in cli("execute", frozen, "--out", "run", code=1).err
    assert (snapshot(), len(server.log)) == (before, calls)


def test_execute_on_a_paused_read_only_run_says_so(frozen, server, read_only):
    with server.inject(faults.NO_QUOTA, after=3):
        cli("execute", frozen, "--out", "run", "--concurrency", 1, code=3)
    read_only("run")
    assert "read-only" in cli("execute", frozen, "--out", "run", code=1).err


@pytest.fixture
def shards(frozen):
    return [resbench.execute(frozen, shard=f"{number}/2", out=f"part{number}").path for number in (1, 2)]


@pytest.mark.parametrize(
    "step",
    [
        "resbench.store.folder.RunFolder.checkpoint",
        "resbench.store.folder.RunFolder.move_to",
        "half moved",
        "pathlib.Path.rmdir",
        "resbench.report.files.write_reports",
    ],
)
@pytest.mark.parametrize("is_killed", [False, True])
def test_an_interrupted_merge_takes_the_same_command(shards, monkeypatch, step, is_killed):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    def move_half(folder, out):
        for name in ("protocol", "records.jsonl"):
            (folder.path / name).rename(out / name)
        interrupt()

    with monkeypatch.context() as patch:
        if step == "half moved":
            patch.setattr(RunFolder, "move_to", move_half)
        else:
            patch.setattr(step, interrupt)
        if is_killed:  # then nothing is tidied away
            patch.setattr(shutil, "rmtree", lambda *arguments, **keywords: None)
        cli("merge", *shards, "--out", "run", code=130)
    for _ in range(2):
        cli("merge", *shards, "--out", "run")
    assert resbench.verify("run").standing == "preregistered" and not Path("run/.merging").exists()


def test_a_merge_overwrites_no_other_run(shards, frozen):
    cli("execute", frozen, "--out", "run")
    assert "already holds a run" in cli("merge", *shards, "--out", "run", code=1).err
    assert "already holds a run" in cli("merge", *shards, "--out", shards[0], code=1).err


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "protocols").glob("*.yaml")))
def test_a_rehearsal_sends_nothing_and_its_shards_merge_to_the_same_results(server, name):
    options = {"models": "simulated/random", "limit": 2}
    study = resbench.load(shipped(name))
    whole = resbench.execute(study, out="whole", **options)
    parts = [resbench.execute(study, out=f"part{n}", shard=f"{n}/2", **options) for n in (1, 2)]
    assert resbench.merge(parts, "merged").results["models"] == whole.results["models"]
    assert not resbench.verify(resbench.bundle("merged")).unchecked and not server.log


def test_a_rehearsal_calls_a_judge_only_if_the_command_names_it(server):
    server.responder = lambda conversation: "4"
    protocol = small_protocol(2, judges=[{"name": "grader", "model": "gpt-5.6-terra"}])
    grade = {"name": "grade", "judge": "grader", "prompt": "Rate {{ cell.pick.text }}", "answer": {"number": {}}}
    protocol["presentation"]["turns"].append(grade)
    protocol["metrics"]["both"] = {"rate": "cell.pick.correct"}
    cli("execute", write_protocol(protocol), "--model", "simulated/random", "--out", "offline")
    assert not server.log
    cli("execute", "study.yaml", "--model", "simulated/random", "--judge", "gpt-5.6-terra", "--out", "judged")
    assert len(server.calls) >= 4 and results("judged")["standing"] == "simulated"


def test_a_crash_on_one_protocol_does_not_stop_the_others_being_validated(monkeypatch):
    check = checked_plan
    monkeypatch.setattr(
        "resbench.api.study.checked_plan", lambda files, *rest: check(files, *rest) if "b" in files.entry else 1 / 0
    )
    found = cli("validate", *(write_protocol(small_protocol(), name) for name in ("a.yaml", "b.yaml")), code=1)
    assert found.err.startswith("a.yaml:1: ") and "b.yaml: valid" in found.out
