"""Calls with no latency, where a framework's own cost is all that there is to see."""

import sys
from functools import partial

from benchmarks.bench import HERE, RESBENCH, Bench, Command, Timing
from benchmarks.contenders.peers import Peer, ready_peers
from benchmarks.endpoint import Endpoint, serving
from benchmarks.study import CALLS_PER_SCENARIO, MODEL, Study, require_complete, write_jsonl, write_study
from benchmarks.tables import TARGET_COLUMNS, at_least, at_most, print_table, time_and_memory

SIZES = [4_000, 40_000]
CONCURRENCY = 64
SHARE_OF_BARE_LOOP = {4_000: 0.5, 40_000: 0.33}
SPEEDUP = {(4_000, "Inspect AI"): 16, (4_000, "promptfoo"): 7}
CLI, API, BARE = "resbench", "resbench, Python API", "bare SDK loop"


def time_resbench(endpoint: Endpoint, study: Study, command: Command) -> Timing:
    with endpoint.bench.scratch() as folder:
        timing = endpoint.time(command, folder, study.calls)
        require_complete(folder / "run", study.cells)
    return timing


def trials(endpoint: Endpoint, study: Study, peers: list[Peer]) -> dict:
    cli = [RESBENCH, "execute", study.protocol, "--out", "run", "--concurrency", CONCURRENCY, "--yes"]
    api = f"import resbench; resbench.execute({str(study.protocol)!r}, out='run', concurrency={CONCURRENCY}, yes=True)"
    write_jsonl(study.folder / "conversations.jsonl", study.conversations())
    bare = [sys.executable, HERE / "contenders" / "bare_loop.py", "conversations.jsonl", MODEL, CONCURRENCY]
    return {
        CLI: partial(time_resbench, endpoint, study, cli),
        API: partial(time_resbench, endpoint, study, [sys.executable, "-c", api]),
        BARE: partial(endpoint.time, bare, study.folder, study.calls),
    } | {peer.name: partial(peer.time, endpoint, study, CONCURRENCY) for peer in peers}


def print_results(calls: int, timings: dict[str, Timing], peers: list[Peer]) -> None:
    print(f"\n### {calls:,} calls")
    rows = [[name, *time_and_memory(timing), f"{timing.calls:,}"] for name, timing in timings.items()]
    print_table(["Contender", "Time", "Peak memory", "Calls, with probes"], rows)
    seconds = {name: timing.seconds for name, timing in timings.items()}
    share = SHARE_OF_BARE_LOOP.get(calls)
    targets = [at_most(f"{name} ÷ {BARE}", seconds[name] / seconds[BARE], share) for name in [CLI, API]]
    targets += [
        at_least(f"{peer.name} ÷ {CLI}", seconds[peer.name] / seconds[CLI], SPEEDUP.get((calls, peer.name)))
        for peer in peers
    ]
    print_table(TARGET_COLUMNS, targets)


def run(bench: Bench) -> None:
    print(f"\n## Throughput\n\nTwo-turn conversations, no latency, {CONCURRENCY} at once.")
    sizes = bench.sizes or SIZES
    with serving(bench) as endpoint, bench.scratch() as folder:
        installed = ready_peers(endpoint)
        for warm_up in trials(endpoint, write_study(folder / "warm-up", 1), []).values():
            warm_up()
        for calls in sizes:
            study = write_study(folder / str(calls), calls // CALLS_PER_SCENARIO)
            peers = installed if calls == sizes[0] else []
            print_results(calls, bench.medians(trials(endpoint, study, peers)), peers)
