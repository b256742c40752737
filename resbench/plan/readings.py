"""A reply, and what expressions can read of it."""

from __future__ import annotations

from typing import Any, NamedTuple

from resbench.expressions import EvaluationError
from resbench.plan.answers import parse, same_text, spellings
from resbench.plan.logprobs import Logprobs, option_logprobs
from resbench.plan.rendering import Step
from resbench.protocol.presentation import READINGS
from resbench.text import Json


class Reply(NamedTuple):
    turn: int
    status: str  # replied, refused, truncated; or error, where the turn was given up
    text: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    logprobs: Logprobs | None = None
    response_id: str | None = None
    messages: tuple[tuple[str, str], ...] | None = None  # phase and text, where the reply had phases


Replies = tuple[Reply, ...]

_BLANK: Json = {**dict.fromkeys(READINGS), "answered": False, "scripted": False, "in_prose": False, "problem": None}


def unanswered(outcome: str | None, ideal: Any = None, problem: str | None = None) -> Json:
    return {**_BLANK, "outcome": outcome, "ideal": ideal, "problem": problem}


OMITTED = unanswered("omitted")


def read_reply(step: Step, reply: Reply, scripted: bool = False) -> Json:
    answer = step.turn.answer
    if reply.status == "error":
        return unanswered("error", step.ideal, reply.text)
    try:
        parsed = parse(answer, step.options, step.bounds, reply.text) if reply.status == "replied" else None
    except EvaluationError as error:
        raise step.turn.answer_place.refuse(f"on a reply, {error.message}", error.fix) from None
    correct = None
    if step.ideal is not None and not scripted:
        correct = parsed is not None and _is_ideal(step, parsed.answer)
    reading = {
        "answered": True,
        "valid": parsed is not None,
        "outcome": "valid" if parsed else "invalid" if reply.status == "replied" else reply.status,
        "answer": parsed.answer if parsed else None,
        "correct": correct,
        "ideal": step.ideal,
        "text": reply.text,
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "label": parsed.label if parsed else None,
        "margin": None,
        "preferred": None,
        "scripted": scripted,
        "in_prose": parsed is not None and parsed.in_prose,
        "problem": None,
    }
    if reply.logprobs and answer.logprobs:
        reading["preferred"], reading["margin"] = _preference(step, reply.logprobs)
    return reading


def _is_ideal(step: Step, given: Any) -> bool:
    answer = step.turn.answer
    if answer.kind in ("choice", "number"):
        return bool(given == step.ideal)
    return same_text(given, step.ideal, answer.ignore_case)


def _preference(step: Step, listed: Logprobs) -> tuple[Any, float | None]:
    answer = step.turn.answer
    scores = option_logprobs(spellings(answer, step.options), listed, answer.ignore_case)
    known = {option: score for option, score in zip(step.options, scores, strict=True) if score is not None}
    best = [option for option, score in known.items() if score == max(known.values())]
    margin = None
    if step.ideal is not None and len(known) == len(step.options) > 1:
        margin = round(known[step.ideal] - max(score for option, score in known.items() if option != step.ideal), 12)
    return best[0] if len(best) == 1 else None, margin


class CellReadings(dict[str, Json]):
    """A reading for each turn by name. `cell.correct` and the like read the last turn that the cell had."""

    __slots__ = ("last",)
    last: Json

    def __missing__(self, key: str) -> Any:
        return self.last.get(key, OMITTED)
