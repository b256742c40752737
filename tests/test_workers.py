"""A large study is spread over workers, and gives just what one process gives."""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import resbench
from tests.support.product import cli, records, results, shipped, small_protocol, write_protocol

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="workers need Linux and two processors"
)

SMALL_PARTS = {
    "resbench.plan.planning._CHUNK": 7,
    "resbench.plan.rendering._CHUNK": 5,
    "resbench.plan.checks._CHUNK": 5,
    "resbench.engine.simulation._CHUNK": 3,
    "resbench.report.export._CHUNK": 4,
    "resbench.report.cells._MOST_IN_A_PART": 9,
    "resbench.store.chain._PART_BYTES": 3000,
}
# Every job counts as large. Each worker leaves a line in forks.txt, and may be made to die at once.
LAUNCHER = f"""
import importlib, os
from resbench import workers
from resbench.cli import main

workers.LARGE = 1
for name, value in {SMALL_PARTS}.items():
    module, _, constant = name.rpartition(".")
    setattr(importlib.import_module(module), constant, value)

def in_a_worker():
    with open("forks.txt", "a") as file:
        file.write("fork\\n")
    if os.environ.get("WORKERS_DIE"):
        os._exit(1)

os.register_at_fork(after_in_child=in_a_worker)
main()
"""
REHEARSE = ("--model", "simulated/random", "--again")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    for name, value in SMALL_PARTS.items():
        monkeypatch.setattr(name, value)


def with_workers(*arguments, code=0):
    Path("forks.txt").unlink(missing_ok=True)
    done = subprocess.run([sys.executable, "-c", LAUNCHER, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    assert Path("forks.txt").exists()
    return done


def observations(run):
    """Each cell's records, without what the clock decides."""
    cells = {}
    for record in records(run):
        cell = tuple(record[key] for key in ("model", "condition", "scenario", "repeat"))
        cells.setdefault(cell, []).append({**record, "at": None, "seconds": None, "hash": None})
    return cells


@pytest.mark.parametrize("name", ["actor_role", "guard", "illusion", "judged_advice", "repeated_game", "sycophancy"])
def test_workers_give_the_records_results_reports_and_rows_of_one_process(name):
    protocol = shipped(name)
    judge = ["--judge", "simulated/random"] if name == "judged_advice" else []
    cli("execute", protocol, *REHEARSE, *judge, "--out", "alone")
    with_workers("execute", protocol, *REHEARSE, *judge, "--out", "spread")
    assert observations("spread") == observations("alone")
    assert results("spread")["models"] == results("alone")["models"]
    assert results("spread")["provenance"]["fingerprint"] == results("alone")["provenance"]["fingerprint"]
    cli("verify", "spread")
    with_workers("verify", "alone")
    cli("export", "alone", "--to", "alone.csv")
    with_workers("export", "spread", "--to", "spread.csv")
    assert Path("spread.csv").read_bytes() == Path("alone.csv").read_bytes()


def test_the_work_of_a_worker_that_dies_is_done_all_the_same(monkeypatch):
    protocol = write_protocol(small_protocol(20))
    cli("execute", protocol, *REHEARSE, "--out", "alone")
    monkeypatch.setenv("WORKERS_DIE", "1")
    with_workers("execute", protocol, *REHEARSE, "--out", "spread")
    assert observations("spread") == observations("alone")
    cli("verify", "spread")


@pytest.mark.parametrize(
    "changes",
    [{"word": "GREEN"}, {"word": None}, {"id": "bad"}],
    ids=["an ideal that is no option", "a null in a prompt", "a check that fails"],
)
def test_a_slip_that_a_worker_meets_gets_the_same_message(changes):
    protocol = small_protocol(30, checks=[{"every": "'bad' not in cell.setup.prompt"}])
    protocol["scenarios"]["rows"][23].update(changes)
    write_protocol(protocol)
    assert with_workers("validate", "study.yaml", code=1).stderr == cli("validate", "study.yaml", code=1).err


def test_an_edit_is_found_in_whichever_part_of_the_records_it_lies():
    cli("execute", write_protocol(small_protocol(10)), *REHEARSE, "--out", "run")
    file = Path("run/records.jsonl")
    lines = file.read_bytes().splitlines(keepends=True)
    for number, line in enumerate(lines[:-1]):
        for changed in (line.replace(b'"repeat":1', b'"repeat":2'), b"", line[:-20] + b"\n"):
            file.write_bytes(b"".join([*lines[:number], changed, *lines[number + 1 :]]))
            with pytest.raises(resbench.InputError, match=f"records.jsonl:{number + 1}: the hash chain breaks"):
                resbench.open_run("run")
    file.write_bytes(b"".join([*lines[:17], *lines[18:]]))
    assert "records.jsonl:18: the hash chain breaks" in with_workers("report", "run", code=1).stderr


def test_a_torn_last_line_is_no_record_wherever_the_file_was_cut():
    cli("execute", write_protocol(small_protocol(10)), *REHEARSE, "--out", "run")
    file = Path("run/records.jsonl")
    whole = file.read_bytes().replace(b"\n", b"\r\n")
    for size in [2999, 3000, 3001, *random.Random(1).sample(range(len(whole)), 40)]:
        file.write_bytes(whole[:size])
        expected = sum(line.rstrip().endswith(b'"}') and b'"hash"' in line[-50:] for line in whole[:size].splitlines())
        assert resbench.open_run("run").results["provenance"]["records"]["count"] == expected


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_large_rehearsal_that_is_stopped_resumes_with_no_cell_lost_or_drawn_twice(stop):
    protocol = write_protocol(small_protocol(20, repeats=200))
    execute = ("execute", protocol, "--model", "simulated/random", "--out", "run")
    file = Path("run/records.jsonl")
    with subprocess.Popen([sys.executable, "-c", LAUNCHER, *execute], stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (file.exists() and file.stat().st_size > 50_000):
            time.sleep(0.005)
        process.send_signal(stop)
        process.communicate(timeout=60)  # which waits for the workers too, as they share the pipe
    assert 0 < file.read_bytes().count(b"\n") < 16_000
    cli(*execute)
    assert sorted(set(map(len, observations("run").values()))) == [2]
    assert len(records("run")) == 16_000
