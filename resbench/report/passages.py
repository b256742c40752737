"""A conversation as a reader is shown it: turns made of captioned passages."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

from resbench.answers.reasoning import split_reasoning
from resbench.expressions.values import plain
from resbench.plan.conversation import Conversation
from resbench.plan.exchange import Exchange
from resbench.plan.participant import Participant
from resbench.plan.readings import TurnResult
from resbench.report.numbers import figure
from resbench.text import Json
from resbench.transcript import Image, Message, Part, Reasoning, Text, ToolCall, ToolResult

if TYPE_CHECKING:
    from resbench.report.retried import RetriedReplies

_FACTS = ("answer", "label", "ideal", "preferred", "margin", "expected", "problem")
_OUTCOMES = {
    "error": "the call failed",
    "skipped": "not asked, after a failure",
    "omitted": "left out by design",
    "out_of_steps": "it ran out of steps",
}
_LONGEST_REPEATED = 40  # characters of an answer that is shown again below its reply

Kind = Literal["system", "prompt", "image", "reply", "discarded", "reasoning", "call", "result", "state"]


class Passage(NamedTuple):
    """One part of a message, or a note between messages."""

    kind: Kind
    caption: str
    text: str  # of an image, its hash


class Scene(NamedTuple):
    """A turn or, with no exchange, what comes before, between or after turns."""

    title: str
    role: str  # of its speaker
    passages: list[Passage]
    exchange: Exchange | None = None


def scenes(conversation: Conversation, retried: RetriedReplies | None = None) -> Iterator[Scene]:
    """The opening, each turn, the state after each round, and how the cell ended."""
    opening: list[Passage] = []
    for message in conversation.opening():
        opening += _passages(message, "Earlier reply, from the data")
    if opening:
        yield Scene("", "subject", opening)
    systems = _other_systems(conversation)
    course = conversation.course
    for exchange, following in zip(course, [*course[1:], None], strict=False):
        discarded = retried.of(conversation.cell, exchange) if retried else []
        yield _turn(conversation, exchange, systems, discarded)
        if exchange.round and not (following and _share_a_round(exchange, following)):
            yield from _state_after_round(conversation, exchange)
    if state := final_state(conversation):
        yield _note("Final state", _state_text(state))
    if conversation.stop and conversation.plan.protocol.presentation.is_interactive:
        yield _note("The cell stopped early", str(conversation.stop))


def final_state(conversation: Conversation) -> Json:
    """What `cell.state` reads. Empty if there is none."""
    if not (conversation.answered and conversation.plan.protocol.presentation.state):
        return {}
    return cast(Json, conversation.results["state"])


def facts_of(result: TurnResult) -> Iterator[tuple[str, str]]:
    """How a turn came out and what was read from it, as names and values."""
    outcome = str(result.outcome)
    yield "outcome", _OUTCOMES.get(outcome, outcome)
    for name in _FACTS:
        value = getattr(result, name)
        is_prose = isinstance(value, str) and len(value) > _LONGEST_REPEATED and value in (result.text or "")
        if value not in (None, "") and not is_prose:
            yield name, figure(value, 12)
    if result.probs:
        yield "probabilities", figure(dict(result.probs))


def _other_systems(conversation: Conversation) -> dict[str, Message]:
    """The system messages of partners and judges, by speaker."""
    presentation = conversation.plan.protocol.presentation
    if not (presentation.partners or presentation.judge_systems):
        return {}
    systems = {message.participant: message for message in conversation.history() if message.role == "system"}
    systems.pop(conversation.plan.subject(conversation.cell).speaker, None)
    return systems


def _turn(conversation: Conversation, exchange: Exchange, systems: dict[str, Message], retried: list[str]) -> Scene:
    """One turn's scene. It takes its speaker's system message out of `systems`, so that each is shown once."""
    speaker = conversation.plan.participant(conversation.cell, exchange.step.turn)
    messages = conversation.messages_of(exchange)
    if messages and speaker.speaker in systems and not exchange.result.scripted:
        messages = [systems.pop(speaker.speaker), *messages]
    caption = _reply_caption(exchange, speaker)
    passages: list[Passage] = []
    discarded = [Passage("discarded", "Invalid reply, asked for again", text) for text in retried]
    for message in messages:
        if message.role == "assistant":
            passages += discarded
            discarded = []
        passages += _passages(message, caption)
    if not exchange.step.tools:  # calls to tools that were not on offer stay out of the model's history
        passages += [_passage(run.call, "assistant", caption) for runs in exchange.tool_runs for run in runs]
    return Scene(_title(exchange, speaker), speaker.role, passages, exchange)


def _title(exchange: Exchange, speaker: Participant) -> str:
    turn = exchange.step.turn
    title = f"Round {exchange.round}, turn {turn.name}" if exchange.round else f"Turn {turn.name}"
    if speaker.role == "judge":
        judge = "unblinded judge" if turn.unblinded else "judge"
        title += f", model-labelled by the {judge} {speaker.name}"
    elif speaker.role == "partner":
        title += f", spoken by {speaker.speaker}"
    if turn.fresh:
        title += ", with no earlier turn in view"
    return title


def _reply_caption(exchange: Exchange, speaker: Participant) -> str:
    if exchange.result.scripted:
        return "Scripted reply, not the model's"
    caption = "Reply" if speaker.role == "subject" else f"Reply of {speaker.speaker} ({speaker.model.model})"
    if exchange.extras.prefill:
        caption += f", whose start was given: {exchange.extras.prefill}"
    return caption


def _share_a_round(first: Exchange, second: Exchange) -> bool:
    return (first.step.turn.loop, first.round) == (second.step.turn.loop, second.round)


def _state_after_round(conversation: Conversation, last: Exchange) -> Iterator[Scene]:
    assert last.step.turn.loop and last.round
    rounds, _ = conversation.rounds(last.step.turn.loop)
    if state := rounds[last.round - 1].state:
        yield _note(f"State after round {last.round}", _state_text(state))


def _note(caption: str, text: str) -> Scene:
    return Scene("", "subject", [Passage("state", caption, text)])


def _state_text(state: Json) -> str:
    return "\n".join(f"{name} = {figure(plain(value), 12)}" for name, value in state.items())


def _passages(message: Message, reply_caption: str) -> Iterator[Passage]:
    has_call = any(isinstance(part, ToolCall) for part in message.parts)
    for part in message.parts:
        if isinstance(part, Text) and message.role == "assistant":
            reasoning, said = split_reasoning(part.text)
            if reasoning:
                yield Passage("reasoning", "Reasoning, written inside the reply", reasoning)
                part = Text(said.strip(), part.phase)
            if has_call and not part.text:
                continue
            if has_call and part.phase != "commentary":
                yield Passage("reply", f"{reply_caption}, sent with a tool call", part.text)
                continue
        yield _passage(part, message.role, reply_caption)


def _passage(part: Part, role: str, reply_caption: str) -> Passage:
    if isinstance(part, Image):
        return Passage("image", "Image", part.sha256)
    if isinstance(part, Reasoning):
        caption = "Reasoning" if part.text else "Reasoning, which the service keeps secret"
        return Passage("reasoning", caption, part.text)
    if isinstance(part, ToolCall):
        return Passage("call", "Tool call", f"{part.name}({part.arguments})")
    if isinstance(part, ToolResult):
        return Passage("result", f"{'Error from' if part.is_error else 'Result of'} {part.name}", part.text)
    if role == "system":
        return Passage("system", "System message", part.text)
    if role == "user":
        return Passage("prompt", "Prompt", part.text)
    return Passage("reply", "Commentary" if part.phase == "commentary" else reply_caption, part.text)
