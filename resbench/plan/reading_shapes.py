"""What `validate` knows of the readings of a turn."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

from resbench.answers.base import AnswerSpace, one_of
from resbench.expressions import Shape
from resbench.expressions.shapes import ANYTHING, NUMBER, TEXT
from resbench.plan.rendering import Rendering
from resbench.protocol.presentation import OUTCOMES, Turn

YES_OR_NO = Shape.one_of((True, False))
FROM_LOGPROBS = ("margin", "preferred", "logprobs", "probs", "mass", "expected")


def reading_shape(turns: Sequence[Turn], rendering: Rendering | None, tools: Collection[str] = ()) -> Shape:
    """What can be read of a reply to one of these turns, which may offer the tools of these names."""
    answer = _either([_answer_shape(turn, rendering) for turn in turns], rendering)
    labels = {label for turn in turns for label in turn.answer.labels}
    fields = {
        **dict.fromkeys(("answered", "valid", "correct", "scripted"), YES_OR_NO),
        **dict.fromkeys(("input_tokens", "output_tokens", "margin", "mass", "expected"), NUMBER),
        **dict.fromkeys(("logprobs", "probs"), ANYTHING),
        **dict.fromkeys(("answer", "ideal", "preferred"), answer),
        "outcome": Shape.one_of(OUTCOMES),
        "text": TEXT,
        "reasoning": TEXT,
        "calls": ANYTHING,
        "called": ANYTHING,
        "label": one_of(lambda: labels),
    }
    refused = {}
    for needs, readings, has in (
        ("`ideal`", ("correct", "ideal", "margin"), any(turn.ideal for turn in turns)),
        ("`labels`", ("label",), bool(labels)),
        ("`logprobs: true`", FROM_LOGPROBS, any(turn.answer.logprobs for turn in turns)),
        ("`tools`", ("calls", "called"), bool(tools)),
    ):
        for name in () if has else readings:
            refused[name] = f"'.{name}' is read, but turn '{turns[-1].name}' has no {needs}", f"give the turn {needs}"
    return Shape({name: shape for name, shape in fields.items() if name not in refused}, refused, sealed=True)


def _answer_shape(turn: Turn, rendering: Rendering | None) -> Shape:
    @cache
    def spaces() -> Collection[AnswerSpace]:
        return [step.space for step in rendering.steps_of(turn)] if rendering else []

    return turn.answer.shape(spaces)


def _either(shapes: Sequence[Shape], rendering: Rendering | None) -> Shape:
    """The shape of a value that may have any of these."""
    if all(shape is shapes[0] for shape in shapes):
        return shapes[0]
    if rendering is None or any(shape.values is None for shape in shapes):
        return ANYTHING
    values = {value for shape in shapes if shape.values for value in shape.values()}
    return replace(one_of(lambda: values), open_ended=any(shape.open_ended for shape in shapes))
