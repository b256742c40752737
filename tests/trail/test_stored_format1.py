"""A lock, run log and run folder as format 1 first wrote them. Every later version must open them whole."""

import shutil
from pathlib import Path

import pytest

import resbench
from resbench.report.results import labels_of
from tests.support.product import cli, results
from tests.trail.study import PROTOCOL

STORED = Path(__file__).parent / "stored" / "format-1"
ACROSS = {"across_models": {"sizes": "NO_WIN"}}
FIRST = {"small": {"skill": "LOW"}, "large": {"skill": "LOW"}, **ACROSS}
REANALYSED = {"small": {"skill": "HIGH"}, "large": {"skill": "HIGH"}, **ACROSS}


@pytest.fixture(autouse=True)
def stored(isolated):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def test_the_lock_still_holds_its_protocol():
    assert "matches its lock" in cli("validate").out
    assert not resbench.diff("protocols/rich.lock", PROTOCOL)
    assert [change.summary for change in resbench.diff("run", "protocols/rich.lock")] == ["threshold high: 0.75 → 0.5"]


def test_the_run_gives_the_same_labels_and_history():
    run, first = resbench.open_run("run"), results("run")
    assert run.labels == labels_of(first) == FIRST and run.standing == "amended"
    assert [labels_of(each) for each in run.results["reanalyses"] if each["cause"] == "analysis"] == [REANALYSED]
    assert run.results["amendments"] == first["amendments"] and len(first["amendments"]) == 2
    assert len(list(run.rows())) == 16


def test_a_later_version_verifies_it_as_it_is():
    assert resbench.verify("run").standing == "amended"


def test_it_verifies_in_full_once_its_reports_are_rebuilt():
    cli("report", "run")
    assert resbench.verify("run").unchecked == []


def test_the_same_command_sends_nothing_and_the_log_still_counts(server):
    cli("execute", PROTOCOL, "--out", "run")
    assert not server.log
    shutil.rmtree("run")
    assert resbench.execute(PROTOCOL, out=Path("again"), yes=True).standing == "replication"
