"""The columns of an exported table that describe a turn. `export` writes them, and `score` reads them back."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from resbench.answers.fields import Fields
from resbench.answers.reasoning import split_reasoning
from resbench.plan.exchange import Exchange
from resbench.plan.readings import TurnResult
from resbench.protocol.presentation import Turn
from resbench.text import Json, as_text

FROM_LOGPROBS = ("margin", "preferred", "mass", "expected")

# A spreadsheet would run such a text as a formula, so it gets an apostrophe. So does one that looks escaped already.
_FORMULA = re.compile(r"\s*(?![-+]\d+(\.\d+)?\Z)[=+\-@＝＋－＠]|[\t\r]")


def escaped(text: str) -> str:
    """A text as a cell of a CSV file holds it."""
    if _FORMULA.match(text.lstrip("'")):
        text = "'" + text
    return text.replace("\0", "\\x00")  # pandas would end the text there


def unescaped(text: str) -> str:
    """The text of a cell that `escaped` wrote."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text.lstrip("'")) else text


class TurnColumns:
    """The `names` of a turn's columns, and their values."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self._fields = [each.name for each in turn.answer.fields] if isinstance(turn.answer, Fields) else []
        self._readings = list(_readings(turn))
        names = [*self._readings, *(f"answer.{name}" for name in self._fields)]
        self.names = [f"{turn.name}.{name}" for name in names]

    def values(self, result: TurnResult | None, exchange: Exchange | None) -> list[Any]:
        """One for each name. `result` is None where the cell has no such turn."""
        if result is None:
            return [None] * len(self.names)
        values = [_value(reading, result, exchange) for reading in self._readings]
        return values + [result.answer and result.answer.get(name) for name in self._fields]


def _readings(turn: Turn) -> Iterator[str]:
    yield from ("outcome", "answer")
    if turn.answer.labels:
        yield "label"
    if turn.ideal:
        yield from ("ideal", "correct")
    if turn.answer.logprobs:
        yield from (*FROM_LOGPROBS, "probs", "logprobs")
    if turn.reply:
        yield "scripted"
    if turn.tools:
        yield from ("called", "calls")
    yield from ("text", "input_tokens", "output_tokens", "reasoning")


def _value(reading: str, result: TurnResult, exchange: Exchange | None) -> Any:
    value = getattr(result, reading)
    if value is None:
        return None
    if reading in ("probs", "logprobs"):
        return {as_text(option): each for option, each in value.items()}
    if reading == "calls" and exchange:
        return list(_calls(exchange))
    return value


def _calls(exchange: Exchange) -> Iterator[Json]:
    """Each call with the step that made it, and what the model said beside it, so that the turn can be replayed."""
    for step, (reply, runs) in enumerate(zip(exchange.replies, exchange.tool_runs, strict=False), 1):
        said = split_reasoning(reply.text)[1] if step < len(exchange.replies) else ""
        for run in runs:
            call = {**run.reading(), "step": step}
            if not run.valid and not call["args"]:
                call["arguments"] = run.call.arguments  # as written, since they may not be JSON
            if said:
                call["text"] = said
                said = ""
            yield call
