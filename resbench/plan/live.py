"""What expressions read of a cell, while it runs and afterwards."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from resbench.answers.reasoning import split_reasoning
from resbench.expressions import Path
from resbench.plan.readings import CellResults, TurnResult
from resbench.plan.rounds import Round, turn_results
from resbench.protocol.presentation import Formula
from resbench.text import Json


class ConversationResults(CellResults):
    """The results of a cell that also has state, rounds or a transcript to read."""

    __slots__ = ("shared", "transcript")

    def __init__(self, transcript: Callable[[], Any], shared: Json) -> None:
        super().__init__()
        self.transcript = transcript
        self.shared = shared  # the state, and each loop's rounds

    def __missing__(self, key: str) -> Any:
        if key in self.shared:
            return self.shared[key]
        if key == "transcript":
            return self.transcript()
        return super().__missing__(key)


def without_reasoning(result: TurnResult) -> TurnResult:
    """A result as another speaker may quote it. Reasoning often restates a prompt that is not theirs to see."""
    if not result.text:
        return result
    said = split_reasoning(result.text)[1]
    return result if said == result.text else replace(result, text=said)


def shown_to_a_judge(results: CellResults) -> CellResults:
    """A copy of the results, without reasoning in their texts."""
    shown = CellResults()
    if isinstance(results, ConversationResults):
        shown = ConversationResults(results.transcript, results.shared)
    for name, result in results.items():
        shown[name] = without_reasoning(result)
    return shown


def missing_answers(parts: Iterable[Formula], scope: Json) -> list[Path]:
    """The paths by which these parts read a null from a turn that was left out or had no valid reply."""
    return [path for part in parts for path in part.reads if _leads_to_a_gap(path, scope)]


def _leads_to_a_gap(path: Path, scope: Json) -> bool:
    value: Any = scope
    try:
        for key in path:
            if isinstance(value, TurnResult):
                return not value.valid and value[key] is None
            value = value[key]
    except (LookupError, TypeError):
        return False
    rounds = value if isinstance(value, list) else [value]
    return any(isinstance(each, Round) and _has_a_gap(each) for each in rounds)


def _has_a_gap(played: Round) -> bool:
    return not all(result.valid for result in turn_results(played).values())
