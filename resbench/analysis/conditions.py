"""What every run reports for each condition and participant, without being asked."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from resbench.analysis.cells import UNREADABLE, CellSummary, TurnSummary
from resbench.analysis.dataset import Dataset
from resbench.analysis.observations import group_key
from resbench.analysis.results import Accuracy, ConditionResult
from resbench.analysis.scorer import Catalogue
from resbench.analysis.tabulation import NONE
from resbench.estimators.binomial import clopper_pearson
from resbench.estimators.student import kish_count
from resbench.estimators.table import Clusters, Ints
from resbench.protocol.analysis_plan import units_of_sets
from resbench.protocol.reading_names import OUTCOMES
from resbench.text import Json

TROUBLE_OF_OUTCOME = {
    **{outcome: outcome for outcome in (*UNREADABLE, "out_of_steps")},
    **dict.fromkeys(("error", "skipped"), "failed"),
}
TROUBLES = (*UNREADABLE, "failed")  # always listed

_Cells = np.typing.NDArray[np.int32]  # the numbers of their summaries


class ConditionCounts:
    """The counts of one model's cells."""

    def __init__(self, dataset: Dataset, model: int) -> None:
        self._dataset = dataset
        self._protocol = dataset.plan.protocol
        self._cells = dataset.models[model].cells

    def _counted(self, cells: _Cells) -> Iterator[tuple[CellSummary, int]]:
        """Each distinct summary among these cells, and how many have it."""
        counts = np.bincount(cells[cells != NONE])
        for number in np.flatnonzero(counts).tolist():
            yield self._dataset.summaries.values[number], int(counts[number])

    def troubled_cells(self) -> Counter[str]:
        """How many cells had each trouble. That of a judge or a partner has a name of its own."""
        troubles = Counter(dict.fromkeys(TROUBLES, 0))
        for summary, count in self._counted(self._cells):
            troubles.update(dict.fromkeys(sorted(_troubles(summary)), count))
        return troubles

    def participants(self) -> Json:
        """For each judge and partner, how many cells had each trouble in its own turns."""
        found: Json = {}
        for summary, count in self._counted(self._cells):
            others = {(turn.participant, turn.role, _own_trouble(turn)) for turn in summary.turns if turn.participant}
            for name, role, trouble in sorted(others, key=str):
                entry = found.setdefault(name, {"role": role, **dict.fromkeys(TROUBLES, 0)})
                if trouble:
                    entry[trouble] = entry.get(trouble, 0) + count
        return found

    def problems(self) -> Counter[str]:
        """How often each reason for a turn's having no reply was given."""
        problems: Counter[str] = Counter()
        for summary, count in self._counted(self._cells):
            for turn in summary.turns:
                if turn.problem:
                    problems[turn.problem] += count
        return problems

    def conditions(self) -> dict[str, ConditionResult]:
        """The table of conditions."""
        units = self._units()
        return {each.name: self._condition(number, units) for number, each in enumerate(self._protocol.conditions)}

    def _condition(self, condition: int, units: Ints) -> ConditionResult:
        cells = self._cells[:, condition]
        counted = list(self._counted(cells))
        outcomes: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
        for summary, count in counted:
            for turn in summary.turns:
                outcomes[turn.name][turn.outcome] += count
                if turn.outcome == "valid":
                    outcomes[turn.name]["in_prose"] += count * turn.in_prose
                    outcomes[turn.name]["valid_at_first_attempt"] += count * (not turn.retried)
        keys = [
            *OUTCOMES,
            "scripted",
            "in_prose",
            *(["valid_at_first_attempt"] if self._protocol.retry_invalid else []),
        ]
        scored_turns = {summary.scored_turn for summary, _ in counted} - {None}
        correct = sum(count * summary.correct for summary, count in counted)
        return {
            "planned": sum(count for _, count in counted),
            "answered": sum(count for summary, count in counted if summary.answered),
            "correct": correct if scored_turns else None,
            "errors": sum(turn["error"] for turn in outcomes.values()),
            "accuracy": self._accuracy(cells, correct, units),
            "scored_turns": [turn.name for turn in self._protocol.turns if turn.name in scored_turns],
            "turns": {name: {key: seen[key] for key in keys} for name, seen in outcomes.items()},
        }

    def _accuracy(self, cells: _Cells, correct: int, units: Ints) -> Accuracy:
        verdicts = np.array([*(each.scored for each in self._dataset.summaries.values), 0])
        scored = np.repeat(units, verdicts[cells])
        if not len(scored):
            return {"value": None, "n": 0, "low": None, "high": None}
        trials = kish_count(Clusters(scored).sizes.astype(float))
        low, high = clopper_pearson(min(trials, correct * trials / len(scored)), trials)
        return {"value": correct / len(scored), "n": len(scored), "low": low, "high": high}

    def _units(self) -> Ints:
        """The unit of inference of each set. Of crossed samples, it is that of the first."""
        dataset = self._dataset
        unit = units_of_sets(self._protocol.scoring.units)[0]
        if unit.expression is None:
            return dataset.scenarios if unit.name == "scenario" else np.arange(len(dataset.scenarios))
        keys = Catalogue[str]()
        labels = []
        for scenario, repeat in zip(dataset.scenarios.tolist(), dataset.repeats.tolist(), strict=True):
            scope = dataset.plan.rendering.scope(0, scenario, repeat)
            labels.append(keys.number(group_key(unit.expression(scope), "unit")))
        return np.array(labels, dtype=np.int64)


def _own_trouble(turn: TurnSummary) -> str | None:
    """A turn that was skipped is not its speaker's doing."""
    return None if turn.outcome == "skipped" else TROUBLE_OF_OUTCOME.get(turn.outcome or "")


def _troubles(summary: CellSummary) -> set[str]:
    troubles = set()
    for turn in summary.turns:
        trouble = "failed" if turn.problem else _own_trouble(turn)
        if trouble == "failed":
            troubles.add("partner_failed" if turn.role == "partner" else trouble)
        elif trouble:
            troubles.add(trouble if turn.role == "subject" else f"{turn.role}_unreadable")
    return troubles
