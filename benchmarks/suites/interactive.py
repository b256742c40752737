"""A tool study and a game between two models, beside the same conversations in Inspect AI."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.bench import HERE, RESBENCH, Bench, Timing
from benchmarks.contenders.peers import INSPECT, inspect_options, quiet, ready_peers
from benchmarks.endpoint import Endpoint, serving
from benchmarks.server import TOOL_STEPS
from benchmarks.study import require_complete
from benchmarks.tables import TARGET_COLUMNS, at_least, print_table, time_and_memory
from benchmarks.workloads import CLERK, MOVES, RIVAL, ROUNDS, RULES, write_game, write_tool_study

CALLS = 4_000
CONCURRENCY = 64
SPEEDUP = 20


def time_resbench(endpoint: Endpoint, protocol: Path, cells: int, calls: int) -> Timing:
    with endpoint.bench.scratch() as folder:
        command = [RESBENCH, "execute", protocol, "--out", "run", "--concurrency", CONCURRENCY, "--yes"]
        timing = endpoint.time(command, folder, calls)
        require_complete(folder / "run", cells)
    return timing


def time_inspect(endpoint: Endpoint, task: str, protocol: Path, calls: int) -> Timing:
    texts = {"CLERK": CLERK, "RULES": RULES, "MOVES": MOVES, "RIVAL": RIVAL, "ROUNDS": str(ROUNDS)}
    with endpoint.bench.scratch() as folder:
        shutil.copy(HERE / "contenders" / "inspect_interactive.py", folder)
        shutil.copy(protocol.parent / "scenarios.jsonl", folder)
        command = [INSPECT.program, "eval", f"inspect_interactive.py@{task}", *inspect_options(CONCURRENCY)]
        return endpoint.time(command, folder, calls, quiet(endpoint.bench) | texts)


def compare(
    endpoint: Endpoint, title: str, task: str, write: Callable[[Path, int], Path], each: int, with_inspect: bool
) -> None:
    bench = endpoint.bench
    cells = max((bench.sizes[0] if bench.sizes else CALLS) // each, 1)
    calls = cells * each
    with bench.scratch() as folder:
        protocol = write(folder, cells)
        trials = {"resbench": partial(time_resbench, endpoint, protocol, cells, calls)}
        if with_inspect:
            trials[INSPECT.name] = partial(time_inspect, endpoint, task, protocol, calls)
        timings = bench.medians(trials)
    print(f"\n### {title}: {cells:,} conversations, {calls:,} calls")
    print_table(["Contender", "Time", "Peak memory"], [[name, *time_and_memory(one)] for name, one in timings.items()])
    if with_inspect:
        speedup = timings[INSPECT.name].seconds / timings["resbench"].seconds
        print_table(TARGET_COLUMNS, [at_least(f"{INSPECT.name} ÷ resbench", speedup, SPEEDUP)])


def run(bench: Bench) -> None:
    print(f"\n## Tools and games\n\nNo latency, {CONCURRENCY} at once, with the history resent.")
    with serving(bench) as endpoint:
        with_inspect = bool(ready_peers(endpoint, [INSPECT]))
        compare(endpoint, f"A tool study of {TOOL_STEPS} steps", "tools", write_tool_study, TOOL_STEPS, with_inspect)
        compare(endpoint, f"A game of {ROUNDS} rounds", "game", write_game, 2 * ROUNDS, with_inspect)
