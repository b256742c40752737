"""The hardware, versions and method behind the figures."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from benchmarks import isolation
from benchmarks.bench import Bench


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return name[1] if name else platform.machine()


def describe(bench: Bench) -> str:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    packages = ", ".join(f"{name} {version(name)}" for name in ["resbench", "openai", "aiohttp"])
    network = "loopback only" if isolation.only_loopback() else "not isolated"
    return (
        "# Benchmarks\n\n"
        f"- {processor()}, {cores} cores, {memory:.0f} GiB, {platform.system()} {platform.release()}\n"
        f"- Python {platform.python_version()}, {packages}\n"
        f"- Network: {network}\n"
        f"- Time is whole-process wall time, the median of {bench.repeats or '5 (scale and memory: 1)'}. "
        "Memory is the peak resident size, with that of any workers."
    )
