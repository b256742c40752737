"""A lock, run log and runs as format 2 first wrote them. Every later version must open them whole.

The reports are not stored, since their wording is free to change.
"""

import shutil

import pytest

import resbench
from resbench.report.results import labels_of
from tests.support.product import ROOT, cli, records, results
from tests.trail.make_stored import PROTOCOL, STORED, respond

FIRST = {"claude": {"care": "LOOKS"}}


@pytest.fixture(autouse=True)
def stored(isolated):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def test_the_lock_still_holds_its_protocol_and_its_timestamps():
    assert "matches its lock" in cli("validate", PROTOCOL).out
    assert not resbench.verify("study.lock", trust="service-root.pem").unchecked
    assert [change.summary for change in resbench.diff("run", "study.lock")] == ["threshold most: 0.75 → 0.9"]


def test_the_run_gives_the_same_labels_and_history():
    first = results("run")
    cli("report", "run")
    now = results("run")
    assert labels_of(now) == labels_of(first) == FIRST and now["standing"] == first["standing"] == "amended"
    assert labels_of(now["reanalyses"][0]) == {"claude": {"care": "GUESSES"}}
    for key in ("amendments", "hypotheses", "usage"):
        assert now[key] == first[key]
    for name in ("looks", "bids"):
        assert now["models"]["claude"]["metrics"][name]["value"] == first["models"]["claude"]["metrics"][name]["value"]
    assert "The freeze came first" in cli("verify", "run", "--trust", "service-root.pem").out
    assert resbench.open_run("run").export("rounds.csv", rounds=True) == 16


def test_the_shards_merge():
    merged = resbench.merge(["shard-1", "shard-2"], "again")
    assert (merged.labels, resbench.verify("again").standing) == (FIRST, "preregistered")


def test_the_paused_run_resumes_and_draws_nothing_twice(server, monkeypatch):
    server.responder = respond
    for name, value in server.env("anthropic").items():
        monkeypatch.setenv(name, value)
    assert results("paused")["status"] == "incomplete" and results("paused")["progress"]["finished"]
    assert resbench.execute(PROTOCOL, out="paused", yes=True).labels == FIRST
    replied = [sum(record["status"] == "replied" for record in records(run)) for run in ("paused", "run")]
    assert replied[0] == replied[1]
    cli("verify", "paused")


@pytest.mark.parametrize("lock", sorted((ROOT / "protocols").glob("*.lock")), ids=lambda path: path.stem)
def test_a_shipped_protocol_matches_its_lock(lock):
    assert resbench.load(lock.with_suffix(".yaml")).is_frozen
