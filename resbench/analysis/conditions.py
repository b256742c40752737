"""What every run reports for each condition, without being asked."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from resbench.analysis.statistics import clopper_pearson
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Plan
from resbench.protocol.presentation import OUTCOMES
from resbench.text import Json

TROUBLE_OF_OUTCOME = {
    "invalid": "invalid",
    "refused": "refused",
    "truncated": "truncated",
    "error": "failed",
    "skipped": "failed",
}
TROUBLES = tuple(dict.fromkeys(TROUBLE_OF_OUTCOME.values()))


def _scored_turn(conversation: Conversation) -> str | None:
    """The turn that accuracy is about: the cell's last that has an ideal and was left to a model."""
    for name, reading in reversed(conversation.readings.items()):
        if reading["ideal"] is not None and reading["outcome"] != "omitted" and not reading["scripted"]:
            return name
    return None


def scored_reading(conversation: Conversation) -> Json | None:
    name = _scored_turn(conversation)
    return conversation.readings[name] if name else None


@dataclass(slots=True)
class _Counts:
    planned: int = 0
    answered: int = 0
    scored: int = 0
    correct: int = 0
    scored_turns: set[str] = field(default_factory=set)
    scenarios: int = 0  # that gave a scored cell
    last_scenario: int = -1
    turns: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


class ConditionCounts:
    """Takes a model's cells scenario by scenario."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._counts: defaultdict[tuple[int, int], _Counts] = defaultdict(_Counts)
        self._troubled: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self.problems: defaultdict[int, Counter[str]] = defaultdict(Counter)

    def see(self, conversation: Conversation) -> None:
        cell = conversation.cell
        counts = self._counts[cell.model, cell.condition]
        counts.planned += 1
        counts.answered += conversation.answered
        troubles = set()
        for name, reading in conversation.readings.items():
            turn, outcome = counts.turns[name], "scripted" if reading["scripted"] else reading["outcome"]
            turn[outcome] += 1
            if outcome != "valid":
                if trouble := TROUBLE_OF_OUTCOME.get(outcome):
                    troubles.add(trouble)
                if reading["problem"]:
                    self.problems[cell.model][reading["problem"]] += 1
            elif reading["in_prose"] or reading.get("retried"):
                turn["in_prose"] += reading["in_prose"]
                turn["retried"] += reading.get("retried", False)
        if troubles:
            self._troubled[cell.model].update(troubles)
        if scored_turn := _scored_turn(conversation):
            counts.scored_turns.add(scored_turn)
            if (scored := conversation.readings[scored_turn])["answered"]:
                counts.scored += 1
                counts.correct += scored["correct"]
                counts.scenarios += counts.last_scenario != cell.scenario
                counts.last_scenario = cell.scenario

    def troubled_cells(self, model: int) -> Json:
        return {kind: self._troubled[model][kind] for kind in TROUBLES}

    def summary(self, model: int, condition: int) -> Json:
        counts, protocol = self._counts[model, condition], self._plan.protocol
        accuracy = counts.correct / counts.scored if counts.scored else None
        units = counts.scored if protocol.scoring.unit == "repeat" else counts.scenarios
        low, high = clopper_pearson(counts.correct * units / counts.scored, units) if counts.scored else (None, None)
        turns = {}
        for name, seen in counts.turns.items():
            turns[name] = {key: seen[key] for key in (*OUTCOMES, "scripted", "in_prose")}
            if protocol.retry_invalid:
                turns[name]["valid_at_first_attempt"] = seen["valid"] - seen["retried"]
        return {
            "planned": counts.planned,
            "answered": counts.answered,
            "correct": counts.correct if counts.scored_turns else None,
            "errors": sum(turn["error"] for turn in turns.values()),
            "accuracy": {"value": accuracy, "n": counts.scored, "low": low, "high": high},
            "scored_turns": [turn.name for turn in protocol.turns if turn.name in counts.scored_turns],
            "turns": turns,
        }
