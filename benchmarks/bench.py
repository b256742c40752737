"""Runs one whole process in a clean environment and measures it."""

import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent
RESBENCH = shutil.which("resbench", path=Path(sys.executable).parent) or "resbench"
Command = Sequence[str | Path | int]


class BenchmarkError(Exception):
    """A run failed or did not do its work, so its time means nothing."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    calls: int = 0


@dataclass(frozen=True)
class Bench:
    folder: Path
    sizes: list[int]
    repeats: int | None
    with_peers: bool
    baseline: Path | None = None

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            yield Path(folder)

    def environment(self, state: Path) -> dict[str, str]:
        """The user's environment without their keys, endpoints, proxies and tool settings."""
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("OPENAI_", "RESBENCH_", "INSPECT_", "PROMPTFOO_"))
            and not name.upper().endswith(("_PROXY", "_API_KEY"))
            and name != "PYTHONDONTWRITEBYTECODE"
        }
        return inherited | {
            "XDG_STATE_HOME": str(state),
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "XDG_DATA_HOME": str(self.folder / "data"),
        }

    def time(self, command: Command, cwd: Path, env: Mapping[str, str] | None = None, prints: str = "") -> Timing:
        """Time a command that must exit 0, and whose output must hold `prints`."""
        words = [str(word) for word in command]
        print(f"  {shlex.join(words)}", file=sys.stderr)
        # State starts empty, so that no run gains from what an earlier one learned.
        with self.scratch() as scratch:
            result, log = scratch / "result", scratch / "log"
            with log.open("w") as output:
                stopwatch = subprocess.run(
                    [sys.executable, "-I", "-S", HERE / "stopwatch.py", result, *words],
                    cwd=cwd,
                    env=self.environment(scratch / "state") | dict(env or {}),
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
            printed = log.read_text(errors="replace")
            require(stopwatch.returncode == 0, f"{words[0]} did not start:\n{printed[-2000:]}")
            status, seconds, peak_bytes = result.read_text().split()
        require(status == "0", f"`{shlex.join(words)}` exited {status}:\n{printed[-2000:]}")
        require(prints in printed, f"`{shlex.join(words)}` did not print {prints!r}:\n{printed[-2000:]}")
        return Timing(float(seconds), int(peak_bytes) / 1e6)

    def medians(self, trials: Mapping[str, Callable[[], Timing]]) -> dict[str, Timing]:
        """Trials take turns, so that a slow spell of the machine falls on all of them."""
        rounds = [{name: trial() for name, trial in trials.items()} for _ in range(self.repeats or 5)]
        return summarise(rounds)


def summarise(rounds: Sequence[Mapping[str, Timing]]) -> dict[str, Timing]:
    return {
        name: Timing(
            statistics.median(timings[name].seconds for timings in rounds),
            max(timings[name].megabytes for timings in rounds),
            max(timings[name].calls for timings in rounds),
        )
        for name in rounds[0]
    }


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise BenchmarkError(complaint)
