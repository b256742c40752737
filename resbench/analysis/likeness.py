"""Tells when two sets must score alike, so that a large run scores each kind of set only once."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from resbench.analysis.readings import course_paths, readings_in
from resbench.answers.text import FreeText
from resbench.expressions import POSITION, Expression
from resbench.plan.conversation import Conversation
from resbench.plan.plan import Plan
from resbench.protocol.model import Protocol
from resbench.protocol.references import field_references

# Readings that are small and often equal.
_COMPARABLE = {"answered", "valid", "outcome", "correct", "scripted", "answer", "label", "ideal", "preferred"}


class Likeness:
    """Reduces a set to what some expressions can see of it."""

    def __init__(self, plan: Plan, protocol: Protocol, expressions: Sequence[Expression]) -> None:
        """`protocol` gives the expressions, and `plan` the cells."""
        references = readings_in(expressions, protocol)
        names = {name for each in expressions for name in each.names}
        has_rounds = protocol.presentation.loops or course_paths(expressions, protocol)
        free_turns = {turn.name for turn in protocol.turns if isinstance(turn.answer, FreeText)}
        reads_prose = any(each.reading == "answer" and each.turn in free_turns for each in references)
        self.is_known = not (has_rounds or reads_prose) and all(each.reading in _COMPARABLE for each in references)
        self._readings = list(dict.fromkeys((each.turn, each.reading) for each in references))
        self._reads_repeat = bool(names & {"repeat", POSITION})
        self._scenarios = plan.protocol.scenarios.rows
        self._fields: list[Any] = [each.key for each in field_references(expressions, ["scenario"])]
        self._reads_whole_scenario = None in self._fields or POSITION in names

    def of_cell(self, conversation: Conversation) -> Hashable:
        """Equal for two cells of a condition only if the expressions read the same of their replies."""
        results = conversation.results
        seen: list[object] = [conversation.answered]
        for turn, reading in self._readings:
            result = results.last if turn is None else results.get(turn)
            if result is None:
                seen.append(None)
                continue
            value = getattr(result, reading)
            seen += (result.outcome, result.scripted, result.ideal is None, value, type(value))
        return tuple(seen)

    def of_place(self, scenario: int, repeat: int) -> Hashable:
        """Equal for two sets only if the expressions read the same of their scenarios and repeats."""
        if not self._reads_repeat:
            repeat = 0
        if self._reads_whole_scenario:
            return scenario, repeat
        row = self._scenarios[scenario]
        try:
            return repeat, *[repr(row[field]) for field in self._fields]
        except KeyError:
            return scenario, repeat
