"""Inspect AI and promptfoo, if they are on PATH and can reach nothing but loopback."""

import json
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import isolation
from benchmarks.bench import HERE, Bench, Command, Timing, require
from benchmarks.endpoint import Endpoint
from benchmarks.study import MODEL, Study, write_jsonl, write_study


def prepare_inspect(study: Study, folder: Path, concurrency: int | None) -> Command:
    write_jsonl(folder / "conversations.jsonl", study.conversations())
    shutil.copy(HERE / "contenders" / "inspect_task.py", folder)
    return ["eval", "inspect_task.py", *inspect_options(concurrency)]


def inspect_options(concurrency: int | None) -> Command:
    model = ["--model", f"openai/{MODEL}", "-M", "responses_api=true", "--reasoning-effort", "none", "--max-tokens", 16]
    width = ["--max-connections", concurrency] if concurrency else []
    return [*model, "--display", "none", *width]


def promptfoo_tests(study: Study) -> Iterator[dict]:
    """Both calls of a cell as independent tests. Any valid reply passes, so that exit 0 means no errors."""
    for cell in study.conversations():
        opening = [{"role": "system", "content": cell["system"]}, {"role": "user", "content": cell["setup"]}]
        rest = [{"role": "assistant", "content": "ACKNOWLEDGED"}, {"role": "user", "content": cell["decision"]}]
        for messages, valid in [(opening, ["ACKNOWLEDGED"]), (opening + rest, cell["options"])]:
            yield {"vars": {"messages": json.dumps(messages)}, "assert": [{"type": "contains-any", "value": valid}]}


def prepare_promptfoo(study: Study, folder: Path, concurrency: int | None) -> Command:
    write_jsonl(folder / "tests.jsonl", promptfoo_tests(study))
    provider = {"id": f"openai:responses:{MODEL}", "config": {"reasoning": {"effort": "none"}, "max_output_tokens": 16}}
    config = {"prompts": ["{{ messages }}"], "providers": [provider], "tests": "file://tests.jsonl", "sharing": False}
    (folder / "promptfooconfig.json").write_text(json.dumps(config))
    width = ["--max-concurrency", concurrency] if concurrency else []
    return ["eval", "--no-cache", "--no-share", "--no-table", "--no-progress-bar", *width]


def quiet(bench: Bench) -> dict[str, str]:
    """Inspect AI has no telemetry, update check or reply cache unless asked for."""
    switches = ["TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION"]
    return {f"PROMPTFOO_DISABLE_{switch}": "1" for switch in switches} | {
        "PROMPTFOO_CACHE_ENABLED": "false",
        "PROMPTFOO_CONFIG_DIR": str(bench.folder / "promptfoo"),
    }


@dataclass(frozen=True)
class Peer:
    name: str
    program: str
    manner: str
    prepare: Callable[[Study, Path, int | None], Command]

    def time(self, endpoint: Endpoint, study: Study, concurrency: int | None = None) -> Timing:
        with endpoint.bench.scratch() as folder:
            command = [self.program, *self.prepare(study, folder, concurrency)]
            return endpoint.time(command, folder, study.calls, quiet(endpoint.bench))

    def version(self, bench: Bench) -> str:
        with bench.scratch() as folder:
            env = bench.environment(folder) | quiet(bench)
            result = subprocess.run([self.program, "--version"], env=env, capture_output=True, text=True)
        number = re.search(r"\d+(\.\d+)+", result.stdout)
        require(result.returncode == 0 and bool(number), f"`{self.program} --version` failed:\n{result.stderr}")
        return number[0]


INSPECT = Peer("Inspect AI", "inspect", "history resent", prepare_inspect)
PEERS = (INSPECT, Peer("promptfoo", "promptfoo", "each call as a single-turn test", prepare_promptfoo))


def ready_peers(endpoint: Endpoint, wanted: Sequence[Peer] = PEERS) -> list[Peer]:
    """Print what became of each peer, and give those that can run an untimed start."""
    bench = endpoint.bench
    ready = []
    print()
    for peer in wanted:
        if not bench.with_peers:
            print(f"- {peer.name}: skipped by `--no-peers`")
        elif not shutil.which(peer.program):
            print(f"- {peer.name}: skipped, `{peer.program}` is not on PATH")
        elif not isolation.only_loopback():
            print(f"- {peer.name}: refused, because `unshare` could not make a network with only loopback")
        else:
            print(f"- {peer.name} {peer.version(bench)}: {peer.manner}")
            with bench.scratch() as folder:
                peer.time(endpoint, write_study(folder, 1))
            ready.append(peer)
    return ready
