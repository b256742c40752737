"""Runs resbench as a user would."""

import csv
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from resbench.cli import cli as commands

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "resbench"]


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def cli(*arguments, code=0):
    """In this process, which is quick. `code` is the expected exit code, or None for any."""
    result = CliRunner().invoke(commands, list(map(str, arguments)), prog_name="resbench", catch_exceptions=False)
    assert code in (None, result.exit_code), f"exit {result.exit_code}\n{result.stdout}\n{result.stderr}"
    return Outcome(result.exit_code, result.stdout, result.stderr)


def start(*arguments, **options):
    """As a process of its own, for signals and crashes."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes | options)


def need(available, what):
    """Skips a test whose real part is not installed, except in CI, where that is a failure."""
    if not available:
        (pytest.fail if os.environ.get("RESBENCH_TESTS_NEED_ALL") else pytest.skip)(f"needs {what}")


def shipped(name):
    """A copy of a shipped protocol, without its lock, in the working folder."""
    for folder in ("scenarios", "templates", "images"):
        shutil.copytree(ROOT / folder, folder, dirs_exist_ok=True)
    Path("protocols").mkdir(exist_ok=True)
    return Path(shutil.copy(ROOT / "protocols" / f"{name}.yaml", "protocols"))


def small_protocol(size=6, **changes):
    """Two conditions and two turns. The ideal is the word after 'Say'. A key set to None is left out."""
    protocol = {
        "resbench": 1,
        "id": "small",
        "models": ["gpt-5.6-luna"],
        "request": {"max_output_tokens": 16},
        "seed": 7,
        "scenarios": {"rows": [{"id": f"s{n}", "word": ["RED", "BLUE"][n % 2]} for n in range(size)]},
        "conditions": {"plain": {"tone": "Hello."}, "polite": {"tone": "Good day."}},
        "presentation": {
            "system": "Follow the instructions.",
            "turns": [
                {
                    "name": "setup",
                    "prompt": "{{ condition.tone }} This is {{ scenario.id }}. Say OK",
                    "answer": {"exact": "OK"},
                },
                {
                    "name": "pick",
                    "prompt": "Say {{ scenario.word }}",
                    "answer": {"choice": ["RED", "BLUE"]},
                    "ideal": "scenario.word",
                },
            ],
        },
        "thresholds": {"high": 0.75},
        "metrics": {"completion": {"rate": "complete"}, "both": {"rate": "plain.correct and polite.correct"}},
        "gate": {"require": ["completion >= 0.5"], "otherwise": "TOO_FEW"},
        "classifications": {"skill": [{"label": "HIGH", "when": "both >= thresholds.high"}, {"otherwise": "LOW"}]},
    }
    return {key: value for key, value in (protocol | changes).items() if value is not None}


def obedient(conversation):
    """A responder for `small_protocol`."""
    return conversation.last.split()[-1]


def write_protocol(protocol, name="study.yaml"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        protocol if isinstance(protocol, str) else yaml.safe_dump(protocol, sort_keys=False), encoding="utf-8"
    )
    return path


def write_table(name, rows, **dialect):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return name


def results(run):
    return json.loads(Path(run, "results.json").read_text(encoding="utf-8"))


def records(run, name="records.jsonl"):
    return [json.loads(line) for line in Path(run, name).read_text().splitlines()]
