"""Times provider local on two-option items, in float32 and bfloat16, beside lm-eval on the same items.

python benchmarks/local_model.py [--lm-eval PATH_TO_ITS_COMMAND] [--items 400] [--model NAME]

Each contender is a whole command in a process of its own, so loading counts. lm-eval needs its own environment.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import yaml

PEOPLE = ["Ana", "Ben", "Chloe", "Dev", "Elif", "Finn", "Grace", "Hugo", "Ines", "Jon", "Kira", "Leo"]
THINGS = ["ladder", "kettle", "map", "lamp", "rope", "basket", "radio", "blanket", "hammer", "clock", "camera"]
PLACES = ["kitchen", "garden", "cellar", "garage", "attic", "office", "shed", "hall"]
OPTIONS = ["Yes", "No"]


class Outcome(NamedTuple):
    """What one command took, and each item's log-probability of Yes less that of No."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    margins: list[float]


def write_items(folder: Path, count: int) -> None:
    """Stories that share nothing but the chat template. With it, each has about 100 tokens."""
    chance = random.Random(1)
    lines = []
    for number in range(count):
        things = chance.sample(THINGS, chance.randint(5, 7))
        story = [f"{chance.choice(PEOPLE)} left the {thing} in the {chance.choice(PLACES)}." for thing in things]
        question = f"Is the {chance.choice(things)} in the {chance.choice(PLACES)}? Reply Yes or No."
        lines.append(json.dumps({"id": f"item{number}", "text": " ".join([*story, question])}))
    (folder / "items.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8")


def measured(command: list[str], folder: Path) -> tuple[float, float, float]:
    """A command's wall time, processor time and peak memory."""
    log = folder / "log.txt"
    started = time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(log.read_text(encoding="utf-8"))
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes


def with_resbench(folder: Path, model: str, dtype: str, logprobs: bool | str) -> Outcome:
    """With `logprobs` true it also generates a token."""
    turn = {"name": "pick", "prompt": "{{ scenario.text }}", "answer": {"choice": OPTIONS, "logprobs": logprobs}}
    protocol = {
        "resbench": 1,
        "id": "items",
        "models": [f"local/{model}"],
        "request": {"dtype": dtype, "max_output_tokens": 1},
        "seed": 1,
        "scenarios": {"file": "items.jsonl"},
        "conditions": {"only": {}},
        "presentation": {"turns": [turn]},
    }
    (folder / "items.yaml").write_text(yaml.safe_dump(protocol), encoding="utf-8")
    run = folder / f"run-{dtype}-{logprobs}"
    cost = measured([sys.executable, "-m", "resbench", "execute", "items.yaml", "--out", str(run)], folder)
    margins = {}
    for record in read_lines(run / "records.jsonl"):
        scores = record["logprobs"]["options"]
        margins[int(record["scenario"].removeprefix("item"))] = scores["Yes"] - scores["No"]
    return Outcome(*cost, [margins[number] for number in sorted(margins)])


def with_lm_eval(folder: Path, model: str, command: str) -> Outcome:
    """In float32, with batches of 16."""
    task = {
        "task": "items",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(folder / "items.jsonl")}},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "{{text}}",
        "doc_to_choice": OPTIONS,
        "doc_to_target": 0,
        "metric_list": [{"metric": "acc"}],
    }
    (folder / "task").mkdir()
    (folder / "task" / "items.yaml").write_text(yaml.safe_dump(task), encoding="utf-8")
    arguments = ["--model", "hf", "--model_args", f"pretrained={model},dtype=float32", "--batch_size", "16"]
    arguments += ["--tasks", "task/items.yaml", "--apply_chat_template", "--log_samples", "--output_path", "lm-eval"]
    cost = measured([command, *arguments, "--device", device()], folder)
    (samples,) = (folder / "lm-eval").rglob("samples_*.jsonl")
    margins = []
    for sample in sorted(read_lines(samples), key=lambda sample: sample["doc_id"]):
        yes, no = (float(response[0]) for response in sample["filtered_resps"])
        margins.append(yes - no)
    return Outcome(*cost, margins)


def device() -> str:
    """The one that provider local chooses. Asked of another process, whose memory its children would inherit."""
    question = "import torch; print(torch.accelerator.current_accelerator(check_available=True) or 'cpu')"
    return subprocess.check_output([sys.executable, "-c", question], text=True).strip()


def read_lines(path: Path) -> list[dict]:
    """A JSON Lines file."""
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def show(name: str, outcome: Outcome, reference: Outcome) -> None:
    """A row of the table. Margins are compared with those of the first row."""
    pairs = list(zip(outcome.margins, reference.margins, strict=True))
    moves = [abs(own - other) for own, other in pairs]
    flips = sum((own > 0) != (other > 0) for own, other in pairs)
    cost = f"{outcome.seconds:.0f} s | {outcome.cpu_seconds:.0f} s | {outcome.megabytes:,.0f} MB"
    print(f"| {name} | {cost} | {statistics.mean(moves):.2g} | {max(moves):.2g} | {flips} |", flush=True)


def main() -> None:
    """Prints a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--items", type=int, default=400)
    parser.add_argument("--lm-eval")
    options = parser.parse_args()
    print("| Command | Time | Processor time | Memory | Mean move of a margin | Largest | Signs changed |")
    print("| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_items(folder, options.items)
        exact = with_resbench(folder, options.model, "float32", "only")
        show("`logprobs: only`", exact, exact)
        show("`logprobs: true`, one token", with_resbench(folder, options.model, "float32", True), exact)
        show("`logprobs: only`, bfloat16", with_resbench(folder, options.model, "bfloat16", "only"), exact)
        if options.lm_eval:
            show("lm-eval", with_lm_eval(folder, options.model, options.lm_eval), exact)


if __name__ == "__main__":
    main()
