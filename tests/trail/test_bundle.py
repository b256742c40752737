"""One archive of a run, which `verify` reads as it is."""

import shutil
import zipfile
from pathlib import Path

import pytest

import resbench
from tests.support import faults
from tests.support.product import cli
from tests.trail.make_format1 import STORED
from tests.trail.study import replace_in


@pytest.fixture
def run(frozen):
    cli("execute", frozen, "--out", "run")
    replace_in(frozen, "high: 0.75", "high: 0.5")
    cli("amend", frozen, "--reason", "A second look")
    cli("execute", frozen, "--out", "run")
    return Path("run")


def test_a_bundle_verifies_as_its_folder_does_and_is_the_same_every_time(run):
    for stray in ("keys.txt", ".env", "protocol/.env"):
        (run / stray).write_text("OPENAI_API_KEY=secret")
    archive = Path(cli("bundle", run, "--json").json["file"])
    assert archive.name.startswith("small-") and resbench.verify(archive) == resbench.verify(run)
    assert resbench.bundle(run, "again.zip").read_bytes() == archive.read_bytes()
    with zipfile.ZipFile(archive) as opened:
        assert {"README.md", "report.html", "reanalysis-1/study.yaml"} <= set(opened.namelist())
        assert not any(b"secret" in opened.read(name) for name in opened.namelist())
        opened.extractall("unpacked")
    assert resbench.open_run("unpacked").labels == resbench.open_run(run).labels


def test_a_run_of_the_first_release_is_bundled_with_its_results():
    shutil.copytree(STORED / "finished" / "run", "run")
    cli("report", "run")
    assert resbench.verify(resbench.bundle("run")).unconfirmed == resbench.verify("run").unconfirmed != []


def test_a_folder_zipped_by_hand_verifies_and_a_fault_is_named_inside_it(run):
    cli("verify", shutil.make_archive("by-hand", "zip", ".", "run"))
    replace_in(run / "records.jsonl", '"text":"', '"text":"not ')
    shutil.make_archive("by-hand", "zip", ".", "run")
    assert cli("verify", "by-hand.zip", code=1).err.startswith("by-hand.zip#run/records.jsonl:1: ")
    assert "hash chain" in cli("bundle", run, "--to", "bad.zip", code=1).err and not Path("bad.zip").exists()


def test_what_is_no_whole_archive_is_refused(run):
    data = resbench.bundle(run, "whole.zip").read_bytes()
    Path("cut.zip").write_bytes(data[: len(data) // 2])
    for file in ("cut.zip", "study.yaml"):
        assert "whole zip archive" in cli("verify", file, code=1).err
    assert "does not hold one run" in cli("verify", shutil.make_archive("other", "zip", run / "protocol"), code=1).err
    assert ".zip" in cli("bundle", run, "--to", "study.yaml", code=2).err


def test_an_unfinished_run_is_not_bundled(frozen, server):
    with server.inject(faults.NO_QUOTA, after=3):
        cli("execute", frozen, "--out", "run", "--concurrency", 1, code=3)
    assert "finish the run, or close it" in cli("bundle", "run", code=1).err
