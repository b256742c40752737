"""The same number of calls in short conversations and in long ones."""

from functools import partial
from pathlib import Path

from benchmarks.bench import RESBENCH, Bench, Timing
from benchmarks.endpoint import Endpoint, serving
from benchmarks.study import require_complete
from benchmarks.tables import TARGET_COLUMNS, at_most, print_table, time_and_memory
from benchmarks.workloads import write_long_study

CALLS = 4_000
SHORT, LONG = 10, 100
TARGETS = {"validate": 2, "execute": 2, "disk": 1.3}


def time_execute(endpoint: Endpoint, protocol: Path, cells: int, turns: int, disk: dict[int, int]) -> Timing:
    with endpoint.bench.scratch() as folder:
        timing = endpoint.time([RESBENCH, "execute", protocol, "--out", "run", "--yes"], folder, cells * turns)
        require_complete(folder / "run", cells)
        disk[turns] = sum(path.stat().st_size for path in (folder / "run").rglob("*") if path.is_file())
    return timing


def run(bench: Bench) -> None:
    calls = max(bench.sizes[0] // LONG, 1) * LONG if bench.sizes else CALLS
    print(f"\n## Long conversations\n\n{calls:,} calls with no latency, and with the history resent.")
    disk: dict[int, int] = {}
    trials = {}
    with serving(bench) as endpoint, bench.scratch() as folder:
        for turns in (SHORT, LONG):
            protocol = write_long_study(folder / str(turns), calls // turns, turns)
            trials[f"validate, {turns} turns"] = partial(bench.time, [RESBENCH, "validate", protocol], folder)
            trials[f"execute, {turns} turns"] = partial(time_execute, endpoint, protocol, calls // turns, turns, disk)
        timings = bench.medians(trials)
    print_table(["Command", "Time", "Peak memory"], [[name, *time_and_memory(each)] for name, each in timings.items()])
    rows = []
    for name in ("validate", "execute"):
        ratio = timings[f"{name}, {LONG} turns"].seconds / timings[f"{name}, {SHORT} turns"].seconds
        rows.append(at_most(f"{name}: {LONG} turns ÷ {SHORT}", ratio, TARGETS[name]))
    sizes = f"{disk[LONG] / 1e6:.1f} MB ÷ {disk[SHORT] / 1e6:.1f} MB"
    rows.append(at_most(f"disk: {sizes}", disk[LONG] / disk[SHORT], TARGETS["disk"]))
    print_table(TARGET_COLUMNS, rows)
