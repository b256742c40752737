"""What must hold for any data."""

import json
import random

import pytest

import resbench
from resbench.analysis import cell_reader, likeness
from resbench.analysis.scores import Scores
from resbench.plan.readings import Reply
from tests.analysis.studies import GUESS, PICK, design, rule
from tests.support.product import cli, write_protocol

RATING = GUESS | {"answer": {"number": {"min": 1, "max": 5}}}
DRAWN = {"interval": "bootstrap", "draws": 200}
CROSSED = {"unit": ["scenario", "condition.arm"]}
METRICS = {
    "right": {"rate": "cell.pick.correct", "by": "scenario.half", "against": 0.3},
    "crossed_rate": {"rate": "cell.pick.correct", **CROSSED},
    "lost": {"mean": "a.pick.correct - b.pick.correct", "equivalence": 0.2},
    "level": {"mean": "cell.answer", "by": "cell.pick.answer", "against": 3},
    "crossed": {"mean": "cell.answer", "weight": "scenario.number", **CROSSED},
    "crossed_drawn": {"mean": "cell.answer", **CROSSED, **DRAWN},
    "paired": {"mean": "a.answer - c.answer", "unit": "scenario.half", "interval": "t"},
    "middle": {"median": "cell.answer", **CROSSED},
    "first": {"mean": "a.answer"},
    "second": {"median": "b.answer", **DRAWN},
    "gap": {"value": "first - second", **DRAWN, "test": "permutation"},
    "ratio": {"value": "first / second", **DRAWN},
}
LIMITS = {
    "right": (0, 1),
    "crossed_rate": (0, 1),
    "lost": (-1, 1),
    "paired": (-4, 4),
    "gap": (-4, 4),
    "ratio": (0.2, 5),
}


@pytest.fixture
def plan():
    keys = {"repeats": 2, "metrics": METRICS, "exclude": {"odd_one": "c.pick.answer == 'X' and scenario.number == 3"}}
    return resbench.load(write_protocol(design(11, [PICK, RATING], "abc", **keys)))._plan


def random_replies(plan, seed):
    """From studies in which nothing varies to ones in which nearly every call failed."""
    chance = random.Random(seed)
    picks = chance.sample(["R", "R", "**R**", "W", "X", "?"], chance.randint(1, 6))
    ratings = chance.sample(["1", "2", "3", "3.0", "5", "5", "?"], chance.randint(1, 7))
    failure = chance.choice([0, 0, 0.1, 0.5, 0.9, 0.97])
    replies = []
    for _ in range(plan.size):
        answered = Reply(0, "replied", chance.choice(picks)), Reply(1, "replied", chance.choice(ratings))
        replies.append((Reply(0, "error", "It failed."),) if chance.random() < failure else answered)
    return replies


@pytest.mark.filterwarnings("error")
def test_bounds_hold_the_value_and_are_possible_and_a_null_has_a_reason(plan):
    for seed in range(60):
        metrics = Scores(plan, random_replies(plan, seed)).of_model(0)["metrics"]
        json.dumps(metrics, allow_nan=False)
        for name, metric in metrics.items():
            least, most = LIMITS.get(name, (1, 5))
            for found in metric.get("groups", {"": metric}).values():
                assert found.get("p") is None or 0 <= found["p"] <= 1, (seed, name)
                if found["low"] is not None:
                    assert least <= found["low"] <= found["value"] + 1e-9, (seed, name, found)
                    assert found["value"] - 1e-9 <= found["high"] <= most, (seed, name, found)
                elif found["value"] is not None:
                    assert found["reason"], (seed, name)


def test_reading_like_cells_once_changes_nothing(plan, monkeypatch):
    shared = [Scores(plan, random_replies(plan, seed)).of_model(0) for seed in range(8)]
    monkeypatch.setattr(cell_reader, "_MOST_REMEMBERED", 0)
    monkeypatch.setattr(likeness, "_COMPARABLE", set())
    assert [Scores(plan, random_replies(plan, seed)).of_model(0) for seed in range(8)] == shared


NEW_KEYS = [
    ({"unit": "scenario.half"}, "unit of inference is the scenario's ‘half’", "unit: scenario → scenario.half"),
    ({"unit": "cell"}, "treated as independent", "unit: scenario → cell"),
    (CROSSED, "crossed samples", "scenario × condition.arm"),
    ({"holm": {"main": ["it"]}}, "one family (main)", "holm added"),
    ({"holm": ["models['m'].it"]}, "spans the models", "holm added"),
    ({"it": {"against": 0.25}}, "against 0.25", "against: 0.25"),
    ({"it": {"equivalence": 0.1}}, "within 0.1", "equivalence: 0.1"),
    ({"it": {"interval": "t"}}, "interval is from Student's t", "interval: t"),
    ({"it": {"weight": "scenario.number"}}, "weighted by", "weight: scenario.number"),
    ({"it": {"unit": "repeat"}}, "unit of inference is the repeat", "unit: repeat"),
    ({"it": {"by": "a.answer"}}, "not assigned", "by: a.answer"),
    ({"twice": {"test": "permutation"}}, "permutation test", "test: permutation"),
]


@pytest.mark.parametrize(("change", "described", "shown"), NEW_KEYS, ids=[each[2] for each in NEW_KEYS])
def test_each_setting_is_hashed_described_and_shown_by_diff(change, described, shown):
    metrics = {"it": {"mean": "a.correct - b.correct"}}
    metrics["twice"] = {"value": "2" if "by" in change.get("it", {}) else "2 * it"}
    old = design(12, metrics=metrics, classifications=rule("twice > 0"))
    new = old | {key: value for key, value in change.items() if key not in metrics}
    new["metrics"] = {name: metric | change.get(name, {}) for name, metric in metrics.items()}
    paths = write_protocol(old, "old.yaml"), write_protocol(new, "new.yaml")
    assert resbench.load(paths[0]).analysis_hash != resbench.load(paths[1]).analysis_hash
    assert described in cli("describe", paths[1]).out
    assert shown in " ".join(cli("diff", *paths, code=None).out.split())
