"""Peak memory where replies or prompts are long."""

from pathlib import Path

from benchmarks.bench import RESBENCH, Bench
from benchmarks.endpoint import Endpoint, serving
from benchmarks.study import require_complete
from benchmarks.tables import TARGET_COLUMNS, at_most, print_table, time_and_memory
from benchmarks.workloads import write_long_prompts, write_long_replies

CELLS = 100_000
MEGABYTES = 300


def measure(endpoint: Endpoint, title: str, protocol: Path, cells: int, calls: int) -> list[str]:
    """Prints the table of one workload, and gives the row of its target."""
    bench = endpoint.bench
    with bench.scratch() as folder:
        timings = {"execute": endpoint.time([RESBENCH, "execute", protocol, "--out", "run", "--yes"], folder, calls)}
        require_complete(folder / "run", cells)
        timings["report"] = bench.time([RESBENCH, "report", "run"], folder)
        timings["verify"] = bench.time([RESBENCH, "verify", "run"], folder)
        timings["export"] = bench.time([RESBENCH, "export", "run", "--to", "cells.csv"], folder)
    print_table([title, "Time", "Peak memory"], [[name, *time_and_memory(each)] for name, each in timings.items()])
    peak = max(timing.megabytes for timing in timings.values())
    return at_most(f"{title}: most memory ÷ {MEGABYTES} MB", peak / MEGABYTES, 1)


def run(bench: Bench) -> None:
    print("\n## Long texts\n\nOne-turn cells, against the loopback server.")
    cells = bench.sizes[0] if bench.sizes else CELLS
    retried = max(cells // 4, 1)
    long = max(cells // 200, 1) * 4
    rows = []
    with serving(bench) as endpoint, bench.scratch() as folder:
        protocol = write_long_replies(folder / "replies", cells, retried=False)
        rows.append(measure(endpoint, f"{cells:,} replies of 4 KB", protocol, cells, cells))
        protocol = write_long_replies(folder / "retried", retried, retried=True)
        rows.append(measure(endpoint, f"{retried:,} such cells, each retried twice", protocol, retried, 3 * retried))
        protocol = write_long_prompts(folder / "prompts", long)
        rows.append(measure(endpoint, f"{long:,} prompts of 100 KB", protocol, long, long))
    print_table(TARGET_COLUMNS, rows)
