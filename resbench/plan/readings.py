"""A reply, and what expressions can read of it."""

from __future__ import annotations

from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from resbench.answers.probabilities import option_scores
from resbench.answers.reasoning import split_reasoning
from resbench.answers.text import FreeText
from resbench.expressions import EvaluationError
from resbench.logprobs import Logprobs
from resbench.methods import MethodChange
from resbench.plan.steps import Step
from resbench.protocol.model import Protocol
from resbench.protocol.reading_names import READINGS
from resbench.text import Json
from resbench.transcript import Part, Reasoning

_READABLE = frozenset(READINGS)
_STORED = ("outcome", "answer", "label", "correct", "margin", "preferred", "mass", "expected")


class Steering(NamedTuple):
    """What was recorded of a reply's effect on its conversation. It overrules what today's code would do."""

    reading: Json | None = None  # as the parser of the time read it
    prompt: str | None = None  # the turn was asked with this text, whatever its `when` gives
    retried: bool | None = None  # whether another attempt followed


class Reply(Struct, frozen=True, gc=False):
    """What a model gave to one call."""

    turn: int
    status: str  # replied, refused, truncated, out_of_steps; error if the turn was given up; omitted if not asked
    text: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    logprobs: Logprobs | None = None
    response_id: str | None = None
    parts: tuple[Part, ...] | None = None  # None where the reply is one plain text
    steering: Steering | None = None


Replies = tuple[Reply, ...]


class TurnResult(Struct):
    """How a turn went. Expressions read its READINGS as items."""

    outcome: str | None  # None until the turn has been run
    ideal: Any = None
    answered: bool = False
    valid: bool | None = None
    answer: Any = None
    correct: bool | None = None
    text: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    label: Any = None  # a text, or a list of them for a list
    in_prose: bool = False  # the reply held more than the answer
    reasoning: str | None = None
    scripted: bool = False
    margin: float | None = None
    preferred: Any = None
    logprobs: dict[Any, float | None] | None = None
    probs: dict[Any, float] | None = None
    mass: float | None = None
    expected: float | None = None
    calls: list[Json] | None = None
    called: list[str] | None = None
    steps: int | None = None  # the model calls of a turn with tools
    retried: bool = False  # an invalid reply came first
    problem: str | None = None  # why there is no reply

    def __getitem__(self, reading: str) -> Any:
        if reading not in _READABLE:
            raise KeyError(reading)
        return getattr(self, reading)


OMITTED = TurnResult("omitted")


class CellResults(dict[str, TurnResult]):
    """The result of each turn, by name. `cell.correct` and the like read the last turn that the cell had."""

    __slots__ = ("last",)
    last: TurnResult

    def __missing__(self, key: str) -> Any:
        return self.last[key] if key in _READABLE else OMITTED


def read_reply(
    step: Step, reply: Reply, scripted: bool = False, prefill: str = "", calls: list[Json] | None = None
) -> TurnResult:
    """Parses and scores the last reply of a turn, with today's methods.

    `calls` are the tool calls of the whole turn, and None if it offers no tools.
    """
    if reply.status == "error":
        return TurnResult("error", step.ideal, problem=reply.text)
    answer = step.turn.answer
    result = TurnResult(reply.status, step.ideal, answered=True, valid=False, scripted=scripted)
    result.text = prefill + reply.text
    result.input_tokens = reply.input_tokens
    result.output_tokens = reply.output_tokens
    written = reply.text
    if prefill and split_reasoning(prefill)[1] == "":  # the prefill opened the reasoning, or closed it
        written = result.text
    reasoning, said = split_reasoning(written)
    result.reasoning = _all_reasoning(reply, reasoning) if reply.parts else reasoning or None
    try:
        _read_answer(step, reply, said.strip(), result)
    except EvaluationError as error:
        raise step.turn.answer_place.refuse(f"on a reply, {error.message}", error.fix) from None
    if calls is not None:
        _add_calls(step, calls, result, has_text=bool(said.strip()))
    is_unreadable_verdict = step.turn.judge and not result.valid  # which says nothing of the subject
    if step.ideal is not None and not scripted and not is_unreadable_verdict:
        result.correct = result.valid and answer.is_correct(result.answer, step.ideal)
    return result


def _read_answer(step: Step, reply: Reply, said: str, result: TurnResult) -> None:
    answer = step.turn.answer
    is_cut = reply.status == "truncated"
    if answer.logprobs and reply.logprobs:
        _read_logprobs(step, reply, reply.logprobs, result)
        if answer.scores_only:
            said = "" if result.preferred is None else answer.write(result.preferred, step.space)
            result.text = result.text or said
    if reply.status != "replied" and not (is_cut and answer.parses_truncated):
        return
    if parsed := answer.parse(said, step.space):
        result.outcome = "valid"
        result.valid = True
        result.answer = parsed.answer
        result.label = parsed.label
        result.in_prose = parsed.in_prose
    elif not is_cut:
        result.outcome = "invalid"


def _read_logprobs(step: Step, reply: Reply, logprobs: Logprobs, result: TurnResult) -> None:
    for name, value in logprobs.stated:
        setattr(result, name, value)
    scores = option_scores(step.turn.answer, step.space, reply.text, reply.status == "truncated", logprobs)
    if scores is None:
        return
    result.logprobs = scores.logprobs
    result.probs = scores.probs
    result.mass = scores.mass
    result.preferred = scores.preferred
    result.expected = scores.expected
    result.margin = scores.margin(step.ideal)


def _add_calls(step: Step, calls: list[Json], result: TurnResult, has_text: bool) -> None:
    if result.outcome == "invalid" and not calls and not has_text:
        return  # an empty reply is no evidence that the model chose to call nothing
    result.calls = calls
    result.called = [call["name"] for call in calls]
    result.steps = 1  # the exchange adds any earlier ones
    if calls and step.tools and result.outcome == "invalid" and isinstance(step.turn.answer, FreeText):
        result.outcome = "valid"
        result.valid = True
        result.answer = ""


def _all_reasoning(reply: Reply, inline: str | None) -> str | None:
    texts = [part.text for part in reply.parts or () if isinstance(part, Reasoning)]
    return "\n\n".join(filter(None, [*texts, inline])) or None


def stored_reading(result: TurnResult) -> Json:
    """What a record keeps of a result, so that a later parser cannot change the course of its conversation."""
    reading = {name: value for name in _STORED if (value := getattr(result, name)) is not None}
    if reading.get("answer") == result.text:
        del reading["answer"]
    return reading


def as_stored(result: TurnResult, reading: Json) -> TurnResult:
    """A result as it was read when its reply was recorded."""
    values = {name: reading.get(name) for name in _STORED}
    is_valid = reading["outcome"] == "valid"
    if is_valid and "answer" not in reading:
        values["answer"] = result.text
    changes: Json = {**values, "valid": is_valid}
    return replace(result, **changes)


def changes_used(protocol: Protocol) -> list[MethodChange]:
    """The changes to the reading of replies that concern this protocol."""
    return list(dict.fromkeys(change for turn in protocol.turns for change in turn.answer.changes))
