"""Simulates one design many times. Its replies go through the parsers, metrics and estimators of a real run."""

import tempfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
import yaml

import resbench
from resbench.analysis.estimation import Estimation
from resbench.analysis.scorer import Scorer, sources_for
from resbench.analysis.tabulation import ScoredSets
from resbench.plan.conversation import Conversation
from resbench.plan.readings import Reply

DRAWS = 2000  # of each bootstrap and permutation test
ALPHA = 0.05


@dataclass(frozen=True)
class Claim:
    """A metric whose truth is known."""

    title: str
    metric: dict
    truth: float | None = None  # None where it has no interval
    is_null: bool = False  # its test's null hypothesis is true
    p: str = "p"
    term: str | None = None  # of a regression


@dataclass(frozen=True)
class Design:
    """A study in which each cell's reply is one number."""

    title: str
    scenarios: int | list[dict]
    repeats: int
    limits: dict  # of the answer
    draw: Callable  # from a generator and the shape (scenarios, repeats), an array for each condition; NaN has failed
    claims: tuple[Claim, ...]
    keys: dict = field(default_factory=dict)  # of the protocol
    conditions: str = "ab"

    def protocol(self):
        rows = [{}] * self.scenarios if isinstance(self.scenarios, int) else self.scenarios
        claimed = {f"claim{number}": claim.metric for number, claim in enumerate(self.claims)}
        return {
            "resbench": 1,
            "id": "calibration",
            "models": [{"provider": "simulated", "model": "random"}],
            "seed": 1,
            "repeats": self.repeats,
            "scenarios": {"rows": [{"id": number, **row} for number, row in enumerate(rows)]},
            "factors": {"arm": list(self.conditions)},
            "presentation": {"turns": [{"name": "ask", "prompt": "Answer.", "answer": {"number": self.limits}}]},
            **self.keys,
            "metrics": {**self.keys.get("metrics", {}), **claimed},
        }


def calibrate(design, studies, seed=0):
    """For each claim's title, the share of studies that were 'covered', 'null' and 'rejected'."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "calibration.yaml")
        path.write_text(yaml.safe_dump(design.protocol(), sort_keys=False))
        plan = resbench.load(path)._plan
    protocol = plan.protocol
    scorer = Scorer(plan, protocol, sources_for(protocol, protocol.scoring.metrics))
    estimation = Estimation(scorer, most_draws=DRAWS)
    shape = len(protocol.scenarios.ids), design.repeats
    scenarios, repeats = np.indices(shape).reshape(2, -1)
    kinds = np.zeros_like(scenarios) if isinstance(design.scenarios, int) else scenarios

    @lru_cache(maxsize=100_000)
    def patterns(scenario, texts):
        replies = (Reply(0, "error") if text == "nan" else Reply(0, "replied", text) for text in texts)
        cells = zip(plan.set_of(0, scenario, 1), replies, strict=True)
        return scorer.score([Conversation(plan, cell, (reply,)) for cell, reply in cells]).patterns

    chance = np.random.default_rng([seed, zlib.crc32(design.title.encode())])
    counts = defaultdict(Counter)
    for _ in range(studies):
        answers = np.array(design.draw(chance, shape), dtype=float).reshape(len(design.conditions), -1)
        texts = map(tuple, answers.round(3).T.astype(str).tolist())
        columns = np.array(list(map(patterns, kinds.tolist(), texts))).T
        sets = ScoredSets(dict(zip(scorer.sources, columns, strict=True)), scenarios, repeats + 1)
        found = estimation.evaluate({"model": sets}).models["model"]
        for number, claim in enumerate(design.claims):
            counts[claim.title].update(_events(claim, found[f"claim{number}"]))
    return {title: Counter({key: n / studies for key, n in events.items()}) for title, events in counts.items()}


def _events(claim, found):
    parts = found[claim.term] if claim.term else found
    if claim.truth is not None:
        if parts["low"] is None:
            yield "null"
        elif parts["low"] - 1e-9 <= claim.truth <= parts["high"] + 1e-9:
            yield "covered"
    if parts[claim.p] is not None:
        yield "rejected" if parts[claim.p] < ALPHA else "kept"
