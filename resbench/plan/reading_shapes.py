"""What `validate` knows of the readings of a turn."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from resbench.answers.base import AnswerSpace, one_of
from resbench.expressions import Shape
from resbench.expressions.shapes import ANYTHING, NUMBER, TEXT
from resbench.plan.rendering import Rendering
from resbench.protocol.presentation import Turn
from resbench.protocol.reading_names import OUTCOMES
from resbench.text import as_text

YES_OR_NO = Shape.one_of((True, False))
_FROM_LOGPROBS = ("margin", "preferred", "logprobs", "probs", "mass", "expected")


def reading_shape(turns: Sequence[Turn], rendering: Rendering | None, calls: Mapping[str, Shape]) -> Shape:
    """What can be read of a reply to one of these turns. `calls` has the readings of tool calls, if there are any."""
    answer = _either([_answer_shape(turn, rendering) for turn in turns], rendering)
    labelled = [turn for turn in turns if turn.answer.labels]
    labels = {label for turn in labelled for label in turn.answer.labels}
    options = _scored_options(turns, rendering)
    by_option = Shape(dict.fromkeys(sorted(map(as_text, options)), NUMBER), items=NUMBER) if options else ANYTHING
    fields = {
        **dict.fromkeys(("answered", "valid", "correct", "scripted"), YES_OR_NO),
        **dict.fromkeys(("input_tokens", "output_tokens", "margin", "mass", "expected", "steps"), NUMBER),
        **dict.fromkeys(("logprobs", "probs"), by_option),
        **dict.fromkeys(("answer", "preferred"), answer),
        "ideal": replace(answer, is_open_answer=False),
        "outcome": Shape.one_of(OUTCOMES),
        "text": TEXT,
        "reasoning": TEXT,
        **calls,
        "label": one_of(lambda: labels) if all(turn.answer.picks_an_option for turn in labelled) else ANYTHING,
    }
    refused = {}
    for needs, readings, has in (
        ("`ideal`", ("correct", "ideal", "margin"), any(turn.ideal for turn in turns)),
        ("`labels`", ("label",), bool(labels)),
        ("`logprobs: true`", _FROM_LOGPROBS, any(turn.answer.logprobs for turn in turns)),
        ("`tools`", ("calls", "called", "steps"), bool(calls)),
    ):
        for name in () if has else readings:
            refused[name] = f"'.{name}' is read, but turn '{turns[-1].name}' has no {needs}", f"give the turn {needs}"
    if any(type(option) not in (int, float) for option in options):
        message = f"'.expected' is read, but the options of turn '{turns[-1].name}' are not all numbers"
        refused["expected"] = message, "read `.probs[OPTION]`, or make the options numbers"
    return Shape({name: shape for name, shape in fields.items() if name not in refused}, refused, sealed=True)


def _scored_options(turns: Sequence[Turn], rendering: Rendering | None) -> set[Any]:
    """The options that have log-probabilities, as far as they are known before any call."""
    options: set[Any] = set()
    for turn in turns:
        if rendering and turn.answer.logprobs:
            options.update(*(step.options for step in rendering.steps_of(turn)))
    return options


def _answer_shape(turn: Turn, rendering: Rendering | None) -> Shape:
    @cache
    def spaces() -> Collection[AnswerSpace]:
        return [step.space for step in rendering.steps_of(turn)] if rendering else []

    return turn.answer.shape(spaces)


def _either(shapes: Sequence[Shape], rendering: Rendering | None) -> Shape:
    """The shape of a value that may have any of these."""
    if all(shape is shapes[0] for shape in shapes):
        return shapes[0]
    if rendering is None or any(shape.values is None or shape.fields or shape.items for shape in shapes):
        return ANYTHING
    values = {value for shape in shapes if shape.values for value in shape.values()}
    open_ended = any(shape.open_ended for shape in shapes)
    is_open_answer = any(shape.is_open_answer for shape in shapes)
    return replace(one_of(lambda: values), open_ended=open_ended, is_open_answer=is_open_answer)
