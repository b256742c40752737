"""How often each interval covers the truth and each test rejects a true null: python -m benchmarks.calibration

Seeded replies go through the parsers, metrics and statistics of a real run. The two conditions never differ in truth.
"""

import math
import random
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import click
import yaml

import resbench
from resbench.analysis.dataset import Dataset
from resbench.analysis.estimation import Estimation
from resbench.plan.readings import Reply
from resbench.estimators.inference import MIN_BOOTSTRAP_UNITS


class Design(NamedTuple):
    scenarios: int
    repeats: int
    accuracy: float
    unit: str = "scenario"

    @property
    def units(self):
        return self.scenarios * (self.repeats if self.unit == "repeat" else 1)

    def __str__(self):
        misuse = ", `unit: repeat`" if self.unit == "repeat" else ""
        return f"{self.scenarios} × {self.repeats}, {self.accuracy:.0%}{misuse}"


DESIGNS = (
    Design(40, 1, 0.7),
    Design(40, 1, 0.97),
    Design(20, 5, 0.7),
    Design(20, 5, 0.97),
    Design(10, 1, 0.7),
    Design(5, 5, 0.7),
    Design(10, 5, 0.7, "repeat"),
)
INTERVALS = {
    "rate": "`rate`",
    "difference": "`mean` of a yes/no difference",
    "skewed": "`mean` of a skewed number",
    "middle": "`median`",
    "contrast": "bootstrap of a difference of rates",
}
TESTS = {"difference": "t, yes/no", "shift": "t, skewed", "paired": "McNemar", "holm": "either t, after Holm"}


def protocol_for(design):
    metrics = {
        "rate": {"rate": "a.pick.correct"},
        "other_rate": {"rate": "b.pick.correct"},
        "difference": {"mean": "a.pick.correct - b.pick.correct"},
        "skewed": {"mean": "a.guess.answer"},
        "shift": {"mean": "a.guess.answer - b.guess.answer"},
    }
    if design.units >= MIN_BOOTSTRAP_UNITS:
        metrics["middle"] = {"median": "a.guess.answer"}
        metrics["contrast"] = {"value": "rate - other_rate", "interval": "bootstrap"}
    if design.units == design.scenarios * design.repeats:
        metrics["paired"] = {"mcnemar": ["a.pick.correct", "b.pick.correct"]}
    turns = [
        {"name": "pick", "prompt": "Pick.", "answer": {"choice": ["RIGHT", "WRONG"]}, "ideal": "'RIGHT'"},
        {"name": "guess", "prompt": "Guess.", "answer": {"number": {"min": 0}}},
    ]
    return {
        "resbench": 1,
        "id": "calibration",
        "models": [{"provider": "simulated", "model": "random"}],
        "seed": 1,
        "repeats": design.repeats,
        "unit": design.unit,
        "scenarios": {"rows": [{"id": number} for number in range(design.scenarios)]},
        "factors": {"arm": ["a", "b"]},
        "presentation": {"turns": turns},
        "metrics": metrics,
        "holm": ["difference", "shift"],
    }


def draw_replies(plan, design, chance):
    """Each scenario and condition has its own level, so that repeats correlate at 0.5 (for numbers, in the log)."""
    replies = [()] * plan.size
    for scenario in range(design.scenarios):
        for condition in range(2):
            accuracy = chance.betavariate(design.accuracy, 1 - design.accuracy)
            level = chance.gauss(0, math.sqrt(0.5))
            for repeat in range(1, design.repeats + 1):
                pick = "RIGHT" if chance.random() < accuracy else "WRONG"
                guess = f"{math.exp(level + chance.gauss(0, math.sqrt(0.5))):.4f}"
                cell = plan.cell_at(0, condition, scenario, repeat)
                replies[cell.number] = Reply(0, "replied", pick), Reply(1, "replied", guess)
    return replies


def calibrate(design, studies, seed=0):
    """Counts of (interval, 'covered' | 'missed' | 'null') and of (test, 'rejected' | 'kept')."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "calibration.yaml")
        path.write_text(yaml.safe_dump(protocol_for(design), sort_keys=False))
        plan = resbench.load(path)._plan
    truths = {"rate": design.accuracy, "difference": 0, "skewed": math.exp(0.5), "middle": 1, "contrast": 0}
    chance, counts = random.Random(f"{seed} {design}"), Counter()
    for _ in range(studies):
        dataset = Dataset(plan, draw_replies(plan, design, chance))
        found = Estimation(dataset.scorer).evaluate({"m": dataset.models[0].sets}).models["m"]
        for name in truths.keys() & found.scheme.metrics:
            low, high = found[name]["low"], found[name]["high"]
            counts[name, "null" if low is None else "covered" if low <= truths[name] <= high else "missed"] += 1
        tests = {name: [found[name]["p"]] for name in TESTS.keys() & found.scheme.metrics}
        tests["holm"] = [found[name]["p_adjusted"] for name in ("difference", "shift")]
        for name, p_values in tests.items():
            counts[name, "rejected" if any(p is not None and p < 0.05 for p in p_values) else "kept"] += 1
    return counts


def share(counts, name, event, rest):
    """None where the design does not allow the metric."""
    total = counts[name, event] + counts[name, rest]
    return counts[name, event] / total if total else None


def _table(columns, found, event, rest, studies):
    yield "| Scenarios × repeats, accuracy | " + " | ".join(columns.values()) + " |"
    yield "| --- " * (len(columns) + 1) + "|"
    for design, counts in found.items():
        cells = []
        for name in columns:
            figure, nulls = share(counts, name, event, rest), counts[name, "null"] / studies
            note = f" ({nulls:.0%} null)" if event == "covered" and nulls > 0.005 else ""
            cells.append("refused" if figure is None else f"{figure:.1%}{note}")
        yield f"| {design} | " + " | ".join(cells) + " |"


@click.command(help=__doc__)
@click.option("--studies", default=2000, show_default=True, help="Simulated studies for each design.")
@click.option("--seed", default=0, show_default=True)
def main(studies, seed):
    found = {design: calibrate(design, studies, seed) for design in DESIGNS}
    print("Coverage of 95% intervals, among those that are not null\n")
    print("\n".join(_table(INTERVALS, found, "covered", "missed", studies)))
    print("\nFalse positives at p < 0.05\n")
    print("\n".join(_table(TESTS, found, "rejected", "kept", studies)))
    print(f"\nThe standard error of a figure near 5% or 95% is {100 * math.sqrt(0.05 * 0.95 / studies):.1f} points.")


if __name__ == "__main__":
    main()
