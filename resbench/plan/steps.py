"""A turn as it stands in one cell: its options, its ideal and its prompt."""

from __future__ import annotations

from typing import Any, NamedTuple

from resbench.answers.base import AnswerSpace, Evaluate
from resbench.expressions import EvaluationError, Expression, Scope, Template
from resbench.expressions.values import plain, show
from resbench.problems import InputError
from resbench.protocol.presentation import MAX_CALLS, Formula, Loop, Tool, Turn
from resbench.text import Json


class Step(NamedTuple):
    """One turn of one cell, as far as it is known before its reply."""

    turn: Turn
    space: AnswerSpace
    ideal: Any
    scripted: str  # the scripted reply, or ''
    spelling: str  # of the space and the ideal, since to Python 1, 1.0 and true are equal
    tools: tuple[Tool, ...] = ()  # on offer; known only once the turn is reached
    taken: int = 0  # the replies that its tool loop has had

    @property
    def options(self) -> tuple[Any, ...]:
        """Those of a choice."""
        return self.space.options


Steps = tuple[Step, ...]


class Script(NamedTuple):
    """The texts of a cell that are known before any reply."""

    system: str | None
    prompts: tuple[str | None, ...]  # by turn number; None where the turn is absent or reacts to replies


class Labelled(NamedTuple):
    """An option with its label, as a template sees it in `options`."""

    label: str
    value: Any

    def __repr__(self) -> str:
        raise EvaluationError("it would print a label and value pair", "loop with {% for label, value in options %}")


class TurnError(Exception):
    """A turn cannot be built for a cell. `part` is what failed, or None if its answer makes no sense there."""

    def __init__(self, turn: Turn | None, part: Formula | None, error: EvaluationError) -> None:
        super().__init__(str(error))
        self.turn = turn
        self.part = part
        self.error = error

    def refuse(self, where: str) -> InputError:
        """As a problem in the protocol. `where` describes the cell."""
        if self.part:
            return self.part.refuse(self.error, where)
        assert self.turn
        return self.turn.answer_place.refuse(f"for {where}, {self.error.message}", self.error.fix)


def value_of(expression: Expression, scope: Scope) -> Any:
    """An expression's value, as JSON can hold it."""
    try:
        return plain(expression(scope))
    except EvaluationError as error:
        raise TurnError(None, expression, error) from None


def text_of(template: Template, scope: Scope) -> str:
    """A template, rendered."""
    try:
        return template.render(scope)
    except EvaluationError as error:
        raise TurnError(None, template, error) from None


def holds(expression: Expression, scope: Scope) -> bool | None:
    """An expression's value as true, false or null."""
    try:
        return expression.holds(scope)
    except EvaluationError as error:
        raise TurnError(None, expression, error) from None


def answer_space(turn: Turn, evaluate: Evaluate) -> AnswerSpace:
    """What the turn's answer may be, given the values of its expressions."""
    try:
        return turn.answer.space(evaluate)
    except EvaluationError as error:
        raise TurnError(turn, None, error) from None


def checked_step(turn: Turn, space: AnswerSpace, ideal: Any, scripted: str = "") -> Step:
    """The step with this value of its `ideal`, which must be an answer."""
    if turn.ideal:
        try:
            ideal = turn.answer.checked_ideal(ideal, space)
        except EvaluationError as error:
            raise TurnError(turn, turn.ideal, error) from None
    return Step(turn, space, ideal, scripted, repr((*space, ideal)))


def live_step(turn: Turn, scope: Json) -> Step:
    """The step of a turn whose options or ideal are known only now that it is reached."""
    space = answer_space(turn, lambda expression: value_of(expression, scope))
    return checked_step(turn, space, value_of(turn.ideal, scope) if turn.ideal else None)


def with_options(scope: Json, turn: Turn, space: AnswerSpace) -> Json:
    """The scope of a turn's templates."""
    if not space.options:
        return scope
    labels = turn.answer.labels
    options = list(map(Labelled, labels, space.options)) if labels else list(space.options)
    return {**scope, "options": options}


def render_prompt(step: Step, scope: Json) -> str:
    """The text of a prompt that is one text. It is empty only where it is written so, for a base model."""
    template = step.turn.prompt
    assert template
    if "options" in template.names:
        scope = with_options(scope, step.turn, step.space)
    text = text_of(template, scope)
    if text or not template.source:
        return text
    error = EvaluationError("the prompt is empty", "give it text, or leave the turn out with `when`")
    raise TurnError(step.turn, template, error)


def items_of(loop: Loop, scope: Json) -> list[Any] | None:
    """What a loop goes over. None if that is null."""
    items = value_of(loop.each, scope)
    if items is None:
        return None
    if not isinstance(items, list):
        fix = f"write range({items})" if type(items) is int else "give a list, as range(10) or scenario.items"
        error = EvaluationError(f"{show(items)} is not a list", fix)
        raise TurnError(None, loop.each, error)
    if len(items) > MAX_CALLS:
        error = EvaluationError(f"{len(items):,} rounds are past the limit of {MAX_CALLS:,}", "play fewer")
        raise TurnError(None, loop.each, error)
    return items
