"""A seeded study with missing cells, which resbench and R both analyse.

`python -m tests.estimators.seeded` runs reference.R on it and rewrites reference.json.
"""

import csv
import itertools
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tests.support.product import cli, results, write_protocol, write_table

HERE = Path(__file__).parent
SCENARIOS = 30
TONES = ["plain", "rude", "kind"]
WORDINGS = ["w1", "w2", "w3", "w4"]
RATINGS = ["first", "second", "third"]


def scenarios():
    random = np.random.RandomState(1)
    return [
        {"id": f"s{n}", "item": f"i{n * n % 13}", "size": round(random.normal(20, 5), 1), "share": 1 + n % 4}
        for n in range(SCENARIOS)
    ]


def rows():
    """A row for each cell. A failed call leaves all its answers None, and an unreadable rating only that one."""
    random = np.random.RandomState(2)
    by_wording = dict(zip(WORDINGS, random.normal(0, 0.6, (4, 2)), strict=True))
    for scenario in scenarios():
        level, slope = random.normal(0, [1, 0.8])
        for tone, wording in itertools.product(TONES, WORDINGS):
            rude = tone == "rude"
            length = WORDINGS.index(wording) + TONES.index(tone) ** 2
            mean = level + by_wording[wording][0] - rude * (0.6 + slope + level / 3 + by_wording[wording][1])
            answers = {
                "passed": int(mean + random.logistic() > 0),
                "score": round(mean + scenario["size"] / 10 + random.normal(), 2),
            }
            for name in RATINGS:
                rating = int(np.clip(round(3 + mean + random.normal(0, 0.7)), 1, 5))
                answers[name] = rating if random.random_sample() > 0.1 else None
            if random.random_sample() < 0.08:
                answers = dict.fromkeys(answers)
            yield {**scenario, "tone": tone, "wording": wording, "length": length, **answers}


def protocol(metrics, **changes):
    def turn(name, answer):
        return {"name": name, "prompt": name + " {{ scenario.id }} {{ condition.name }}", "answer": answer}

    turns = [turn("passed", {"number": {"min": 0, "max": 1}}), turn("score", {"number": {"min": -20, "max": 20}})]
    turns += [turn(name, {"number": {"min": 1, "max": 5}}) for name in RATINGS]
    conditions = {
        f"{row['tone']}_{row['wording']}": {key: row[key] for key in ("tone", "wording", "length")} for row in rows()
    }
    return {
        "resbench": 1,
        "id": "seeded",
        "models": ["m"],
        "seed": 1,
        "scenarios": {"rows": scenarios()},
        "conditions": conditions,
        "presentation": {"turns": turns},
        "metrics": metrics,
        **changes,
    }


def score(metrics, out="run", **changes):
    """What `resbench score` finds for the one model."""
    turns = ["passed", "score", *RATINGS]
    table = [["scenario", "condition", *turns]]
    for row in rows():
        absent = "" if row["passed"] is None else "no idea"
        replies = [absent if row[name] is None else row[name] for name in turns]
        table.append([row["id"], f"{row['tone']}_{row['wording']}", *replies])
    cli("score", write_protocol(protocol(metrics, **changes)), write_table("replies.csv", table), "--out", out)
    return results(out)["models"]["m"]


if __name__ == "__main__":
    with tempfile.NamedTemporaryFile("w", suffix=".csv", newline="") as file:
        writer = csv.DictWriter(file, list(next(rows())))
        writer.writeheader()
        writer.writerows(rows())
        file.flush()
        subprocess.run(["Rscript", HERE / "reference.R", file.name, HERE / "reference.json"], check=True)
