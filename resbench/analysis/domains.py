"""What a metric's variables and groups can be, worked out from the plan before any reply."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from jinja2 import nodes

from resbench.analysis.observations import Group, group_key
from resbench.analysis.planned_values import PlannedValues
from resbench.analysis.ranges import YES_OR_NO, Range, range_of, times, union
from resbench.analysis.readings import readings_in, turns_meant
from resbench.analysis.state_ranges import StatePlayer
from resbench.answers.base import AnswerSpace, AnswerType
from resbench.estimators.base import Domain, Variable
from resbench.expressions import Expression
from resbench.expressions.syntax import path_of
from resbench.expressions.values import NUMBERS, is_numeral
from resbench.plan.plan import Plan
from resbench.protocol.analysis_plan import RowMetric
from resbench.protocol.presentation import Turn
from resbench.protocol.reading_names import OUTCOMES

_TRUTHS = ("answered", "valid", "correct", "scripted")
_ANSWERS = ("answer", "preferred", "expected", "ideal", "label")
_TESTS = (nodes.Compare, nodes.And, nodes.Or, nodes.Not, nodes.Test)
_MOST_GROUPS = 1000  # of a `by` that reads replies; more are listed only where they occur


class Domains:
    """The ranges and levels of the metrics' expressions in one plan."""

    def __init__(self, plan: Plan, thresholds: Mapping[str, float]) -> None:
        self._plan = plan
        self._planned = PlannedValues(plan, thresholds)
        self._variables: dict[RowMetric, dict[str, Domain]] = {}
        self._ranges: dict[int, Range | None] = {}  # by the identity of a node; a loop meets each many times
        self._loops = plan.protocol.presentation.loops

    def of_variables(self, metric: RowMetric) -> dict[str, Domain]:
        """The domain of each of a metric's variables."""
        if metric not in self._variables:
            variables = metric.measure.variables
            self._variables[metric] = {each.name: self._of_variable(each, metric) for each in variables}
        return self._variables[metric]

    def possible_groups(self, metric: RowMetric) -> list[Group] | None:
        """Every group that a `by` which reads replies could give, if they can be listed."""
        choices = []
        size = 1
        for expression in metric.by:
            values = self._values(expression)
            if values is None or (size := size * len(values)) > _MOST_GROUPS:
                return None
            choices.append(list(dict.fromkeys(map(group_key, values))))
        return list(itertools.product(*choices))

    def _of_variable(self, variable: Variable, metric: RowMetric) -> Domain:
        if variable.type == "truth":
            return Domain(0, 1, is_scale=True)
        if variable.type == "category" and (levels := self._text_levels(variable.expression, metric)) is not None:
            return Domain(levels=levels)
        found = self._range_in(variable.expression, self._state)
        if metric.missing_is_false:
            found = union([found, Range.between(0, 0)])
        is_difference = found.subtracts and found.low == -found.high
        return Domain(found.low, found.high, found.is_scale, is_difference)

    @cached_property
    def _state(self) -> Mapping[str, Range]:
        return StatePlayer(self._plan.protocol.presentation, self._range_in, self._planned.most_rounds).ranges()

    def _range_in(self, expression: Expression, state: Mapping[str, Range]) -> Range:
        def known(node: nodes.Node) -> Range | None:
            path = path_of(node) or ("",)
            if path[-2:-1] == ("state",) and path[0] not in self._planned.names and path[-1] in state:
                return state[path[-1]]
            if id(node) not in self._ranges:
                self._ranges[id(node)] = self._known_range(_part(expression, node))
            return self._ranges[id(node)]

        return range_of(expression.tree, known)

    def _known_range(self, part: Expression) -> Range | None:
        """The range of a part of the plan or of a reading. None if it is to be worked out from its operands."""
        if self._planned.covers(part):
            return replace(_range_of_values(self._planned.of(part)), varies=False)
        if isinstance(part.tree, nodes.Filter) and part.tree.name in ("sum", "length") and not part.tree.args:
            return self._range_of_list(part.tree.name, _part(part, part.tree.node))
        path = path_of(part.tree)
        if path is None:
            return None
        if path == ("complete",):
            return YES_OR_NO
        reading = self._reading(part)
        if reading in (*_TRUTHS, "probs", "mass"):
            return YES_OR_NO
        if reading in ("input_tokens", "output_tokens"):
            return Range(low=0)
        if reading in _ANSWERS:
            ranges = [_range_of_answer(answer, space) for answer, space in self._answers(part)]
            return replace(union(ranges), varies=reading != "ideal")
        return Range()

    def _range_of_list(self, summary: str, subject: Expression) -> Range | None:
        """Of the sum or the length of an answer that is a list, or of the number of rounds."""
        path = path_of(subject.tree) or ()
        if summary == "length" and len(path) == 2 and path[1] in self._loops:
            return Range.between(0, self._planned.most_rounds(self._loops[path[1]]))
        ranges = []
        for answer, space in self._answers(subject):
            item = answer.part(0, space)
            if item is None or not space.length:
                return None
            length = Range.between(space.length, space.length, varies=False)
            ranges.append(length if summary == "length" else times(length, _range_of_answer(*item)))
        return union(ranges) if ranges else None

    def _text_levels(self, expression: Expression, metric: RowMetric) -> tuple[str, ...] | None:
        """None for numbers, and empty for text that cannot be listed."""
        if self._planned.covers(expression):
            conjuncts = metric.where.conjuncts() if metric.where else []
            values = self._planned.of(expression, [each for each in conjuncts if self._planned.covers(each)])
        elif (listed := self._values(expression)) is not None:
            values = listed
        else:
            examples = [value for answer, space in self._answers(expression) for value in answer.examples(space)]
            is_text = (path_of(expression.tree) or ("",))[-1] in ("text", "reasoning")
            return () if is_text or any(isinstance(value, str) for value in examples) else None
        return tuple(value for value in values if isinstance(value, str)) or None

    def _values(self, expression: Expression) -> list[Any] | None:
        """Every value that it can have, in the order declared, if they can be listed."""
        if self._planned.covers(expression):
            return self._planned.of(expression)
        if isinstance(expression.tree, _TESTS) or path_of(expression.tree) == ("complete",):
            return [True, False]
        if isinstance(expression.tree, nodes.CondExpr):
            branches = [branch for branch in (expression.tree.expr1, expression.tree.expr2) if branch]
            lists = [self._values(_part(expression, branch)) for branch in branches]
            return None if None in lists else list(dict.fromkeys(value for each in lists for value in each or ()))
        reading = self._reading(expression)
        if reading in _TRUTHS:
            return [True, False]
        if reading == "outcome":
            return list(OUTCOMES)
        answers = list(self._answers(expression))
        if not answers:
            return None
        if reading == "label":
            return list(dict.fromkeys(label for answer, _ in answers for label in answer.labels))
        if reading != "expected" and not any(answer.is_open for answer, _ in answers):
            return list(dict.fromkeys(value for answer, space in answers for value in answer.examples(space)))
        return None

    def _reading(self, expression: Expression) -> str | None:
        """What a path reads of a turn, such as `answer`. None for anything else."""
        readings = readings_in([expression], self._plan.protocol) if path_of(expression.tree) else []
        return readings[0].reading if readings else None

    def _answers(self, expression: Expression) -> Iterator[tuple[AnswerType, AnswerSpace]]:
        """What the answer that a path reads may be, in the order of the plan."""
        protocol = self._plan.protocol
        path = path_of(expression.tree)
        references = readings_in([expression], protocol)
        if path is None or len(references) != 1 or references[0].reading not in _ANSWERS:
            return
        keys = path[path.index(references[0].reading, 1) + 1 :]
        for turn in turns_meant(references[0], last_turns(self._plan), protocol):
            steps = sorted(self._plan.rendering.steps_of(turn), key=lambda step: step.spelling)
            for space in dict.fromkeys(step.space for step in steps):
                found: tuple[AnswerType, AnswerSpace] | None = (turn.answer, space)
                for key in keys:
                    found = found and found[0].part(key, found[1])
                if found:
                    yield found


def _part(whole: Expression, node: nodes.Node | None) -> Expression:
    """One node of an expression, as an expression of its own."""
    assert isinstance(node, nodes.Expr)
    return Expression(whole.source, whole.place, node)


def last_turns(plan: Plan) -> list[Turn]:
    """The turns that can be a cell's last."""
    found = set()
    for layouts in plan.rendering.layouts:
        for steps in layouts:
            for step in reversed(steps):
                found.add(step.turn)
                if not step.turn.reacts:
                    break
    return [turn for turn in plan.protocol.turns if turn in found]


def _range_of_values(values: list[Any] | tuple[Any, ...]) -> Range:
    """Numerals in text count as their numbers, since only `| int` or `| float` can make use of them."""
    if not values or not all(isinstance(value, NUMBERS) or is_numeral(value) for value in values):
        return Range()
    numbers = [float(value) for value in values]
    return Range.between(min(numbers), max(numbers))


def _range_of_answer(answer: AnswerType, space: AnswerSpace) -> Range:
    if answer.is_open:
        return Range.between(*space.bounds)
    found = _range_of_values(answer.examples(space))
    return replace(found, is_scale=found != Range())  # however far apart options are, replies do reach them
