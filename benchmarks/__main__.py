"""Time resbench's commands and Python API, and print Markdown tables with each target."""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import isolation, machine
from benchmarks.bench import REPOSITORY, Bench, BenchmarkError
from benchmarks.study import CALLS_PER_SCENARIO
from benchmarks.suites import interactive, latency, length, memory, scale, startup, throughput

OFFLINE_SUITES = {
    "startup": startup,
    "throughput": throughput,
    "latency": latency,
    "length": length,
    "interactive": interactive,
    "memory": memory,
    "scale": scale,
}
SUITES = [*OFFLINE_SUITES, "local"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--sizes", nargs="+", type=int, metavar="N", help="calls, or cells for scale and memory")
    parser.add_argument(
        "--repeats", type=int, metavar="N", help="runs behind each median (default: 5; scale and memory: 1)"
    )
    parser.add_argument("--no-peers", action="store_true", help="skip Inspect AI and promptfoo, even if on PATH")
    parser.add_argument(
        "--baseline", type=Path, metavar="DIR", help="a checkout of 0.1.0, to time beside this in scale"
    )
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"no suite {unknown[0]!r}; choose from {', '.join(SUITES)}")
    if any(size <= 0 or size % CALLS_PER_SCENARIO for size in arguments.sizes or []):
        parser.error(f"each size must be a positive multiple of {CALLS_PER_SCENARIO}")
    if arguments.repeats is not None and arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if arguments.baseline and not (arguments.baseline / "resbench").is_dir():
        parser.error("--baseline must be a folder that holds the package resbench")
    arguments.suites = arguments.suites or SUITES
    return arguments


def run_offline_suites(arguments: argparse.Namespace) -> bool:
    succeeded = True
    with tempfile.TemporaryDirectory(prefix="resbench-benchmark-") as folder:
        sizes = sorted(set(arguments.sizes or []))
        baseline = arguments.baseline and arguments.baseline.resolve()
        bench = Bench(Path(folder), sizes, arguments.repeats, not arguments.no_peers, baseline)
        print(machine.describe(bench))
        for name in arguments.suites:
            if name in OFFLINE_SUITES:
                try:
                    OFFLINE_SUITES[name].run(bench)
                except BenchmarkError as error:
                    print(f"\nSuite {name} failed: {error}", file=sys.stderr)
                    succeeded = False
    return succeeded


def run_local_suite() -> bool:
    print("\n## Local models\n")
    if not all(map(importlib.util.find_spec, ["torch", "transformers"])):
        print("Skipped: the extra `local` is not installed.")
        return True
    return subprocess.run([sys.executable, "-m", "benchmarks.local_model"], cwd=REPOSITORY).returncode == 0


def main() -> bool:
    sys.stdout.reconfigure(line_buffering=True)
    arguments = parse_arguments()
    if arguments.in_namespace:
        isolation.raise_loopback()
        return run_offline_suites(arguments)
    if isolation.available():
        again = [*isolation.UNSHARE, sys.executable, "-m", "benchmarks", "--in-namespace", *sys.argv[1:]]
        succeeded = subprocess.run(again).returncode == 0
    else:
        succeeded = run_offline_suites(arguments)
    # Outside the namespace, because its first run downloads a model.
    if "local" in arguments.suites:
        succeeded &= run_local_suite()
    return succeeded


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
