"""What expressions read of a cell, while it runs and afterwards."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from resbench.answers.reasoning import split_reasoning
from resbench.expressions import Path
from resbench.plan.readings import CellResults, TurnResult
from resbench.plan.rounds import Round, turn_results
from resbench.protocol.presentation import Formula, Turn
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


def has_nothing_to_judge(turn: Turn, scope: Json) -> bool:
    """Whether all that a judge's prompt reads of the cell is the text of tool turns that wrote none."""
    paths = [path for template in turn.templates for path in template.reads if path[0] in turn.live_names]
    return bool(paths) and all(_is_silent_tool_turn(path, scope) for path in paths)


def _is_silent_tool_turn(path: Path, scope: Json) -> bool:
    result = _value_at(path[:-1], scope)
    return path[-1] == "text" and isinstance(result, TurnResult) and bool(result.calls) and not result.text


def missing_answers(parts: Iterable[Formula], scope: Json) -> list[Path]:
    """The paths by which these parts read a null from a turn that was left out or had no valid reply."""
    return [path for part in parts for path in part.reads if _leads_to_a_gap(path, scope)]


def _leads_to_a_gap(path: Path, scope: Json) -> bool:
    for length in range(len(path)):
        result = _value_at(path[:length], scope)
        if isinstance(result, TurnResult):
            return not result.valid and result[path[length]] is None
    value = _value_at(path, scope)
    rounds = value if isinstance(value, list) else [value]
    return any(isinstance(each, Round) and _has_a_gap(each) for each in rounds)


def _value_at(path: Path, scope: Json) -> Any:
    value: Any = scope
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value


def _has_a_gap(played: Round) -> bool:
    return not all(result.valid for result in turn_results(played).values())
