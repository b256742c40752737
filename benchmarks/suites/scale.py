"""How time and memory grow with the number of cells, on the simulated provider."""

import csv
import shutil
import signal
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

from benchmarks.bench import RESBENCH, Bench, Timing, require, summarise
from benchmarks.study import CONDITIONS, TEMPLATES, require_complete, write_study
from benchmarks.tables import TARGET_COLUMNS, at_least, at_most, print_table, time_and_memory

SIZES = [10_000, 100_000, 1_000_000]
MEGABYTES = {100_000: 300, 1_000_000: 1_500}
# Growth counts as linear while the time per cell rises by no more than this from one size to the next.
LINEAR = 1.25
SPEEDUP_AT_A_MILLION = {"validate": 3, "execute": 3, "report": 5, "verify": 5, "export": 5}


def kill_midway(bench: Bench, command: list, folder: Path, records: Path, full_bytes: int) -> None:
    env = bench.environment(folder / "state")
    silent = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=folder, env=env, stdin=silent, stdout=silent, stderr=silent) as process:
        while process.poll() is None and not (records.exists() and records.stat().st_size >= full_bytes / 2):
            time.sleep(0.001)
        process.kill()
    require(process.returncode == -signal.SIGKILL, f"the run to be killed exited {process.returncode} first")
    done = records.stat().st_size / full_bytes
    require(done < 0.75, f"the run was {done:.0%} done when it was killed; use a larger size")


def count_rows(table: Path) -> int:
    with table.open(newline="", encoding="utf-8") as file:
        return sum(1 for _ in csv.DictReader(file))


def time_commands(bench: Bench, folder: Path, cells: int) -> dict[str, Timing]:
    study = write_study(folder / "study", cells // len(CONDITIONS))
    run, table = folder / "run", folder / "cells.csv"
    execute = [RESBENCH, "execute", study.protocol, "--model", "simulated/random", "--yes", "--out", run]

    timings = {"validate": bench.time([RESBENCH, "validate", study.protocol], folder)}
    timings["execute"] = bench.time(execute, folder)
    require_complete(run, cells)

    full_bytes = (run / "records.jsonl").stat().st_size
    shutil.rmtree(run)
    kill_midway(bench, execute, folder, run / "records.jsonl", full_bytes)
    timings["resume"] = bench.time(execute, folder)
    require_complete(run, cells)

    (run / "report.html").unlink()
    timings["report"] = bench.time([RESBENCH, "report", run], folder)
    require((run / "report.html").exists(), "report wrote no report.html")
    timings["verify"] = bench.time([RESBENCH, "verify", run], folder)
    timings["export"] = bench.time([RESBENCH, "export", run, "--to", table], folder)
    require(count_rows(table) == cells, f"export did not write {cells:,} rows")
    table.unlink()
    shutil.rmtree(run)

    changed = shutil.copytree(study.folder, folder / "changed")
    (changed / "decision.j2").write_text(TEMPLATES["decision"].replace("Codes:", "Choices:"))
    diff = [RESBENCH, "diff", study.protocol, changed / study.protocol.name]
    timings["diff"] = bench.time(diff, folder, prints="Choices")
    return timings


def time_baseline(bench: Bench, folder: Path, cells: int) -> dict[str, Timing]:
    study = write_study(folder / "study", cells // len(CONDITIONS))
    commands = {
        "validate": [study.protocol],
        "execute": [study.protocol, "--model", "simulated/random", "--yes", "--out", "run"],
        "report": ["run"],
        "verify": ["run"],
        "export": ["run", "--to", "cells.csv"],
    }
    env = {"PYTHONPATH": str(bench.baseline)}
    resbench = [sys.executable, "-m", "resbench"]
    bench.time([*resbench, "--version"], folder, env, prints="0.1.0")
    timings = {name: bench.time([*resbench, name, *words], folder, env) for name, words in commands.items()}
    require_complete(folder / "run", cells)
    return timings


def print_speedups(bench: Bench, cells: int, timings: dict[str, Timing]) -> None:
    with bench.scratch() as folder:
        before = time_baseline(bench, folder, cells)
    rows = []
    for name, timing in before.items():
        target = SPEEDUP_AT_A_MILLION[name] if cells == 1_000_000 else None
        speedup = timing.seconds / timings[name].seconds
        rows.append(at_least(f"{name}: 0.1.0 ({timing.seconds:.1f} s) ÷ this", speedup, target))
    print_table(TARGET_COLUMNS, rows)


def targets(by_size: dict[int, dict[str, Timing]]) -> list[list[str]]:
    rows = []
    for small, large in pairwise(by_size):
        for name, timing in by_size[large].items():
            growth = (timing.seconds / large) / (by_size[small][name].seconds / small)
            rows.append(at_most(f"{name}: time per cell at {large:,} ÷ at {small:,}", growth, LINEAR))
    for cells, limit in MEGABYTES.items():
        if cells in by_size:
            name, timing = max(by_size[cells].items(), key=lambda item: item[1].megabytes)
            rows.append(at_most(f"most memory at {cells:,} ({name}) ÷ {limit:,} MB", timing.megabytes / limit, 1))
    return rows


def run(bench: Bench) -> None:
    print("\n## Scale\n\nTwo-turn cells on `simulated/random`. Resume finishes a run that was killed halfway.")
    by_size = {}
    for cells in bench.sizes or SIZES:
        rounds = []
        for _ in range(bench.repeats or 1):
            with bench.scratch() as folder:
                rounds.append(time_commands(bench, folder, cells))
        by_size[cells] = summarise(rounds)
        rows = [
            [name, *time_and_memory(timing), f"{timing.seconds / cells * 1e6:,.0f} µs"]
            for name, timing in by_size[cells].items()
        ]
        print_table([f"{cells:,} cells", "Time", "Peak memory", "Per cell"], rows)
        if bench.baseline:
            print_speedups(bench, cells, by_size[cells])
    if rows := targets(by_size):
        print_table(TARGET_COLUMNS, rows)
