"""Runs the real analysis on simulated replies."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from resbench.analysis.dependencies import label_metrics
from resbench.analysis.effort import Allowance
from resbench.analysis.estimation import Estimation
from resbench.analysis.power.behaviours import Behaviour, Outcomes
from resbench.analysis.scorer import Catalogue, Scorer, planned_sets, sources_for_labels
from resbench.analysis.tabulation import ScoredSets
from resbench.expressions import POSITION
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Cell, Plan
from resbench.plan.readings import Replies
from resbench.plan.synthetic import ideal_answer, play
from resbench.protocol.model import Protocol

BOOTSTRAP_DRAWS = 1000
ACROSS_MODELS = ""
MOST_RUNS = 20_000
_BATCH = 100

Chances = dict[str, dict[str, float]]  # classification, label


@dataclass(frozen=True)
class World:
    """Where the simulated replies come from."""

    plan: Plan  # gives the sets
    behaviours: Mapping[str, tuple[int, Behaviour]]  # by name: the plan's model, and how it answers
    resample: bool = False  # draw the plan's clusters with replacement, in place of going through them


class Simulation:
    def __init__(self, protocol: Protocol, world: World, scenarios: int | None = None) -> None:
        self._protocol, self._world, plan = protocol, world, world.plan
        self._scorer = Scorer(plan, protocol, sources_for_labels(protocol))
        self._estimation = Estimation(self._scorer, label_metrics(protocol.scoring), BOOTSTRAP_DRAWS)
        self._scores = Catalogue[tuple[int, ...]]()
        planned = planned_sets(plan, len(plan.protocol.scenarios.ids), plan.protocol.repeats)
        self._pool = [list(sets) for _, sets in groupby(planned, key=lambda place: place[0])]
        self._size = scenarios or (len(protocol.scenarios.ids) if world.resample else len(self._pool))
        sets = [each for cluster in self._pool for each in cluster]
        self._random = np.random.RandomState(protocol.seed % 2**32)
        parts = [part for turn in plan.protocol.turns if turn.reacts for part in turn.parts()]
        parts += [
            *protocol.scoring.exclude.values(),
            *(part for source in self._scorer.sources for part in source.metric.expressions()),
        ]
        are_apart = any(part.names & {"scenario", "repeat", POSITION} for part in parts)
        self._sources = {
            name: _Source(plan, [plan.set_of(model, *each) for each in sets], behaviour, self._row, are_apart)
            for name, (model, behaviour) in world.behaviours.items()
        }
        self.runs = 0

    def _row(self, conversations: Sequence[Conversation]) -> int:
        self._estimation.effort.spend(self._scorer.cost(conversations) + 25 * len(conversations))
        return self._scores.number(self._scorer.score(conversations).patterns)

    def run(self, runs: int | None, effort: float = 0) -> dict[str, Chances]:
        """For each model, and for ACROSS_MODELS. With no number of runs, it makes as many as the effort allows."""
        scoring = self._protocol.scoring
        counts: Counter[tuple[str, str, str]] = Counter()
        compares = scoring.across_models.classifications and len(self._sources) > 1
        allowance = Allowance(self._estimation.effort, effort)
        for models in self._datasets(runs or MOST_RUNS):
            self.runs += 1
            study = self._estimation.evaluate(models)
            for name, evaluation in study.models.items():
                counts.update((name, *pair) for pair in evaluation.labels().items())
            if compares:
                counts.update((ACROSS_MODELS, *pair) for pair in study.across.labels().items())
            if not runs and self.runs % _BATCH == 0 and allowance.left < 0:
                break
        chances: dict[str, Chances] = {}
        for name in (*self._sources, *([ACROSS_MODELS] if compares else [])):
            scheme = scoring.across_models if name == ACROSS_MODELS else scoring.each_model
            gate = [scoring.gate.label] if scoring.gate else []
            chances[name] = {
                key: dict.fromkeys([*(rule.label for rule in rules), *gate], 0.0)
                for key, rules in scheme.classifications.items()
            }
        for (name, key, label), count in counts.items():
            chances[name][key][label] = count / self.runs
        return chances

    def _datasets(self, runs: int) -> Iterator[dict[str, ScoredSets]]:
        repeats = self._protocol.repeats
        scenarios = np.repeat(np.arange(self._size), repeats)
        numbers = np.tile(np.arange(1, repeats + 1), self._size)
        sources = self._scorer.sources
        sets = self._size * repeats
        step = max(1, min(_BATCH, 5_000_000 // (sets * max(each.breadth for each in self._sources.values()))))
        for start in range(0, runs, step):
            picks = self._pick_sets(min(step, runs - start))
            rows = {name: source.draw(picks, self._random) for name, source in self._sources.items()}
            table = np.array(self._scores.values, dtype=np.int64).reshape(len(self._scores.values), len(sources))
            for run in range(len(picks)):
                self._estimation.effort.spend(len(rows) * (10 + sets * 0.5))
                patterns = {name: dict(zip(sources, table[each[run]].T, strict=True)) for name, each in rows.items()}
                yield {name: ScoredSets(each, scenarios, numbers) for name, each in patterns.items()}

    def _pick_sets(self, runs: int) -> np.ndarray:
        """For each run, the source set that stands for each planned set."""
        repeats, pool = self._protocol.repeats, len(self._pool)
        sizes = np.array([len(sets) for sets in self._pool])
        are_fixed = self._protocol.scoring.unit == "repeat"
        shape = (runs, self._size, repeats)
        scenarios = np.broadcast_to(np.arange(self._size) % pool, shape[:2])
        if self._world.resample and not are_fixed:
            scenarios = self._random.randint(pool, size=shape[:2])
        within = np.broadcast_to(np.arange(repeats), shape)
        if self._world.resample and (are_fixed or repeats != self._world.plan.protocol.repeats):
            within = self._random.randint(2**30, size=shape)
        picks = (sizes.cumsum() - sizes)[scenarios][:, :, None] + within % sizes[scenarios][:, :, None]
        return np.asarray(picks).reshape(runs, -1)


class _Source:
    """One model's possible replies to every set. Each pattern of them is scored once for each kind of set."""

    def __init__(
        self,
        plan: Plan,
        sets: Sequence[Sequence[Cell]],
        behaviour: Behaviour,
        score: Callable[[Sequence[Conversation]], int],
        are_apart: bool,
    ) -> None:
        """`are_apart`: scoring can tell sets apart, even where their steps and replies are the same."""
        self._plan, self._score = plan, score
        self._kinds: list[tuple[Sequence[Cell], list[tuple[Cell, Outcomes]]]] = []  # cells, and a site for each call
        numbers: dict[object, int] = {}
        kind_of = []
        for index, cells in enumerate(sets):
            sites = [
                (cell, tuple(each for each in behaviour(cell, step) if each[1] > 0))
                for cell in cells
                for step in plan.steps(cell)
                if not step.scripted
            ]
            likeness = (*((cell.condition, plan.steps(cell)) for cell in cells), *(each for _, each in sites))
            kind_of.append(numbers.setdefault(index if are_apart else likeness, len(self._kinds)))
            if kind_of[-1] == len(self._kinds):
                self._kinds.append((cells, list(sites)))
        self._kind_of = np.array(kind_of)
        most_sites = max(1, *(len(sites) for _, sites in self._kinds))
        most_outcomes = max((len(outcomes) for _, sites in self._kinds for _, outcomes in sites), default=1)
        self.breadth = most_sites * most_outcomes
        self._cumulative = np.full((len(self._kinds), most_sites, most_outcomes), 2.0, dtype=np.float32)
        for kind, (_, each) in enumerate(self._kinds):
            for site, (_, outcomes) in enumerate(each):
                self._cumulative[kind, site, : len(outcomes) - 1] = np.cumsum([chance for _, chance in outcomes])[:-1]
        self._rows: dict[tuple[int, bytes], int] = {}

    def draw(self, picks: np.ndarray, random: np.random.RandomState) -> list[list[int]]:
        """For each run, the row of each picked set."""
        kinds = self._kind_of[picks]
        cumulative = self._cumulative[kinds]
        codes = (random.random_sample((*cumulative.shape[:3], 1)) >= cumulative).sum(axis=3).astype(np.uint16)
        patterns = codes.view(f"V{2 * codes.shape[2]}")[:, :, 0].tolist()
        known = self._rows
        return [
            [known[key] if key in known else self._learn(key) for key in zip(sets, run, strict=True)]
            for sets, run in zip(kinds.tolist(), patterns, strict=True)
        ]

    def _learn(self, key: tuple[int, bytes]) -> int:
        (cells, sites), pattern = self._kinds[key[0]], key[1]
        replies: dict[Cell, Replies] = dict.fromkeys(cells, ())
        attempts = self._plan.protocol.attempts if self._plan.protocol.retry_invalid else 1
        for (cell, outcomes), code in zip(sites, memoryview(pattern).cast("H"), strict=False):
            replies[cell] += (outcomes[code][0],) * attempts
        row = self._score([play(self._plan, cell, ideal_answer, each) for cell, each in replies.items()])
        if len(self._rows) < 1_000_000:
            self._rows[key] = row
        return row
