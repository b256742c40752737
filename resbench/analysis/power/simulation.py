"""Runs the real analysis on simulated replies, and counts the labels."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from resbench.analysis.dependencies import label_metrics, labels_read_units
from resbench.analysis.effort import Allowance
from resbench.analysis.estimation import Estimation
from resbench.analysis.evaluation import Evaluation
from resbench.analysis.power.population import Population, Size, Subject, sampled_unit
from resbench.analysis.power.tally import Outcome, Tally
from resbench.analysis.power.tree import Difficulty, ReplyTree, SetPlayer
from resbench.analysis.scorer import Scorer, sources_for_labels
from resbench.analysis.tabulation import ScoredSets
from resbench.estimators.table import Floats, Ints
from resbench.expressions import POSITION
from resbench.plan.conversation import Conversation
from resbench.protocol.model import Protocol

BOOTSTRAP_DRAWS = 1000

_MOST_STUDIES = 20_000
_SHARED_DIFFICULTY = 0.5  # of a scenario's variance; the rest is its own in each condition
_FIRST_BATCH = 25
_LARGEST_BATCH = 500
_EFFORT_OF_A_BATCH = 100_000
_MOST_CELLS_AT_ONCE = 200_000
_MOST_CALLS_KEPT = 300_000
_MOST_SETS_REMEMBERED = 200


@dataclass(frozen=True)
class Budget:
    """How many studies to simulate: at least `least`, and then up to `most` while the effort lasts."""

    least: int
    most: int = _MOST_STUDIES
    effort: float = 0

    @staticmethod
    def of(studies: int | None, least: int, effort: float) -> Budget:
        """Exactly so many studies or, for None, as many as the effort allows."""
        return Budget(studies, studies) if studies else Budget(least, effort=effort)


class Simulation:
    """Simulates studies of one protocol, whose cells are those of one population's plan."""

    def __init__(self, protocol: Protocol, population: Population, failure_rate: float = 0) -> None:
        self.protocol = protocol
        self.population = population
        self.random = np.random.RandomState(protocol.seed % 2**32)
        self._failure_rate = failure_rate
        self._scorer = Scorer(population.plan, protocol, sources_for_labels(protocol))
        self._estimation = Estimation(self._scorer, label_metrics(protocol.scoring), BOOTSTRAP_DRAWS)
        self._unit = sampled_unit(protocol.scoring)
        self._compares = bool(protocol.scoring.across_models.classifications) and len(population.subjects) > 1
        self._reads_units = labels_read_units(protocol.scoring)
        self._players: dict[str, tuple[Subject, SetPlayer]] = {}
        self._known: dict[tuple[int, bytes], list[Outcome]] = {}  # by a study's repeats and patterns
        self.effort = self._estimation.effort

    @property
    def planned_size(self) -> Size:
        """The size of the study as the protocol has it."""
        pool = self.population.pool
        return Size(len(self.protocol.scenarios.ids if pool.is_pilot else pool.scenarios), self.protocol.repeats)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Every label that a rule or the gate can give, in the protocol's order."""
        scoring = self.protocol.scoring
        gate = [scoring.gate.label] if scoring.gate else []
        owners: list[str | None] = list(self.population.subjects)
        if self._compares:
            owners.append(None)
        outcomes: list[Outcome] = []
        for owner in owners:
            scheme = scoring.across_models if owner is None else scoring.each_model
            for name, rules in scheme.classifications.items():
                labels = [rule.label for rule in rules]
                outcomes += [Outcome(owner, name, label) for label in (*labels, *gate)]
        return list(dict.fromkeys(outcomes))

    def run(self, size: Size, icc: float, budget: Budget, population: Population | None = None) -> Tally:
        """Simulates as many studies as the budget allows. `population` may be a resampling of its own."""
        tally = Tally()
        allowance = Allowance(self.effort, budget.effort)
        for outcomes in self.studies(size, icc, budget, population):
            tally.add(outcomes)
            if tally.studies >= budget.least and allowance.left < 0:
                break
        return tally

    def studies(
        self, size: Size, icc: float, budget: Budget, population: Population | None = None
    ) -> Iterator[Sequence[Outcome]]:
        """The labels of one simulated study after another."""
        population = population or self.population
        cells = size.scenarios * size.repeats * len(population.plan.protocol.conditions)
        done = 0
        batch = min(_FIRST_BATCH, budget.least)
        while done < budget.most:
            batch = max(1, min(batch, budget.most - done, _MOST_CELLS_AT_ONCE // cells))
            before = self.effort.spent
            draw = population.pool.draw(batch, size, self.random)
            clusters = np.repeat(draw.clusters, size.repeats, axis=1)
            played = self._play(population, draw.sets, clusters, icc)
            played = {name: self._in_order(patterns, size) for name, patterns in played.items()}
            cost_of_one = (self.effort.spent - before) / batch
            yield from self._labels(played, size, clusters)
            done += batch
            # What is played is wasted if the effort ends within its batch, so a costly batch stays small.
            affordable = max(_FIRST_BATCH, int(_EFFORT_OF_A_BATCH / (1 + cost_of_one)))
            batch = min(2 * batch, _LARGEST_BATCH, affordable)

    def _play(self, population: Population, sets: Ints, clusters: Ints, icc: float) -> dict[str, Ints]:
        """For each model, the pattern of each study's sets in each source."""
        played = {}
        for name, subject in population.subjects.items():
            own_icc = icc if subject.icc is None else subject.icc
            scores = self._difficulties(clusters) if own_icc else np.zeros(0)
            difficulty = Difficulty(scores, own_icc)
            patterns = self._player(name, subject).play(sets.ravel(), difficulty, self.random)
            played[name] = patterns.reshape(*sets.shape, patterns.shape[1])
            self.effort.spend(sets.size / 4)
        return played

    def _difficulties(self, clusters: Ints) -> Floats:
        """A score for each cell, which a cluster's cells in one condition share."""
        shape = (len(clusters), int(clusters.max()) + 1)
        shared = self.random.standard_normal((*shape, 1))
        own = self.random.standard_normal((*shape, len(self.population.plan.protocol.conditions)))
        scores = math.sqrt(_SHARED_DIFFICULTY) * shared + math.sqrt(1 - _SHARED_DIFFICULTY) * own
        places = clusters + shape[1] * np.arange(len(clusters))[:, None]
        return np.asarray(scores.reshape(-1, own.shape[2]).take(places, axis=0)).ravel()

    def _player(self, name: str, subject: Subject) -> SetPlayer:
        known, player = self._players.get(name, (None, None))
        if player is None or known is not subject or player.tree.calls_played > _MOST_CALLS_KEPT:
            plan = self.population.plan
            tree = ReplyTree(plan, subject.behaviour, self._failure_rate, self.effort)
            sets = [plan.set_of(subject.model, *place) for place in self.population.places]
            player = SetPlayer(tree, sets, self._kinds, len(plan.protocol.conditions), self._score)
            self._players[name] = subject, player
        return player

    @cached_property
    def _kinds(self) -> Ints:
        """For each set, the first that has the same steps, unless something can tell the two apart."""
        plan = self.population.plan
        places = self.population.places
        read = [part for turn in plan.protocol.turns if turn.reacts for part in turn.parts()]
        read += self.protocol.scoring.exclude.values()
        read += [part for source in self._scorer.sources for part in source.metric.expressions()]
        are_apart = any(part.names & {"scenario", "repeat", POSITION} for part in read)
        if are_apart or self.population.reads_scenarios or plan.protocol.presentation.is_interactive:
            return np.arange(len(places))
        firsts: dict[object, int] = {}
        kinds = []
        for number, place in enumerate(places):
            steps = tuple((cell.condition, plan.steps(cell)) for cell in plan.set_of(0, *place))
            kinds.append(firsts.setdefault(steps, number))
        return np.array(kinds)

    def _score(self, conversations: Sequence[Conversation]) -> Sequence[int]:
        self.effort.spend(self._scorer.cost(conversations) + 10 * len(conversations))
        return self._scorer.score(conversations).patterns

    def _in_order(self, patterns: Ints, size: Size) -> Ints:
        """Sorts each study's sets as far as that cannot change a label, so that equal studies look alike."""
        if not self._reads_units:
            return np.sort(patterns, axis=1)
        if size.repeats > 1 or self._unit or self._compares or not self._scorer.sources:
            return patterns
        order = np.lexsort(np.moveaxis(patterns, 2, 0))
        return np.take_along_axis(patterns, order[:, :, None], axis=1)

    def _labels(self, played: Mapping[str, Ints], size: Size, clusters: Ints) -> Iterator[list[Outcome]]:
        """The labels of each study. Yes/no answers give the same study again and again, so small ones are kept."""
        scenarios, repeats = np.indices(size).reshape(2, -1)
        sets = ScoredSets({}, scenarios, repeats + 1, copied=self._unit)
        are_kept = not self._unit and len(scenarios) <= _MOST_SETS_REMEMBERED
        for study, patterns in enumerate(np.concatenate(list(played.values()), axis=1)):
            self.effort.spend(10)
            if not are_kept:
                copies = clusters[study] if self._unit else None
                yield self._evaluate(played, study, replace(sets, copies=copies))
                continue
            key = size.repeats, patterns.tobytes()
            if key not in self._known:
                if len(self._known) > _MOST_STUDIES:
                    self._known.clear()
                self._known[key] = self._evaluate(played, study, sets)
            yield self._known[key]

    def _evaluate(self, played: Mapping[str, Ints], study: int, sets: ScoredSets) -> list[Outcome]:
        models = {}
        for name, patterns in played.items():
            models[name] = replace(sets, patterns=dict(zip(self._scorer.sources, patterns[study].T, strict=True)))
        evaluation = self._estimation.evaluate(models)
        owners: list[Evaluation] = list(evaluation.models.values())
        if self._compares:
            owners.append(evaluation.across)
        return [Outcome(owner.model, name, label) for owner in owners for name, label in owner.labels().items()]
