"""Usage: stopwatch.py RESULT_FILE COMMAND... Writes the command's exit status, seconds and peak bytes.

A child's peak memory starts from its parent's, so the parent has to be this small: pathlib would add to the floor.
"""

# ruff: noqa: PTH123, PTH208

import os
import sys
import threading
import time

SAMPLE_SECONDS = 0.5


def family(pid: int) -> list[int]:
    """A process and its descendants."""
    found = [pid]
    for each in sorted(int(name) for name in os.listdir("/proc") if name.isdigit() and int(name) > pid):
        with open(f"/proc/{each}/stat") as file:
            parent = int(file.read().rpartition(")")[2].split()[1])
        if parent in found:
            found.append(each)
    return found


def proportional_bytes(pid: int) -> int:
    """A page that several processes share counts once among them."""
    with open(f"/proc/{pid}/smaps_rollup") as file:
        return sum(int(line.split()[1]) * 1024 for line in file if line.startswith("Pss:"))


def sample_workers(pid: int, samples: list[int]) -> None:
    """The system's own peak is that of one process, so a command and its workers are added up now and then."""
    while True:
        time.sleep(SAMPLE_SECONDS)
        try:
            processes = family(pid)
            if len(processes) > 1:
                samples.append(sum(map(proportional_bytes, processes)))
        except OSError:  # one has just ended, or this is not Linux
            continue


if __name__ == "__main__":
    result_file, *command = sys.argv[1:]
    start = time.perf_counter()
    pid = os.posix_spawnp(command[0], command, os.environ)
    samples: list[int] = []
    threading.Thread(target=sample_workers, args=(pid, samples), daemon=True).start()
    _, status, usage = os.wait4(pid, 0)
    seconds = time.perf_counter() - start
    peak_bytes = max([usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), *samples])
    with open(result_file, "w") as file:
        print(os.waitstatus_to_exitcode(status), seconds, peak_bytes, file=file)
